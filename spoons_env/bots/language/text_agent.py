"""A language model, or anything else that answers text, as a player."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from spoons_env._checks import real, whole
from spoons_env.bots.language.asking import Asker
from spoons_env.bots.language.transcript import ANYWHERE, Choice, Question, Transcript
from spoons_env.bots.protocols import check_owes_a_choice
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.text.prompt import REMINDER, Prompt
from spoons_env.text.replies import read_move

_UNNAMED = "text agent"


@dataclass
class _Decision:
    view: View
    rng: np.random.Generator
    prompt: str = ""
    choice: Choice = ANYWHERE
    move: int | None = None
    random_move: int | None = None
    """Drawn before the last attempt, so that its line in the transcript can name the move."""


class TextAgent:
    """A policy around a function from a prompt to a reply.

    A reply that `read_move` cannot read is asked for again. If none can be read, a random legal
    move is made and counted.

    When a call raises, all the workers pause, for longer each time or for as long as the server's
    `Retry-After` asks. An error that waiting cannot mend stops the play at once: a bug in `ask`, a
    bad request, a dead key, a spent quota, or a `Retry-After` of over 10 minutes and `patience`.

    A reply in the transcript answers the choice that it was given for, once. So an agent that
    plays the same deals twice is asked twice, unless an error or Ctrl-C stopped one of its
    calls. A choice that was left with an empty reply is asked again.

    Args:
        ask: Takes the prompt and returns the reply, both as text. It may be `async`.
        workers: How many calls may be under way at once.
        batch_size: If given, `ask` takes a list of up to so many prompts and returns a list of
            replies, and is called once at a time.
        retries: How many times to ask again after an unreadable reply.
        patience: Give up when calls have failed for so many seconds, and none has succeeded.
        short: Use the prompt's short form, which has no rules.
        events: How many of the latest events the prompt tells of.
        transcript: A file that keeps every call, and answers the choices that it already has.
        name: What results and records call it. A transcript needs one, and refuses any other.
        settings: Whatever else shapes the replies, such as `{"temperature": 0.7}`. A transcript
            replays only those that were given under the same. By default, `ask.settings`.
    """

    def __init__(
        self,
        ask: Callable[[Any], Any],
        *,
        workers: int = 16,
        batch_size: int | None = None,
        retries: int = 2,
        patience: float = 60,
        short: bool = False,
        events: int = 24,
        transcript: str | os.PathLike[str] | None = None,
        name: str = _UNNAMED,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(ask):
            raise ValueError(f"ask must be a function from a prompt to a reply, not {brief(ask)}.")
        self._asker = Asker(
            ask,
            whole("workers", workers, 1, 1024),
            None if batch_size is None else whole("batch_size", batch_size, 1, 2**20),
            real("patience", patience, 0, math.inf),
        )
        self._retries = whole("retries", retries, 0, 100)
        self._prompt = Prompt(short=short, events=events)
        if transcript is not None and name == _UNNAMED:
            raise ValueError(
                "A transcript needs the model's name, or another model could be scored on its "
                'replies. Pass one, as in name="my-model".'
            )
        if settings is None and isinstance(getattr(ask, "settings", None), Mapping):
            settings = ask.settings  # type: ignore[attr-defined]
        self._transcript = None if transcript is None else Transcript(transcript, name, settings)
        self._was_stopped = False
        self.name = name
        """What results and records call it."""
        self.prompt_version = self._prompt.version
        """Names the prompt's wording and options. A score carries it."""
        self.calls = 0
        """How many replies `ask` has given."""
        self.replayed = 0
        """How many replies have come from the transcript instead."""
        self.unreadable = 0
        """How many of all those replies named no legal move."""
        self.unanswered = 0
        """How many random moves have been made for it."""

    def prompt(self, view: View) -> str:
        """What `ask` is given at that view: see `text.Prompt`."""
        return self._prompt(view)

    def _read(self, decision: _Decision, reply: str) -> bool:
        """Decide by the reply, or at the last attempt by chance. Return whether by chance."""
        decision.move = read_move(reply, decision.view)
        if decision.move is not None:
            return False
        self.unreadable += 1
        if decision.random_move is None:
            return False
        decision.move = decision.random_move
        self.unanswered += 1
        if self.unanswered == 1:
            warnings.warn(
                f"{self.name} gave no readable move, so a random one was made. Its "
                "attribute `unanswered` counts them, and so does an evaluation.",
                stacklevel=1,
            )
        return True

    def _attempt(self, decisions: list[_Decision], attempt: int) -> None:
        asked: list[tuple[_Decision, Question]] = []
        for decision in decisions:
            if attempt == self._retries:
                decision.random_move = int(decision.rng.choice(decision.view.legal_actions))
            reminder = REMINDER if attempt else ""
            question = Question(decision.choice, attempt, decision.prompt + reminder)
            stored = self._transcript.take(question) if self._transcript else None
            if stored is None:
                asked.append((decision, question))
            else:
                self.replayed += 1
                self._read(decision, stored)

        def receive(index: int, reply: str) -> None:
            decision, question = asked[index]
            self.calls += 1
            is_random = self._read(decision, reply)
            if self._transcript:
                self._transcript.add(question, reply, decision.move, is_random)

        self._asker.ask_all([question.prompt for _, question in asked], receive)

    def act_many(self, views: Sequence[View], rngs: Sequence[np.random.Generator]) -> list[int]:
        """An action for each view. The calls are made side by side, or in batches."""
        if self._transcript and self._was_stopped:  # so a notebook's cell can be run again
            self._transcript.rewind()
            self._was_stopped = False
        decisions = [_Decision(view, rng) for view, rng in zip(views, rngs, strict=True)]
        for decision in decisions:
            check_owes_a_choice(decision.view)
            if len(decision.view.legal_actions) == 1:
                decision.move = decision.view.legal_actions[0]
                continue
            decision.prompt = self.prompt(decision.view)
            if self._transcript:
                decision.choice = self._transcript.visit(decision.view, decision.prompt)
        try:
            for attempt in range(self._retries + 1):
                self._attempt([each for each in decisions if each.move is None], attempt)
        except BaseException:
            self._was_stopped = True
            raise
        return cast(list[int], [decision.move for decision in decisions])

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`."""
        return self.act_many([view], [rng])[0]
