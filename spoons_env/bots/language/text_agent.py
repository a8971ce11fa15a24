"""A language model, or anything else that answers text, as a player."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spoons_env._checks import real, whole
from spoons_env.bots.language.asking import Asker
from spoons_env.bots.language.transcript import Question, Transcript
from spoons_env.bots.protocols import check_owes_a_choice
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.text import Prompt
from spoons_env.text.replies import read_move

_UNNAMED = "text agent"
_AGAIN = "\n\nYour last reply did not name exactly one legal move. Reply with the move alone."


class TextAgent:
    """A policy around a function from a prompt to a reply.

    A reply that `read_move` cannot read is asked for again. If none can be read, a random legal
    move is made and counted. A call that keeps failing stops the play with its own error.

    Args:
        ask: Takes the prompt and returns the reply, both as text. It may be `async`.
        workers: How many calls may be under way at once.
        batch_size: If given, `ask` takes a list of up to so many prompts and returns a list of
            replies, and is called once at a time.
        retries: How many times to ask again after an unreadable reply.
        patience: For how many seconds to keep trying a call that raises, with ever longer waits.
        short: Use the prompt's short form, which has no rules.
        events: How many of the latest events the prompt tells of.
        transcript: A file that keeps every call, and answers the prompts that it already has.
        name: What results and records call it. A transcript needs one, and refuses any other.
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
        self._transcript = None if transcript is None else Transcript(transcript, name)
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

    def _replies(self, questions: list[Question]) -> list[str]:
        transcript, asked = self._transcript, questions
        if transcript:
            asked = [each for each in dict.fromkeys(questions) if each not in transcript.replies]
        received: dict[int, str] = {}

        def receive(index: int, reply: str) -> None:
            received[index] = reply
            if transcript:
                transcript.add(asked[index], reply)

        try:
            self._asker.ask_all([question.prompt for question in asked], receive)
        finally:
            self.calls += len(received)
        self.replayed += len(questions) - len(asked)
        if transcript:
            return [transcript.replies[question] for question in questions]
        return [received[index] for index in range(len(questions))]

    def _random_move(self, view: View, rng: np.random.Generator) -> int:
        self.unanswered += 1
        if self.unanswered == 1:
            warnings.warn(
                f"{self.name} gave no readable move, so a random one was made. Its "
                "attribute `unanswered` counts them, and so does an evaluation.",
                stacklevel=2,
            )
        return int(rng.choice(view.legal_actions))

    def act_many(self, views: Sequence[View], rngs: Sequence[np.random.Generator]) -> list[int]:
        """An action for each view. The calls are made side by side, or in batches."""
        chosen, prompts = {}, {}
        for row, view in enumerate(views):
            check_owes_a_choice(view)
            if len(view.legal_actions) == 1:
                chosen[row] = view.legal_actions[0]
            else:
                prompts[row] = self.prompt(view)
        for attempt in range(self._retries + 1):
            rows = [row for row in prompts if row not in chosen]
            reminder = _AGAIN if attempt else ""
            replies = self._replies([Question(prompts[row] + reminder, attempt) for row in rows])
            for row, reply in zip(rows, replies, strict=True):
                if (action := read_move(reply, views[row])) is None:
                    self.unreadable += 1
                else:
                    chosen[row] = action
        return [
            chosen[row] if row in chosen else self._random_move(view, rng)
            for row, (view, rng) in enumerate(zip(views, rngs, strict=True))
        ]

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`."""
        return self.act_many([view], [rng])[0]
