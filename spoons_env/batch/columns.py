"""Arrays that grow by a step's rows at a time."""

from typing import Any

import numpy as np

from spoons_env.batch.recycling import Recycler

Ragged = tuple[np.ndarray, np.ndarray]
"""Rows, and how many of them belong to each decision."""


def gather(column: np.ndarray | Ragged, rows: np.ndarray) -> Any:
    if not isinstance(column, tuple):
        return column.take(rows, axis=0)
    values, counts = column
    taken = counts[rows]
    spans = np.repeat(counts.cumsum()[rows] - taken.cumsum(), taken) + np.arange(taken.sum())
    return values.take(spans, axis=0), taken


class Column:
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

    def append(self, values: np.ndarray) -> None:
        if (size := self.size + len(values)) > len(self._array):
            old = self.filled
            self._make_room(2 * size)
            self._array[: self.size] = old
        self._array[self.size : size], self.size = values, size

    def start_again(self, values: np.ndarray) -> None:
        """In other memory, so that what `filled` gave stays as it is."""
        self._array, self.size = self._memory.empty(), 0
        self.append(values)
