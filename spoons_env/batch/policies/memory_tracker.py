"""Tracking which of a policy's slots have missed some of their seats' choices."""

import numpy as np

from spoons_env._pickling import OwnsArrays
from spoons_env.batch.step.buffers import Buffers

NOTHING_SEEN = -1


def unknown_past_error(name: str) -> ValueError:
    return ValueError(
        f"{name} has a memory, and would join a match whose earlier moves are not known. Make the "
        "batch that the match comes from with records=True, or ask it from the deal on."
    )


class MemoryTracker(OwnsArrays):
    """A policy misses choices when a batch is restored or started, or does not ask its advice."""

    def __init__(self, slots: int) -> None:
        self._episodes = np.zeros(slots, np.int64)  # the last in which each slot was asked
        self._moves = np.zeros(slots, np.int64)  # how many moves had been made by then
        self._invalid = np.zeros(slots, bool)

    def taken(self, slots: np.ndarray) -> "MemoryTracker":
        twin = MemoryTracker(0)
        vars(twin).update({name: by_slot[slots] for name, by_slot in vars(self).items()})
        return twin

    def invalidate(self) -> None:
        """Note that any slot may have missed a choice since it was last asked."""
        self._invalid[:] = True

    def forget(self, slots: np.ndarray) -> None:
        self._episodes[slots] = 0

    def update(
        self, buffers: Buffers, rows: np.ndarray, slots: np.ndarray, has_past: np.ndarray
    ) -> tuple[np.ndarray, dict[int, int]]:
        """Note that these slots are asked now. `has_past` marks those whose seat may have chosen.

        Return a mask of the rows to reset, and the last move that each stale row saw, by its
        index in `rows`.
        """
        episodes = buffers.lane("started")[rows]
        moves = buffers.lane("move_count")[rows]
        invalid, seen = self._invalid[slots], self._moves[slots]
        # A slot that is asked about the same choice again must first forget that choice.
        reset = (self._episodes[slots] != episodes) | (invalid & (seen == moves))
        stale = np.flatnonzero((reset | invalid) & has_past).tolist()
        self._episodes[slots] = episodes
        self._moves[slots] = moves
        self._invalid[slots] = False
        return reset, {index: NOTHING_SEEN if reset[index] else seen[index] for index in stale}
