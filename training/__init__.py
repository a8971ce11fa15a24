"""Training, evaluation and the commands. Needs the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from training.agents import load
    from training.vec_env import SpoonsVecEnv

__all__ = ["SpoonsVecEnv", "load"]
_HOMES = {"SpoonsVecEnv": "training.vec_env", "load": "training.agents"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for torch.
    if name == "evaluation":
        return importlib.import_module("training.evaluation")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'training' has no attribute {name!r}")
