"""Many games at once."""

from spoons_env.batch.api import Batch
from spoons_env.batch.one_game import play
from spoons_env.batch.step.outputs import Step
from spoons_env.batch.trajectories.trajectories import Trajectories
from spoons_env.batch.trajectories.transitions import Transitions

__all__ = ["Batch", "Step", "Trajectories", "Transitions", "play"]
