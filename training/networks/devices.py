"""Where a network runs."""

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
