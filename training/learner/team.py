"""What the learner asks of the processes that share its run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn


@dataclass(frozen=True)
class Team:
    """The processes that share a run: here only one. `runs/distributed.py` has `torchrun`'s."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def share(self, whole: int) -> int:
        """This process's part of a number of games or decisions."""
        return whole // self.size + (self.rank < whole % self.size)

    def gather(self, own: Any) -> list[Any]:
        return [own]

    def sums(self, numbers: Sequence[float]) -> list[float]:
        return [float(number) for number in numbers]

    def means(self, own: dict[str, float]) -> dict[str, float]:
        return own

    def broadcast(self, network: nn.Module) -> None:
        """Give every process the first one's weights and buffers, and freeze the same ones."""

    def average_gradients(self, network: nn.Module) -> None:
        """Give every process the mean of all their gradients."""
