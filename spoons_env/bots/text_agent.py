"""A language model, or anything else that answers text, as a player."""

import asyncio
import inspect
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from spoons_env import actions
from spoons_env._checks import brief, whole
from spoons_env.bots.protocols import check_owes_a_choice
from spoons_env.game import View
from spoons_env.text import narrate
from spoons_env.text.names import relative_seat_names
from spoons_env.text.replies import read_reply
from spoons_env.text.rulebook import rules_text

_QUESTION = (
    'Choose one of them. End your reply with "Move: " and that move, as it is written there.'
)
_AGAIN = "\n\nYour last reply did not name exactly one legal move. Reply with the move alone."


class _Asked(NamedTuple):
    action: int | None
    calls: int
    replies: int
    error: Exception | None


class TextAgent:
    """A policy around a function from a prompt to a reply.

    A call that raises, or whose reply cannot be read, is made again. If none succeeds, a random
    legal move is made and counted. Only a function that has never given any reply stops the play.

    Args:
        ask: Takes the prompt and returns the reply, both as text. It may be `async`.
        workers: How many calls a batch may have under way at once, each on its own thread.
        retries: How many times to ask again.
        events: How many of the latest events the prompt tells of.
        name: What results and records call it.
    """

    def __init__(
        self,
        ask: Callable[[str], Any],
        *,
        workers: int = 16,
        retries: int = 2,
        events: int = 24,
        name: str = "text agent",
    ) -> None:
        if not callable(ask):
            raise ValueError(f"ask must be a function from a prompt to a reply, not {brief(ask)}.")
        self._ask = ask
        self._workers = whole("workers", workers, 1, 1024)
        self._retries = whole("retries", retries, 0, 100)
        self._events = whole("events", events, 0, 4096)
        self._has_replied = False
        self.name = name
        """What results and records call it."""
        self.calls = 0
        """How many times it has called `ask`."""
        self.unreadable = 0
        """How many of those calls gave no move."""
        self.unanswered = 0
        """How many random moves have been made for it."""

    def prompt(self, view: View) -> str:
        """The rules, the latest events, `view.text()`, and the legal moves, one on each line."""
        parts = [rules_text(view.rules)]
        with suppress(ValueError):  # its past may not be known
            latest = view.history()[-self._events :] if self._events else ()
            if told := narrate(latest, relative_seat_names(view), str):
                parts.append("\n".join(["Latest events, with the seats as they count now:", *told]))
        moves = "\n".join(["Legal moves:", *map(actions.describe, view.legal_actions)])
        return "\n\n".join([*parts, view.text(), moves, _QUESTION])

    def _reply(self, prompt: str) -> str:
        reply = self._ask(prompt)
        reply = asyncio.run(reply) if inspect.iscoroutine(reply) else reply
        if not isinstance(reply, str | None):
            raise TypeError(f"ask must return the reply's text, not {brief(reply)}")
        return reply or ""

    def _question(self, view: View) -> _Asked:
        if len(view.legal_actions) == 1:
            return _Asked(view.legal_actions[0], 0, 0, None)
        prompt = self.prompt(view)
        action = error = None
        calls = replies = 0
        while action is None and calls <= self._retries:
            calls += 1
            try:
                reply = self._reply(prompt + _AGAIN if replies else prompt)
            except Exception as raised:  # such as a server's refusal, which may pass
                error = raised
            else:
                replies += 1
                action = read_reply(reply, view.legal_actions)
        return _Asked(action, calls, replies, error)

    def act_many(self, views: Sequence[View], rngs: Sequence[np.random.Generator]) -> list[int]:
        """An action for each view. The calls are made side by side."""
        for view in views:
            check_owes_a_choice(view)
        pool = ThreadPoolExecutor(self._workers)
        try:
            answers = [*pool.map(self._question, views)]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self._has_replied |= any(answer.replies for answer in answers)
        chosen = []
        for view, rng, (action, calls, _, error) in zip(views, rngs, answers, strict=True):
            if error and not self._has_replied:
                raise error
            self.calls += calls
            self.unreadable += max(calls - (action is not None), 0)
            if action is None:
                self.unanswered += 1
                if self.unanswered == 1:
                    warnings.warn(
                        f"{self.name} gave no readable move, so a random one was made. Its "
                        "attribute `unanswered` counts them, and so does an evaluation.",
                        stacklevel=2,
                    )
            chosen.append(int(rng.choice(view.legal_actions)) if action is None else action)
        return chosen

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`."""
        return self.act_many([view], [rng])[0]
