"""The two ways to write a policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spoons_env.events import Event
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.rules import MAX_PLAYERS, Phase


@dataclass(frozen=True, eq=False)
class Choices:
    """Many choices for one policy to make, a row each."""

    observation: np.ndarray
    """(n, 532) floats: what each choosing seat sees."""
    action_mask: np.ndarray
    """(n, 131): its legal actions, as zeros and ones."""
    slot: np.ndarray
    """(n,): a fixed number for each game and seat, under which to keep a recurrent state."""
    first: np.ndarray
    """(n,): this is the slot's first choice of the episode, so its state must be cleared."""
    seats: np.ndarray
    """(n, 8): the absolute seat of each of the observation's players, or -1."""
    history: np.ndarray | None = None
    """(n, `policy.history`, 4): the seat's last events, oldest first after any zero rows."""
    history_total: np.ndarray | None = None
    """(n,): how many events the seat has seen in the episode."""

    @classmethod
    def of(cls, views: Sequence[View], history: int = 0) -> "Choices":
        """A row for each view, with its last `history` events. None is marked as `first`."""
        count = len(views)
        seats = np.full((count, MAX_PLAYERS), -1, np.int8)
        events = np.zeros((count, history, len(Event._fields)), np.int16)
        totals = np.zeros(count, np.int64)
        for row, view in enumerate(views):
            size = len(view.scores)
            seats[row, :size] = (view.seat + np.arange(size) * view.direction) % size
            if history and len(seen := view._past.history(view.seat, view._moves)):
                recent = seen[-history:]
                events[row, -len(recent) :] = recent
                totals[row] = len(seen)
        return cls(
            observation=np.stack([view.observation for view in views]),
            action_mask=np.stack([view.action_mask for view in views]),
            slot=np.arange(count),
            first=np.zeros(count, bool),
            seats=seats,
            history=events if history else None,
            history_total=totals if history else None,
        )


class ViewPolicy(Protocol):
    """Makes one choice at a time. With a `reset()`, it is copied for each game and seat."""

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`. Draw any random numbers from `rng`."""
        ...


class BatchPolicy(Protocol):
    """Makes many choices at once. With a `fork()`, each batch asks it for a copy of its own."""

    def probabilities(self, choices: Choices) -> np.ndarray:
        """An array of shape (n, 131). Weight on illegal actions is ignored."""
        ...


def check_owes_a_choice(view: object) -> None:
    if not (isinstance(view, View) and view.legal_actions):
        raise ValueError(f"Give the View of a seat in game.to_act, not {brief(view)}.")


def skips_race(policy: object) -> bool:
    """Whether the policy leaves its spoons to chance, and so is not asked in the race."""
    return getattr(policy, "random_spoons", None) is True


def is_asked(view: View, random_spoons: bool) -> bool:
    """Whether a policy is asked at this real choice. With `random_spoons` it skips the race."""
    return not (random_spoons and view.phase == Phase.SPOONS)


def history_length(policy: object) -> int:
    """How many events the policy reads."""
    return getattr(policy, "history", 0) or 0


class PolicyError(ValueError):
    """A policy raised an exception, or chose something that is not a legal action."""
