"""Calling a user's model: side by side or in batches, `async` or not, and through an outage."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

import tenacity

from spoons_env.messages import brief

_BUGS = (ArithmeticError, AttributeError, ImportError, NameError, TypeError)
_LASTING_STATUSES = (400, 401, 402, 403, 404)  # a bad request, key, balance or model's name
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 15  # seconds

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, as a fork has no loop running
_STARTING = threading.Lock()


def _event_loop() -> asyncio.AbstractEventLoop:
    """The one loop of all `async` functions. A connection or a semaphore works on only one."""
    with _STARTING:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, daemon=True).start()
        return _loops[os.getpid()]


async def _outcome(reply: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """The errors that would end the loop, and so hang every other call, are handed back."""
    try:
        return await reply, None
    except (KeyboardInterrupt, SystemExit) as error:
        return None, error


def _may_pass(error: BaseException) -> bool:
    """Whether waiting might help."""
    if isinstance(error, _BUGS) or not isinstance(error, Exception):
        return False
    # Clients differ in where they put the HTTP status.
    holders = error, getattr(error, "response", None)
    statuses = (getattr(each, name, None) for each in holders for name in ("status", "status_code"))
    return not any(status in _LASTING_STATUSES for status in statuses)


def _text(reply: object) -> str:
    if not isinstance(reply, str | None):  # some servers give None for a refusal
        raise TypeError(f"ask must return the reply's text, not {brief(reply)}")
    return reply or ""


@dataclass(frozen=True)
class Asker:
    """A `TextAgent`'s function, and how to call it."""

    ask: Callable[[Any], Any]
    workers: int
    batch_size: int | None
    patience: float

    def ask_all(self, prompts: Sequence[str], receive: Callable[[int, str], None]) -> None:
        """Call `receive(index, reply)` as each reply comes, even if another call has failed."""
        if self.batch_size is None:
            self._side_by_side(prompts, receive)
            return
        for start in range(0, len(prompts), self.batch_size):
            batch = list(prompts[start : start + self.batch_size])
            replies = self._patiently(batch, threading.Event())
            if not isinstance(replies, list | tuple) or len(replies) != len(batch):
                raise TypeError(
                    f"With batch_size, ask must return a list with a reply for each of its "
                    f"{len(batch)} prompts, not {brief(replies)}"
                )
            for index, reply in enumerate(replies, start):
                receive(index, _text(reply))

    def _side_by_side(self, prompts: Sequence[str], receive: Callable[[int, str], None]) -> None:
        stopped = threading.Event()

        def work(index: int) -> None:
            try:
                if not stopped.is_set():
                    receive(index, _text(self._patiently(prompts[index], stopped)))
            except BaseException:
                stopped.set()
                raise

        with ThreadPoolExecutor(self.workers) as pool:
            try:
                for call in as_completed([pool.submit(work, at) for at in range(len(prompts))]):
                    call.result()
            finally:
                stopped.set()

    def _patiently(self, asked: str | list[str], stopped: threading.Event) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            # The random part keeps the workers from all coming back at once.
            wait=tenacity.wait_exponential(_FIRST_WAIT, _LONGEST_WAIT)
            + tenacity.wait_random(0, _FIRST_WAIT),
            stop=tenacity.stop_after_delay(self.patience) | tenacity.stop_when_event_set(stopped),
            sleep=tenacity.sleep_using_event(stopped),
            reraise=True,
        )
        return retrying(self._once, asked)

    def _once(self, asked: str | list[str]) -> Any:
        reply = self.ask(asked)
        if inspect.isawaitable(reply):
            reply, error = asyncio.run_coroutine_threadsafe(_outcome(reply), _event_loop()).result()
            if error:
                raise error
        return reply
