"""From an agent's name to its policy and its origin; checkpoints and their migrations."""

from training.agents.spec import load

__all__ = ["load"]
