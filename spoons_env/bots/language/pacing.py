"""How fast to call a model whose server is failing, and when to give up."""

import email.utils
import json
import math
import time
import warnings
from contextlib import suppress

_BUGS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    FileNotFoundError,
    ImportError,
    LookupError,
    MemoryError,
    NameError,
    NotImplementedError,
    RecursionError,
    TypeError,
    ValueError,
)
_LASTING_STATUSES = {*range(400, 500), 501} - {408, 409, 423, 424, 425, 429, 498, 499}
_LASTING_CODES = (
    "context_length_exceeded",
    "insufficient_quota",
    "invalid_api_key",
    "model_not_found",
)
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 15.0  # seconds
_LONGEST_ASKED_WAIT = 600  # one that is longer is for a day's quota, and would look like a hang


def _status(error: BaseException) -> int | None:
    """Clients differ in where they put the HTTP status."""
    for holder in error, getattr(error, "response", None):
        for name in "status_code", "status":
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return None


def _may_pass(error: BaseException) -> bool:
    """Whether waiting might help."""
    if not isinstance(error, Exception) or getattr(error, "code", None) in _LASTING_CODES:
        return False
    if status := _status(error):
        return status not in _LASTING_STATUSES
    is_garbled = isinstance(error, json.JSONDecodeError)  # as when a gateway sends its own page
    return is_garbled or not isinstance(error, _BUGS)


def _retry_after(error: BaseException) -> float:
    """The seconds that the server has asked us to wait. It may give them, or a date."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    asked = str(headers.get("Retry-After") or headers.get("retry-after"))
    with suppress(ValueError):
        return float(asked)
    with suppress(ValueError):
        return email.utils.parsedate_to_datetime(asked).timestamp() - time.time()
    return 0.0


class Pace:
    """What all the workers share: one pause, one deadline, and how many may call at once."""

    def __init__(self, workers: int, patience: float) -> None:
        self._workers = workers
        self._patience = patience
        self._backoff = _FIRST_WAIT
        self._deadline = math.inf
        self._paused_at = -math.inf
        self.resume_at = -math.inf
        """No call may begin before this time."""
        self.width = workers
        """How many calls may be under way. Some servers count refused calls against the limit."""

    def succeeded(self) -> None:
        self.width = min(self.width + 1, self._workers)
        self._backoff = _FIRST_WAIT
        self._deadline = math.inf

    def failed(self, error: BaseException, began: float, now: float) -> None:
        """Slow down after a call has failed, or raise its error if there is no hope."""
        if not _may_pass(error):
            raise error
        asked = _retry_after(error)
        if asked > max(self._patience, _LONGEST_ASKED_WAIT):
            raise TimeoutError(
                f"The server asks for a wait of {asked:,.0f} seconds. Run this again then, or "
                f"give a patience of that long. It said: {error}"
            ) from error
        self.width = max(self.width // 2, 1)
        self.resume_at = max(self.resume_at, now + asked)
        if began < self._paused_at:  # it was under way at the last failure, so it is no news
            return
        self._deadline = min(self._deadline, now + self._patience)
        if now >= self._deadline:
            raise error
        self._paused_at = now
        self.resume_at = max(self.resume_at, min(now + self._backoff, self._deadline))
        self._backoff = min(2 * self._backoff, _LONGEST_WAIT)
        # Without the error's own words, which vary, so that Python shows this only once.
        warnings.warn(
            f"A call to the model raised {type(error).__name__}. Calls are tried again until none "
            f"has succeeded for {self._patience:g} seconds.",
            stacklevel=1,
        )
