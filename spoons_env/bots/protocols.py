"""The two ways to write a policy."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spoons_env.view import View


@dataclass(frozen=True, eq=False)
class Choices:
    """Many choices for one policy to make, a row each."""

    observation: np.ndarray
    """What each choosing seat sees: 532 floats."""
    action_mask: np.ndarray
    """Its legal actions: 131 zeros and ones."""
    slot: np.ndarray
    """A fixed number for each game and seat, under which to keep a recurrent state."""
    first: np.ndarray
    """This is the slot's first choice of the episode, so its state must be cleared."""
    seats: np.ndarray
    """The absolute seat in each of the observation's player slices, or -1."""
    history: np.ndarray | None = None
    """The seat's last `policy.history` events, oldest first, with zero rows before them."""
    history_total: np.ndarray | None = None
    """How many events the seat has seen in the episode."""


class ViewPolicy(Protocol):
    """Makes one choice at a time. With a `reset()`, it is copied for each game and seat."""

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`. Draw any random numbers from `rng`."""
        ...


class BatchPolicy(Protocol):
    """Makes many choices at once. With a `fork()`, each batch asks it for a copy of its own."""

    def probabilities(self, choices: Choices) -> np.ndarray:
        """One row of 131 for each choice. Weight on illegal actions is ignored."""
        ...


class PolicyError(ValueError):
    """A policy raised an exception, or chose something that is not a legal action."""
