"""The settings of a training run, which are also the flags of `python -m training.ppo`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DEFAULT_STEPS = 30_000_000


@dataclass(frozen=True)
class TrainConfig:
    """Train a policy with MaskablePPO, then evaluate it against the baselines."""

    steps: int | None = None
    """Learner decisions to train for: 30,000,000 unless --minutes is given."""
    minutes: float | None = None
    """Train for this long. The schedules follow the clock, so such a run does not repeat."""
    players: tuple[int, ...] = (4,)
    """Table sizes to train on, the learner included. Repeat one to draw it more often."""
    opponents: tuple[str, ...] = ("expert",)
    """Bots, checkpoints or your own policies. Each gets an equal share of the tables."""
    league: bool = False
    """Also play against the current policy and its past snapshots."""
    seed: int = 0
    """Fixes the deals, the opponents' choices and the initial weights."""
    out: Path | None = None
    """A new folder for the run; by default one under checkpoints/."""
    resume: Path | None = None
    """Go on with the run in this folder, under its own settings."""
    init: str | None = None
    """Start from this checkpoint's weights, and take its network's shape."""

    etiquette: bool = False
    """Make calls and razzes the players' own actions."""
    etiquette_share: float = 1.0
    """With --etiquette, the share of tables that play with it."""
    slip: float | None = 0.1
    """With --etiquette, how often the opposing bots break a rule; None for their own default."""
    attention: float | None = 0.9
    """With --etiquette, how often the opposing bots razz; None for their own default."""

    width: int = 96
    """Units in each layer of the trunk."""
    depth: int = 2
    """Layers in the trunk."""
    head_width: int = 64
    """Units in the heads that score moves and positions."""
    player_weights: Literal["shared", "separate"] = "shared"
    """Whether one encoder serves all the players."""
    critic: Literal["hidden", "public"] = "public"
    """Whether the critic sees the hidden hands. The actor never does."""
    belief_weight: float = 0.0
    """The weight of predicting the neighbours' hands as a side task."""
    win_chance: Literal["fitted", "rough"] = "fitted"
    """The estimate of the chance to win whose change is a round's reward."""
    stall_cost: float = 0.0
    """Taken from the reward for each play held back with over 12 cards, or after turn 200."""
    stall_share: float = 1.0
    """The share of the run, at its end, in which stalling costs."""
    learn_race: bool = False
    """Learn to pick spoons, which pays only against a habit. Otherwise pick at random."""

    teacher: str = "expert"
    """An agent to imitate at first, which saves most of the early training."""
    imitation: float = 1.0
    """The weight of imitation at the start; 0 to learn from rewards alone."""
    imitation_share: float = 0.05
    """The share of the run over which that weight falls to 0."""

    temperature: float = 0.1
    """Sharpens the saved policy, outside the race; training explores at 1."""

    num_envs: int = 1024
    """Games played at once."""
    rollout: int = 8192
    """Learner decisions between updates."""
    minibatch: int = 2048
    """Decisions in each gradient step."""
    epochs: int = 1
    """Passes over each rollout."""
    gae_lambda: float = 0.0
    """How far advantages look ahead. Nothing is discounted."""
    value_weight: float = 1.0
    """The weight of the critic's loss."""
    learning_rate: float = 2e-3
    """Adam's rate at the start."""
    final_learning_rate: float = 0.0
    """Its rate at the end; it changes linearly."""
    entropy: float = 0.1
    """The entropy bonus at the start."""
    final_entropy: float = 0.03
    """The bonus at the end; it changes linearly."""
    race_entropy: float = 0.05
    """With --learn-race, a constant bonus for picking spoons, where a habit can be exploited."""

    device: str = "auto"
    """auto (a GPU where there is one), cpu, cuda, cuda:1 or mps."""
    threads: int | None = None
    """CPU threads; by default every core, up to 8. With two or more, updates run beside play."""
    save_seconds: float = 60.0
    """Time between checkpoints."""
    matches: int = 4000
    """Matches against each baseline after training; 0 for none."""
