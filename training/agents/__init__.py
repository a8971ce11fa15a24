"""From a name to a policy; checkpoints and their migrations."""

from training.agents.names import SHIPPED, checkpoint_folder, load

__all__ = ["SHIPPED", "checkpoint_folder", "load"]
