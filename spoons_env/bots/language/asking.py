"""Calling a user's model: side by side or in batches, `async` or not, and through an outage."""

import asyncio
import inspect
import os
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from spoons_env.bots.language.pacing import Pace
from spoons_env.messages import brief

_POLL = 0.2  # seconds; on Windows, Ctrl-C does not end a wait
_GRACE = 1.0  # seconds that the calls under way are given after an error, as they are paid for

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, as a fork has no loop running
_STARTING = threading.Lock()


def _event_loop() -> asyncio.AbstractEventLoop:
    """The one loop of all `async` functions. A connection or a semaphore works on only one."""
    with _STARTING:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, daemon=True).start()
        return _loops[os.getpid()]


class _Call:
    """One try at the prompts of these indices."""

    def __init__(self, indices: range) -> None:
        self.indices = indices
        self.began = time.monotonic()
        self.outcome: futures.Future[Any] = futures.Future()
        self._task: futures.Future[None] | None = None

    def make(self, ask: Callable[[Any], Any], asked: str | list[str]) -> None:
        try:
            reply = ask(asked)
        except BaseException as error:
            self.outcome.set_exception(error)
            return
        if inspect.isawaitable(reply):
            self._task = asyncio.run_coroutine_threadsafe(self._finish(reply), _event_loop())
        else:
            self.outcome.set_result(reply)

    async def _finish(self, reply: Awaitable[Any]) -> None:
        try:
            self.outcome.set_result(await reply)
        except BaseException as error:  # some kinds would end the loop, and hang every other call
            self.outcome.set_exception(error)

    def abandon(self) -> None:
        """An `async` call is cancelled. A plain one cannot be, but nothing waits for its thread."""
        if self._task:
            self._task.cancel()


@dataclass(frozen=True)
class Asker:
    """A `TextAgent`'s function, and how to call it."""

    ask: Callable[[Any], Any]
    workers: int
    batch_size: int | None
    patience: float

    def ask_all(self, prompts: Sequence[str], receive: Callable[[int, str], None]) -> None:
        """Call `receive(index, reply)` on this thread, as each reply comes."""
        size, every = self.batch_size or 1, range(len(prompts))
        waiting = deque(every[start : start + size] for start in every[::size])
        running: dict[futures.Future[Any], _Call] = {}
        pace = Pace(1 if self.batch_size else self.workers, self.patience)
        try:
            while waiting or running:
                while waiting and len(running) < pace.width and time.monotonic() >= pace.resume_at:
                    call = self._start(waiting.popleft(), prompts)
                    running[call.outcome] = call
                if not running:
                    time.sleep(max(pace.resume_at - time.monotonic(), 0))
                for outcome in futures.wait(running, _POLL, futures.FIRST_COMPLETED).done:
                    call = running.pop(outcome)
                    if (error := outcome.exception()) is None:
                        pace.succeeded()
                        self._deliver(call, receive)
                    else:
                        pace.failed(error, call.began, time.monotonic())
                        waiting.append(call.indices)
        except Exception:
            futures.wait(running, _GRACE)
            raise
        finally:
            answered = [each for each in running if each.done() and each.exception() is None]
            for call in running.values():
                call.abandon()
            for outcome in answered:
                self._deliver(running[outcome], receive)

    def _start(self, indices: range, prompts: Sequence[str]) -> _Call:
        call, asked = _Call(indices), [prompts[index] for index in indices]
        if self.batch_size:  # a local model, which may rely on this thread's `torch.no_grad`
            call.make(self.ask, asked)
        else:  # not in a `ThreadPoolExecutor`, which waits at exit for a call that has stalled
            threading.Thread(target=call.make, args=(self.ask, *asked), daemon=True).start()
        return call

    def _deliver(self, call: _Call, receive: Callable[[int, str], None]) -> None:
        replies = call.outcome.result() if self.batch_size else [call.outcome.result()]
        if not isinstance(replies, list | tuple) or len(replies) != len(call.indices):
            raise TypeError(
                f"With batch_size, ask must return a list with a reply for each of its "
                f"{len(call.indices)} prompts, not {brief(replies)}"
            )
        for index, reply in zip(call.indices, replies, strict=True):
            if not isinstance(reply, str | None):  # some servers give None for a refusal
                raise TypeError(f"ask must return the reply's text, not {brief(reply)}")
            receive(index, reply or "")
