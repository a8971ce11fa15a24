"""The processes that share one run under `torchrun`."""

import atexit
import os
import statistics
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn

from training.learner.team import Team
from training.networks.devices import pick_device


def _together(collective: Any, *args: Any) -> None:
    try:
        collective(*args)
    except RuntimeError as error:
        raise ConnectionError(f"Another process of the run has stopped ({error}).") from None


class DistributedTeam(Team):
    """Each process plays its share of the games, and all take the same gradient steps."""

    def gather(self, own: Any) -> list[Any]:
        every = [own] * self.size
        _together(distributed.all_gather_object, every, own)
        return every

    def sums(self, numbers: Sequence[float]) -> list[float]:
        total = torch.tensor(numbers, dtype=torch.float64)
        _together(distributed.all_reduce, total)
        return total.tolist()

    def means(self, own: dict[str, float]) -> dict[str, float]:
        every = self.gather(own)
        names = dict.fromkeys(name for each in every for name in each)
        return {k: statistics.fmean(each[k] for each in every if k in each) for k in names}

    def broadcast(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors:
            _together(distributed.broadcast, tensor.detach(), 0)

    def average_gradients(self, network: nn.Module) -> None:
        weights = [each for each in network.parameters() if each.requires_grad]
        own = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
        total = torch.cat([gradient.flatten() for gradient in own])
        _together(distributed.all_reduce, total)
        for each, part in zip(weights, total.split([x.numel() for x in own]), strict=True):
            each.grad = (part / self.size).view_as(each).to(each.dtype)


def is_first() -> bool:
    """Whether this is the process that writes and prints."""
    return not distributed.is_torchelastic_launched() or os.environ["RANK"] == "0"


def join(device_name: str) -> Team:
    device = pick_device(device_name)
    if not distributed.is_torchelastic_launched():
        return Team(device)
    if device == torch.device("cuda"):
        torch.cuda.set_device(device := pick_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    if not distributed.is_initialized():  # a script may train again, so it is left to end with it
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(days=1))  # one may be evaluating
        atexit.register(distributed.destroy_process_group)
    return DistributedTeam(device, distributed.get_rank(), distributed.get_world_size())
