"""Arrays that grow by a step's rows at a time."""

from typing import Any

import numpy as np

from spoons_env._compile import kernel
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.recycling import Recycler
from spoons_env.engine.vectors import prefetch

Ragged = tuple[np.ndarray, np.ndarray]
"""Rows, and how many of them belong to each decision."""


_PIECE, _AHEAD = 512, 2048  # bytes


@kernel
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    """Into memory that no cache holds. Prefetching makes it a third faster than `memcpy`."""
    for at in range(0, len(out), _PIECE):
        prefetch(out, at + _AHEAD, _PIECE)
        here, there = source[at : at + _PIECE], out[at : at + _PIECE]
        for index in range(len(there)):
            there[index] = here[index]


def gather(column: np.ndarray | Ragged, rows: np.ndarray) -> Any:
    if not isinstance(column, tuple):
        return column.take(rows, axis=0)
    values, counts = column
    return values.take(spans(counts, rows), axis=0), counts[rows]


def spans(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where these decisions' rows lie in a ragged column."""
    taken = counts[rows]
    return np.repeat(counts.cumsum()[rows] - taken.cumsum(), taken) + np.arange(taken.sum())


class Column(OwnsArrays):
    """Its memory is used again once nothing that was made from it is left."""

    def __init__(self, like: np.ndarray) -> None:
        self.shape, self.dtype, self.size = like.shape[1:], like.dtype, 0
        self._make_room(0)

    def _make_room(self, rows: int) -> None:
        self._memory = Recycler((rows, *self.shape), self.dtype)
        self._array = self._memory.empty()

    def takes(self, values: np.ndarray) -> bool:
        return values.shape[1:] == self.shape and np.can_cast(values.dtype, self.dtype, "same_kind")

    @property
    def filled(self) -> np.ndarray:
        return self._array[: self.size]

    def extend(self, rows: int) -> np.ndarray:
        """Returns the new rows, which hold anything."""
        if (size := self.size + rows) > len(self._array):
            old = self.filled
            self._make_room(2 * size)
            self._array[: self.size] = old
        added, self.size = self._array[self.size : size], size
        return added

    def append(self, values: np.ndarray) -> None:
        added = self.extend(len(values))
        if values.dtype == self.dtype and values.shape == added.shape and values.flags.carray:
            _copy(values.ravel().view(np.uint8), added.ravel().view(np.uint8))
        else:
            added[:] = values

    def keep(self, rows: np.ndarray) -> None:
        """Only these rows, and in other memory, so that what `filled` gave stays as it is."""
        old, self._array, self.size = self.filled, self._memory.empty(), 0
        old.take(rows, axis=0, out=self.extend(len(rows)), mode="clip")  # which is unbuffered
