"""Where a network runs, and torch's random state there."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from spoons_env import Batch
from training._common.messages import described, warn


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


@contextmanager
def own_random_state(device: torch.device) -> Iterator[None]:
    devices, kind = ([], "cuda") if device.type == "cpu" else ([device], device.type)
    with torch.random.fork_rng(devices, device_type=kind):
        yield
