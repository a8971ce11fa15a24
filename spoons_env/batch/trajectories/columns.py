"""Arrays that grow by a step's rows at a time."""

from typing import Any

import numpy as np

from spoons_env._pickling import OwnsArrays
from spoons_env.batch.step.buffer_pool import BufferPool

Ragged = tuple[np.ndarray, np.ndarray]
"""Rows, and how many of them belong to each decision."""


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
    """An array that grows. Its memory is used again once no view of it is left."""

    def __init__(self, like: np.ndarray) -> None:
        self.shape, self.dtype, self.size = like.shape[1:], like.dtype, 0
        self._make_room(0)

    def _make_room(self, rows: int) -> None:
        self._empty = BufferPool.maker((rows, *self.shape), self.dtype)
        self._array = self._empty()

    def takes(self, values: np.ndarray) -> bool:
        return values.shape[1:] == self.shape and np.can_cast(values.dtype, self.dtype, "same_kind")

    @property
    def filled(self) -> np.ndarray:
        return self._array[: self.size]

    def extend(self, rows: int) -> np.ndarray:
        """Add that many rows, and return them uninitialised."""
        if (size := self.size + rows) > len(self._array):
            old = self.filled
            self._make_room(2 * size)
            self._array[: self.size] = old
        added = self._array[self.size : size]
        self.size = size
        return added

    def append(self, values: np.ndarray) -> None:
        self.extend(len(values))[:] = values

    def keep(self, rows: np.ndarray) -> None:
        """Keep only these rows. They move to new memory, so what `filled` gave stays as it is."""
        old = self.filled
        self._array = self._empty()
        self.size = 0
        old.take(rows, axis=0, out=self.extend(len(rows)), mode="clip")  # which is unbuffered
