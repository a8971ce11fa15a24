"""A softmax over each row's legal actions. About 4 of the 131 are legal, so they are listed."""

import math

import numpy as np
import torch
from torch import Tensor


class MaskedCategorical:
    """For the update."""

    def __init__(self, logits: Tensor, mask: Tensor) -> None:
        self._shape = mask.shape
        if mask.is_cpu:  # NumPy finds them several times faster
            legal = torch.from_numpy(np.flatnonzero(mask.numpy()))
        else:
            legal = mask.flatten().nonzero()[:, 0]
        self._rows = legal // mask.shape[1]
        self._actions = legal - self._rows * mask.shape[1]
        self.logits = logits.flatten().gather(0, legal)
        """Those of the legal actions, one row's after another's."""
        highest = logits.new_zeros(len(mask)).scatter_reduce(
            0, self._rows, self.logits.detach(), "amax", include_self=False
        )
        shifted = self.logits - highest.gather(0, self._rows)
        self._logs = shifted - self._sum(shifted.exp()).log().gather(0, self._rows)

    def _sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self._shape[0]).scatter_add(0, self._rows, values)

    def is_finite(self) -> bool:
        return math.isfinite(self._logs.detach().sum())

    def log_probability(self, actions: Tensor) -> Tensor:
        return self._sum(self._logs * (self._actions == actions.gather(0, self._rows)))

    def entropy(self) -> Tensor:
        return -self._sum(self._logs.exp() * self._logs)


class Chances:
    """The same for play, which needs no gradient. NumPy's small operations cost a third as much."""

    def __init__(self, logits: np.ndarray, mask: np.ndarray, temperatures: np.ndarray) -> None:
        self._shape, self._legal = mask.shape, np.flatnonzero(mask)
        self._rows = rows = self._legal // mask.shape[1]
        self._counts = np.bincount(rows, minlength=len(mask))
        self._ends = self._counts.cumsum()
        with np.errstate(all="ignore"):  # `is_finite` tells
            listed, highest = (
                logits.take(self._legal) / temperatures[rows],
                np.full(len(mask), -np.inf),
            )
            np.maximum.at(highest, rows, listed)
            shifted = listed - highest[rows]
            self._logs = shifted - np.log(np.bincount(rows, np.exp(shifted))[rows])

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._logs.sum()))

    def sample(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An action for each row, and its log-probability."""
        # Each row's chances add up to 1, so row n has the stretch from n to n + 1.
        draws = np.arange(len(self._ends)) + rng.random(len(self._ends))
        drawn = np.exp(self._logs).cumsum().searchsorted(draws, "right")
        drawn = drawn.clip(self._ends - self._counts, self._ends - 1)
        return self._legal[drawn] % self._shape[1], self._logs[drawn].astype(np.float32)

    def probabilities(self) -> np.ndarray:
        dense = np.zeros(self._shape, np.float32)
        dense.put(self._legal, np.exp(self._logs))
        return dense
