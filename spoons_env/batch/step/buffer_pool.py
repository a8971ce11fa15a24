"""Fresh arrays in used memory. New pages from the system would cost more than the step itself."""

import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

_MIN_POOLED_BYTES = 2**17  # bytes
_KEPT = 3
_LINE = 64


class BufferPool:
    """Memory is used again only when its array, and every view of that, is gone."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * np.dtype(dtype).itemsize
        self._lent: list[tuple[memoryview, weakref.ref[np.ndarray]]] = []

    @classmethod
    def maker(cls, shape: tuple[int, ...], dtype: Any) -> Callable[[], np.ndarray]:
        """Return a function that makes such arrays. Small ones are quicker without a pool."""
        large = cls(shape, dtype)
        return large.empty if large._bytes >= _MIN_POOLED_BYTES else partial(np.empty, shape, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, (self._shape, self._dtype)

    def empty(self) -> np.ndarray:
        free = [index for index, (_, borrower) in enumerate(self._lent) if borrower() is None]
        if free:
            memory, _ = self._lent.pop(free[-1])
        else:
            block = np.empty(self._bytes + _LINE, np.uint8)
            memory = block[-block.ctypes.data % _LINE :][: self._bytes].data
        # Its base is a memoryview, so NumPy makes this array the base of all views of it.
        flat: np.ndarray = np.frombuffer(memory, self._dtype)
        self._lent = [*self._lent[1 - _KEPT :], (memory, weakref.ref(flat))]
        return flat.reshape(self._shape)
