"""The settings that the algorithm reads."""

from dataclasses import dataclass
from typing import Literal

from training._common.checks import within


@dataclass(frozen=True)
class Hyperparameters:
    """The algorithm. A run prints the values that it uses, which may be its network's."""

    num_envs: int = within(2048, 1, 65_536)
    """Games played at once."""
    rollout: int = within(16_384, 2, 2**21)
    """Learner decisions between updates."""
    minibatch: int = within(4096, 2, 2**21)
    """Decisions in each gradient step."""
    epochs: int = within(1, 1, 100)
    """Passes over each rollout."""
    unroll: int = within(32, 1, 4096)
    """For a recurrent network, the most decisions that a gradient flows back through."""
    gamma: float = within(1.0, 0, 1)
    """The discount from one of a seat's decisions to its next."""
    gae_lambda: float = within(0.6, 0, 1)
    """How far advantages look ahead: 0 for one-step TD errors, 1 for whole episodes.
    With --reward win, whose episodes are whole matches, the default is 0.95."""
    clip_range: float = within(0.2, 0.001, 100)
    """How far an action's probability ratio may leave 1 before it stops counting."""
    value_weight: float = within(1.0, 0, 1000)
    """The weight of the critic's loss."""
    optimizer: Literal["adam", "muon"] = "muon"
    """Muon trains the matrices, and leaves the other weights to Adam."""
    learning_rate: float = within(9e-3, 0, 1)
    """The optimiser's rate at the start."""
    final_learning_rate: float = within(0.0, 0, 1)
    """Its rate at the end; it changes linearly."""
    entropy: float = within(0.05, 0, 10)
    """The entropy bonus at the start."""
    final_entropy: float = within(0.02, 0, 10)
    """The bonus at the end; it changes linearly."""
    race_entropy: float = within(0.05, 0, 10)
    """With --learn-race, a constant bonus for picking spoons, where a habit can be exploited."""
    temperature: float = within(0.1, 0.001, 100)
    """Sharpens the saved policy, outside the race; training explores at 1."""


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(Hyperparameters):
    """`training/runs/options.py` describes these. Without a teacher, `imitation` is 0."""

    steps: int | None
    minutes: float | None
    seed: int
    imitation: float
    imitation_share: float
    etiquette: bool
    stall_cost: float
    stall_share: float
    bf16: bool
    muon_in_bf16: bool = False
    shares: int = 1
    """The threads that each take a share of every minibatch."""
