"""A softmax over each row's legal actions.

About 4 of the 131 are legal, so they are listed, which on a CPU takes a sixth of the time.
"""

import numpy as np
import torch
from torch import Tensor


class Categorical:
    def __init__(self, logits: Tensor, mask: Tensor, temperatures: Tensor | None = None) -> None:
        self._shape = mask.shape
        if mask.is_cpu:  # NumPy finds them several times faster
            legal = torch.from_numpy(np.flatnonzero(mask.numpy()))
        else:
            legal = mask.flatten().nonzero().squeeze(1)
        self._rows = legal // mask.shape[1]
        self._legal, self._actions = legal, legal - self._rows * mask.shape[1]
        self.logits = logits.flatten().gather(0, legal)
        """Those of the legal actions, one row's after another's."""
        if temperatures is not None:
            self.logits = self.logits / temperatures.gather(0, self._rows)
        highest = logits.new_zeros(len(mask)).scatter_reduce(
            0, self._rows, self.logits.detach(), "amax", include_self=False
        )
        shifted = self.logits - highest.gather(0, self._rows)
        self._logs = shifted - self._sum(shifted.exp()).log().gather(0, self._rows)

    def _sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self._shape[0]).scatter_add(0, self._rows, values)

    def is_finite(self) -> bool:
        return bool(self._logs.detach().sum().isfinite())

    def log_probability(self, actions: Tensor) -> Tensor:
        return self._sum(self._logs * (self._actions == actions.gather(0, self._rows)))

    def entropy(self) -> Tensor:
        return -self._sum(self._logs.exp() * self._logs)

    def probabilities(self) -> Tensor:
        flat = self._logs.new_zeros(self._shape.numel())
        return flat.scatter_(0, self._legal, self._logs.exp()).view(self._shape)

    def sample(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """An action for each row, and its log-probability, from a number in [0, 1) for each."""
        # As whole numbers the chances add up exactly, so no row's draw strays into the next row.
        chances = (self._logs.exp() * 2**30).long()
        totals = self._sum(chances)
        draws = totals.cumsum(0) - totals + (totals * (noise * 2**24).long() >> 24)
        drawn = torch.searchsorted(chances.cumsum(0), draws, right=True)
        return self._actions.gather(0, drawn), self._logs.gather(0, drawn)
