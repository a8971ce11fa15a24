"""Where a network runs."""

import torch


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
    """Whether it is a GPU that a `Batch` can run on. Torch calls AMD's "cuda" too."""
    return device.type == "cuda" and torch.version.cuda is not None
