"""A softmax over each row's legal actions. About 4 of the 131 are legal, so they are listed."""

import numpy as np
import torch
from torch import Tensor


class MaskedCategorical:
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
        shifted = self.logits - self._largest(self.logits.detach()).gather(0, self._rows)
        self._logs = shifted - self._sum(shifted.exp()).log().gather(0, self._rows)

    def _sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self._shape[0]).scatter_add(0, self._rows, values)

    def _largest(self, values: Tensor) -> Tensor:
        out = values.new_zeros(self._shape[0])
        return out.scatter_reduce(0, self._rows, values, "amax", include_self=False)

    def _best(self, scores: Tensor) -> Tensor:
        best = scores == self._largest(scores).gather(0, self._rows)
        return self._largest(self._actions * best.float()).long()

    def is_finite(self) -> bool:
        return bool(self._logs.detach().sum().isfinite())

    def likeliest(self) -> Tensor:
        return self._best(self._logs)

    def sample(self, rng: np.random.Generator) -> Tensor:
        """By the Gumbel-max trick. Torch's generator is global, and the update may be using it."""
        noise = -np.log(rng.standard_exponential(len(self._logs)) + 1e-30).astype(np.float32)
        return self._best(self._logs + torch.as_tensor(noise, device=self._logs.device))

    def log_probability(self, actions: Tensor) -> Tensor:
        return self._sum(self._logs * (self._actions == actions.gather(0, self._rows)))

    def entropy(self) -> Tensor:
        return -self._sum(self._logs.exp() * self._logs)

    def probabilities(self) -> Tensor:
        dense = self._logs.new_zeros(self._shape)
        return dense.index_put((self._rows, self._actions), self._logs.exp())
