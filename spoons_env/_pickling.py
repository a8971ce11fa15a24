"""Ray unpickles arrays into shared, read-only memory, to which compiled code would still write."""

from typing import Any

import numpy as np


class OwnsArrays:
    """An unpickled copy gets its own arrays."""

    def __getstate__(self) -> Any:  # with one of its own, every protocol takes `__slots__`
        return super().__getstate__()

    def __setstate__(self, state: Any) -> None:
        for part in state if isinstance(state, tuple) else [state]:  # the second is of slots
            for name, value in part.items():
                borrowed = isinstance(value, np.ndarray) and not value.flags.writeable
                setattr(self, name, value.copy() if borrowed else value)
