"""Many games at once."""

from spoons_env.batch.api import Batch
from spoons_env.batch.playing import play
from spoons_env.batch.steps import Step
from spoons_env.batch.trajectories import Trajectories
from spoons_env.batch.transitions import Transitions

__all__ = ["Batch", "Step", "Trajectories", "Transitions", "play"]
