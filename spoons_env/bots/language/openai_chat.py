"""Asking a server that has OpenAI's interface for chat completions."""

import asyncio
import importlib.util
import os
import re
import warnings
from typing import Any

from spoons_env.messages import brief

_DELIVERY = ("extra_headers", "extra_query", "timeout")  # they change no reply, and may hold a key
_FILTER_STATUSES = (200, 400, 403, 422, 451)
_FILTERED = re.compile(
    r"content.?(filter|policy|management)|data.?inspection|invalid_prompt|moderation|flagged", re.I
)
_CUT_OFF = (
    "A reply was cut off by the limit on tokens, so it counts as unreadable. Raise max_tokens, or "
    "the server's own limit."
)
_REFUSED = "The provider's filter refused a prompt, which counts as an unreadable reply."


def _unreadable(why: str) -> str:
    warnings.warn(why, stacklevel=1)
    return ""


def _first_choice(response: Any) -> dict[str, Any]:
    """A gateway may send an error with status 200. It is raised as if it had come with its own."""
    import openai

    answer = response.json()
    answer = answer if isinstance(answer, dict) else {}
    choice = (answer.get("choices") or [{}])[0]
    body = answer.get("error") or choice.get("error")
    if choice and not body and choice.get("finish_reason") != "error":
        return choice
    message = f"The server gave no reply, but {response.text[:500]!r}"
    error = openai.APIStatusError(message, response=response, body=body)
    if str(error.code).isdecimal():
        error.status_code = int(str(error.code))
    raise error


class OpenAIChat:
    """The `ask` of a `TextAgent`, for any server with OpenAI's interface. It needs `openai`.

    A reply that was cut off is given as empty, because it may end on a draft. So is one that the
    provider's filter refused. Errors are left to the agent, which knows when to try again.

    Args:
        model: The model's name on that server.
        base_url: The server, such as "http://127.0.0.1:8000/v1" or "https://api.openai.com/v1".
        api_key: By default, the environment's `OPENAI_API_KEY`.
        **options: For `chat.completions.create`, such as `temperature`, `max_tokens` or
            `timeout`. Put those that only your server knows in `extra_body`.
    """

    def __init__(
        self, model: str, *, base_url: str, api_key: str | None = None, **options: Any
    ) -> None:
        if importlib.util.find_spec("openai") is None:
            raise ValueError(
                "This needs the 'openai' extra. In the project's folder, run: "
                'pip install ".[openai]"'
            )
        if not (isinstance(base_url, str) and base_url.startswith(("http://", "https://"))):
            raise ValueError(
                f'base_url must be like "http://127.0.0.1:8000/v1", not {brief(base_url)}.'
            )
        if options.get("stream"):
            raise ValueError("Only whole replies are read. Leave out stream.")
        self._base_url = base_url
        self._api_key = api_key
        self._request = {"model": model, **options}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._client: Any = None
        self.settings = {key: value for key, value in self._request.items() if key not in _DELIVERY}
        """The model and the options that shape its replies. A transcript keeps them."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loop": None, "_client": None}

    async def __call__(self, prompt: str) -> str:
        import openai

        if self._loop is not asyncio.get_running_loop():  # its connections work on only one
            key = self._api_key or os.environ.get("OPENAI_API_KEY") or "none"
            self._client = openai.AsyncOpenAI(base_url=self._base_url, api_key=key, max_retries=0)
            self._loop = asyncio.get_running_loop()
        create = self._client.chat.completions.with_raw_response.create
        try:
            raw = await create(messages=[{"role": "user", "content": prompt}], **self._request)
            choice = _first_choice(raw.http_response)
        except openai.APIStatusError as error:
            if error.status_code in _FILTER_STATUSES and _FILTERED.search(str(error.body)):
                return _unreadable(_REFUSED)
            raise
        if choice.get("finish_reason") == "length":
            return _unreadable(_CUT_OFF)
        if choice.get("finish_reason") == "content_filter":
            return _unreadable(_REFUSED)
        content = (choice.get("message") or {}).get("content") or ""
        if isinstance(content, list):  # in parts, of which the others are reasoning
            return "".join(part["text"] for part in content if part.get("type") == "text")
        return content
