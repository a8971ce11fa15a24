"""The two ways to write a policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spoons_env.events import Event
from spoons_env.rules import MAX_PLAYERS
from spoons_env.view import View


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
        count, seats = len(views), np.full((len(views), MAX_PLAYERS), -1, np.int8)
        events = np.zeros((count, history, len(Event._fields)), np.int16)
        totals = np.zeros(count, np.int64)
        for row, view in enumerate(views):
            size = len(view.scores)
            seats[row, :size] = (view.seat + np.arange(size) * view.direction) % size
            if history and len(seen := view._past.history(view.seat, view._moves)):
                events[row, -len(seen[-history:]) :], totals[row] = seen[-history:], len(seen)
        return cls(
            np.stack([view.observation for view in views]),
            np.stack([view.action_mask for view in views]),
            np.arange(count),
            np.zeros(count, bool),
            seats,
            *((events, totals) if history else ()),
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


class PolicyError(ValueError):
    """A policy raised an exception, or chose something that is not a legal action."""
