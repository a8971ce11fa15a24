"""Training, evaluation and the commands. Needs the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from training.agents import load
    from training.agents.own_networks import save
    from training.networks import Network
    from training.runs.run import train
    from training.suite.scoring import score
    from training.vec_env import SpoonsVecEnv

__all__ = ["Network", "SpoonsVecEnv", "load", "save", "score", "train"]
_HOMES = {
    "Network": "training.networks",
    "SpoonsVecEnv": "training.vec_env",
    "load": "training.agents",
    "save": "training.agents.own_networks",
    "score": "training.suite.scoring",
    "train": "training.runs.run",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for torch.
    if name in ("evaluation", "networks"):
        return importlib.import_module(f"training.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'training' has no attribute {name!r}")
