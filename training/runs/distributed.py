"""The processes that share one run under `torchrun`."""

import atexit
import os
import statistics
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
from torch import distributed, nn

from training.learner.team import Team
from training.networks.devices import device_or_cpu, fault_of, pick_device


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

    def broadcast(self, network: nn.Module) -> None:
        for tensor in network.state_dict().values():
            packed = tensor.contiguous()
            _together(distributed.broadcast, packed, 0)
            tensor.copy_(packed)
        firsts, *_ = self.gather([weight.requires_grad for weight in network.parameters()])
        for weight, is_trainable in zip(network.parameters(), firsts, strict=True):
            weight.requires_grad_(is_trainable)

    def average_gradients(self, network: nn.Module) -> None:
        """A weight that no process has a gradient for keeps none, and so does not decay."""
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        has_gradient = self.sums([weight.grad is not None for weight in weights])
        weights = [weight for weight, count in zip(weights, has_gradient, strict=True) if count]
        gradients = []
        for weight in weights:
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
            gradients.append(weight.grad)
        total = torch.cat([gradient.flatten() for gradient in gradients])
        _together(distributed.all_reduce, total)
        means = (total / self.size).split([gradient.numel() for gradient in gradients])
        for gradient, mean in zip(gradients, means, strict=True):
            gradient.copy_(mean.view(gradient.shape))  # which keeps its layout in memory


def is_first() -> bool:
    """Whether this is the process that writes and prints."""
    return not distributed.is_torchelastic_launched() or os.environ["RANK"] == "0"


def _own_device(name: str, team: Team) -> torch.device:
    """Each process takes the GPU of its rank, and touches no other."""
    if name.startswith("cuda:") and int(os.environ["LOCAL_WORLD_SIZE"]) > 1:
        raise ValueError(
            f"With torchrun each process needs a GPU of its own, so they cannot all use {name}. "
            "Give --device cuda, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )
    is_auto = name == "auto"
    if name == "cuda" or (is_auto and torch.cuda.is_available()):
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    elif is_auto:
        name = "cpu"
    faults = [fault for fault in team.gather(fault_of(name)) if fault]
    device = device_or_cpu(name, faults[0] if faults else None, may_fall_back=is_auto)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def join(device_name: str) -> Team:
    if not distributed.is_torchelastic_launched():
        return Team(pick_device(device_name))
    if not distributed.is_initialized():  # a script may train again, so it is left to end with it
        has_nccl = torch.cuda.is_available() and distributed.is_nccl_available()  # not on Windows
        backend = "cpu:gloo,cuda:nccl" if has_nccl else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(days=1))  # one may be evaluating
        atexit.register(distributed.destroy_process_group)
    rank, size = distributed.get_rank(), distributed.get_world_size()
    on_the_cpu = DistributedTeam(torch.device("cpu"), rank, size)
    return DistributedTeam(_own_device(device_name, on_the_cpu), rank, size)
