"""Which of a policy's slots have missed some of their seats' choices, and what those were."""

import numpy as np

from spoons_env._pickling import OwnsArrays
from spoons_env.batch.lanes import Memory
from spoons_env.batch.pasts import Pasts
from spoons_env.batch.steps import Step
from spoons_env.view import View


def cannot_remember(name: str) -> ValueError:
    return ValueError(
        f"{name} has a memory, and would join a match whose earlier moves are not known. Make the "
        "batch that the match comes from with records=True, or ask it from the deal on."
    )


class Attendance(OwnsArrays):
    """A policy misses choices when a batch is restored or started, or does not ask its advice."""

    def __init__(self, slots: int) -> None:
        self._episodes = np.zeros(slots, np.int64)  # the last in which each slot was asked
        self._moves = np.zeros(slots, np.int64)  # and how many had been made by then
        self._doubtful = np.zeros(slots, bool)

    def doubt(self) -> None:
        self._doubtful[:] = True

    def forget(self, slots: np.ndarray) -> None:
        self._episodes[slots] = 0

    def take(
        self, memory: Memory, pasts: Pasts, step: Step, rows: np.ndarray, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By row: whether the slot begins afresh; may be behind; and the last move that it saw."""
        episodes, moves = memory.lane("started")[rows], memory.lane("trail_size")[rows]
        doubtful, seen = self._doubtful[slots], self._moves[slots]
        afresh = (self._episodes[slots] != episodes) | (doubtful & (seen == moves))
        behind = (afresh | doubtful) & (~step.first[rows] | pasts.joined(memory)[rows])
        self._episodes[slots], self._moves[slots], self._doubtful[slots] = episodes, moves, False
        return afresh, behind, np.where(afresh, -1, seen)


def missed_by(name: str, memory: Memory, pasts: Pasts, row: int, last_seen: int) -> list[View]:
    if (chronicle := pasts.chronicle(memory, row)) is None:
        raise cannot_remember(name)
    choices = chronicle.choices(int(memory.lane("seat")[row]), len(chronicle.moves))
    return [view for number, view in choices if number > last_seen]
