"""`AGENT@forget=round`: a trained agent whose memory is cleared at each deal."""

from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env import View
from spoons_env.bots import Choices, Trained
from spoons_env.events import Event, Kind

_EVENTS = 256  # in which to find the deal; more seldom pass between two of a seat's decisions


class Forgetting(Trained):
    """It shows the policy each round as if the match had begun with it, totals apart."""

    def __init__(self, policy: Any) -> None:
        self._policy, self.name = policy, policy.name
        self.history = max(policy.history, _EVENTS)
        self.random_spoons, self.blind_to = policy.random_spoons, policy.blind_to
        self.needs_usual_cards, self.temperature = policy.needs_usual_cards, policy.temperature
        self._dealt_at = np.zeros(0, np.int64)
        """By slot: how many events came before the round's deal."""

    @property
    def origin(self) -> Any:
        return self._policy.origin

    @property
    def network(self) -> Any:
        return self._policy.network

    @property
    def memories(self) -> np.ndarray:
        own, slots = self._policy.memories, len(self._dealt_at)
        own = np.pad(own[:slots], ((0, max(slots - len(own), 0)), (0, 0)))
        return np.column_stack([own, self._dealt_at]).astype(np.float32)

    def fork(self, memories: np.ndarray | None = None) -> "Forgetting":
        twin = Forgetting(self._policy.fork(None if memories is None else memories[:, :-1]))
        twin.temperature = self.temperature
        if memories is not None:
            twin._dealt_at = memories[:, -1].astype(np.int64)
        return twin

    def _in_the_round(self, choices: Choices) -> tuple[Choices, np.ndarray]:
        """The choices with only their round's events, and where each round began."""
        if choices.history is None or choices.history.shape[1] < self.history:
            raise ValueError(f"{self.name} reads events. Use a batch with history={self.history}.")
        slots, history = np.asarray(choices.slot), np.asarray(choices.history)
        first, totals = np.asarray(choices.first), np.asarray(choices.history_total)
        missing = max(slots.max(initial=-1) + 1 - len(self._dealt_at), 0)
        self._dealt_at = np.pad(self._dealt_at, (0, missing))
        before = np.where(first, 0, self._dealt_at[slots])
        numbers = totals[:, None] + np.arange(-history.shape[1], 0)
        kinds = Event(*history.transpose(2, 0, 1)).kind
        deals = np.where(kinds == Kind.ROUND_START, numbers, 0)
        dealt_at = np.maximum(before, deals.max(axis=1))
        seen = Choices(choices.observation, choices.action_mask, slots, first, choices.seats)
        return replace(
            seen,
            first=first | (dealt_at > before),
            history=history * (numbers >= dealt_at[:, None])[:, :, None],
            history_total=totals - dealt_at,
        ), dealt_at

    def probabilities(self, choices: Choices) -> np.ndarray:
        shown, dealt_at = self._in_the_round(choices)
        self._dealt_at[shown.slot] = dealt_at
        self._policy.temperature = self.temperature
        return self._policy.probabilities(shown)

    def values(self, choices: Choices | View) -> Any:
        if isinstance(choices, View):
            return super().values(choices)
        return self._policy.values(self._in_the_round(choices)[0])


def forgetting(policy: Any) -> Any:
    """A policy that keeps nothing and reads no events is left as it is."""
    return Forgetting(policy) if policy.remembers or policy.history else policy
