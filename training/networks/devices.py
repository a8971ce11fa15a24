"""Where a network runs, and torch's random state there."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from spoons_env import Batch


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception:  # each missing backend raises another kind
        raise ValueError(f"The device {name!r} cannot be used here. Try --device cpu.") from None
    return device


def steps_games(device: torch.device) -> bool:
    """Whether it is a GPU that a `Batch` can run on, which an old one or AMD's is not."""
    try:
        return device.type == "cuda" and bool(Batch(1, device=device))
    except ValueError:
        return False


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
