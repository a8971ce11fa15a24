"""A distribution over each row's legal actions, kept as a flat list of them."""

import torch
from torch import Tensor

from spoons_env.actions import NUM_ACTIONS


class Choice:
    def __init__(self, count: int, rows: Tensor, actions: Tensor, logits: Tensor) -> None:
        """The three tensors have an entry for each legal action, in order of row."""
        self._count, self._rows, self._actions = count, rows, actions
        logits = logits - self._largest(logits.detach())[rows]
        self._logs = logits - self._sum(logits.exp()).log().gather(0, rows)

    def _sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self._count).scatter_add(0, self._rows, values)

    def _largest(self, values: Tensor) -> Tensor:
        out = values.new_zeros(self._count)
        return out.scatter_reduce(0, self._rows, values, "amax", include_self=False)

    def _best(self, scores: Tensor) -> Tensor:
        return self._largest(self._actions * (scores == self._largest(scores)[self._rows]))

    def likeliest(self) -> Tensor:
        return self._best(self._logs)

    def sample(self) -> Tensor:
        """By the Gumbel-max trick."""
        return self._best(self._logs - (-torch.rand_like(self._logs).log()).log())

    def log_probability(self, actions: Tensor) -> Tensor:
        return self._sum(self._logs * (self._actions == actions[self._rows]))

    def entropy(self) -> Tensor:
        return -self._sum(self._logs.exp() * self._logs)

    def probabilities(self) -> Tensor:
        dense = self._logs.new_zeros(self._count, NUM_ACTIONS)
        return dense.index_put((self._rows, self._actions), self._logs.exp())
