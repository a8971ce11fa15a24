"""Where a network runs, and torch's random state there."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from spoons_env import Batch
from training._common.messages import described, warn
from training.networks.base import Network
from training.networks.calling import device_of

CPU = torch.device("cpu")


def fault_of(name: str) -> str | None:
    """Why torch cannot compute on that device. A GPU may be full, or too new for the build."""
    try:
        device = torch.device(name)
        # As the current device, or CUDA would also open a context on the first GPU.
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            (torch.ones(1, device=device) + 1).cpu()
    except Exception as error:  # each missing backend raises another kind
        return described(error).splitlines()[0][:200]
    return None


def device_or_cpu(name: str, fault: str | None, may_fall_back: bool) -> torch.device:
    if fault is None:
        return torch.device(name)
    if not may_fall_back:
        raise ValueError(f"The device {name!r} cannot be used here ({fault}). Try --device cpu.")
    warn(f"The GPU cannot be used ({fault}), so the CPU is.")
    return torch.device("cpu")


def pick_device(name: str) -> torch.device:
    is_auto = name == "auto"
    if is_auto:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return device_or_cpu(name, fault_of(name), may_fall_back=is_auto)


def steps_games(device: torch.device) -> bool:
    """Whether it is a GPU that a `Batch` can run on, which an old one or AMD's is not."""
    if device.type != "cuda":
        return False
    try:
        Batch(1, device=device)
    except (ValueError, RuntimeError, OSError) as error:  # the driver may fail to load the step
        warn(f"The games are played on the CPU, because they cannot be on {device}: {error}")
        return False
    return True


def seed_torch(device: torch.device, *keys: int) -> None:
    """`torch.manual_seed` would also seed the GPUs that the run does not use."""
    seed = int(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


class _Turns:
    """A re-entrant lock that passes to a waiting thread, where `RLock` may stay with its owner."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._queue, self._lock = threading.Lock(), threading.RLock()
        self._held = threading.local()

    def __enter__(self) -> None:
        depth = getattr(self._held, "depth", 0)
        with nullcontext() if depth else self._queue:
            self._lock.acquire()
        self._held.depth = depth + 1

    def __exit__(self, *_: object) -> None:
        self._held.depth -= 1
        self._lock.release()


torch_generator = _Turns()
"""All threads share torch's generator, so whatever seeds it or restores it must hold this."""
if hasattr(os, "register_at_fork"):  # its owner may be a thread that the child lacks
    os.register_at_fork(after_in_child=torch_generator.renew)


@contextmanager
def restoring_random_state(device: torch.device) -> Iterator[None]:
    """For long work, which holds `torch_generator` only for each of its parts."""
    devices, kind = ([], "cuda") if device.type == "cpu" else ([device], device.type)
    fork = torch.random.fork_rng(devices, device_type=kind)
    with torch_generator:
        fork.__enter__()
    try:
        yield
    finally:
        with torch_generator:
            fork.__exit__(None, None, None)


@contextmanager
def own_random_state(device: torch.device = CPU) -> Iterator[None]:
    with torch_generator, restoring_random_state(device):
        yield


@contextmanager
def moved_to(name: str, networks: Sequence[Network]) -> Iterator[bool]:
    """Move them for a while. It gives whether any is now on a GPU."""
    device, homes = pick_device(name), [*map(device_of, networks)]
    try:
        for network in networks:
            network.to(device)
        yield bool(networks) and device != CPU
    finally:
        for network, home in zip(networks, homes, strict=True):
            network.to(home)
