"""The settings of a run: the flags of `python -m training.ppo`, and the keywords of `train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from training._cli.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, PLAYERS, within

DEFAULT_STEPS = 30_000_000
LONG_RUN = 20_000_000
TaskName = Literal["round", "match", "tables", "strangers", "race"]


@dataclass(frozen=True)
class _Run:
    """What to train, for how long, and where."""

    task: TaskName | None = None
    """A task of the benchmark, which fixes the rules, the opponents and the number of steps."""
    network: str = "moves"
    """moves, mlp, gru, or module:Class for your own, with any options as mlp@width=256.
    A network may have other defaults than those shown here."""
    steps: int | None = within(None, 1, 10**13)
    """Learner decisions to train for: 30,000,000 unless --minutes is given."""
    minutes: float | None = within(None, 0.001, 10**6)
    """Train for this long. The schedules follow the clock, so such a run does not repeat."""
    seed: int = within(0, 0, MAX_SEED)
    """Fixes the deals, the opponents' choices and the initial weights."""
    out: Path | None = None
    """A new folder for the run; by default one under checkpoints/."""
    resume: Path | None = None
    """Go on with the run in this folder, under its own settings."""
    init: str | None = None
    """Start from this checkpoint's network and weights."""
    config: Path | None = None
    """A TOML file of these settings. Flags override it."""
    matches: int = within(4000, 0, MAX_MATCHES)
    """Matches against each baseline after training; 0 for none."""
    keep_steps: int | None = within(None, 1, 10**13)
    """Keep a checkpoint after every so many steps, in a folder of its own inside the run's."""
    held_out: tuple[str, ...] = ()
    """Evaluate each kept checkpoint against a table of each of these agents."""
    held_out_matches: int = within(2000, 1, MAX_MATCHES)
    """Matches in each such evaluation."""


@dataclass(frozen=True)
class _Game:
    """The tables that it trains at."""

    players: tuple[int, ...] = within((4,), *PLAYERS)
    """Table sizes, the learner included. Repeat one to draw it more often."""
    opponents: tuple[str, ...] = ("expert",)
    """Bots, checkpoints or your own policies, each at an equal share of the tables.
    Also --against."""
    league: bool = False
    """Also play against the current policy and its past snapshots."""
    rules: tuple[str, ...] = ()
    """Fields of Rules, as in max_rounds=1 reshuffle=false."""
    etiquette: bool = False
    """Make calls and razzes the players' own actions."""
    etiquette_share: float = within(1.0, 0, 1)
    """With --etiquette, the share of tables that play with it."""
    slip: float | None = within(0.1, 0, 1)
    """With --etiquette, how often the opposing bots break a rule; None for their own default."""
    attention: float | None = within(0.9, 0, 1)
    """With --etiquette, how often the opposing bots razz; None for their own default."""


@dataclass(frozen=True)
class _Signal:
    """What it learns from."""

    reward: Literal["shaped", "win", "points"] = "shaped"
    """Each round's change in the chance to win, the match's result, or each round's points."""
    teacher: str = "expert"
    """An agent to imitate at first, which saves most of the early training."""
    imitation: float = within(1.0, 0, 100)
    """The weight of imitation at the start; 0 to learn from rewards alone."""
    imitation_share: float = within(0.05, 0.001, 1)
    """The share of the run over which that weight falls to 0."""
    learn_race: bool = False
    """Learn to pick spoons, which pays only against a habit. Otherwise pick at random."""
    stall_cost: float = within(0.0, 0, 100)
    """Taken from the reward for each play held back with over 12 cards, or after turn 200."""
    stall_share: float = within(1.0, 0, 1)
    """The share of the run, at its end, in which stalling costs."""


@dataclass(frozen=True)
class _Update:
    """The algorithm. A long run of moves has other defaults, which it prints at its start."""

    num_envs: int = within(1024, 1, 65_536)
    """Games played at once."""
    rollout: int = within(8192, 2, 2**21)
    """Learner decisions between updates."""
    minibatch: int = within(2048, 2, 2**21)
    """Decisions in each gradient step."""
    epochs: int = within(1, 1, 100)
    """Passes over each rollout."""
    unroll: int = within(32, 1, 4096)
    """For a recurrent network, the most decisions that a gradient flows back through."""
    gamma: float = within(1.0, 0, 1)
    """The discount from one of a seat's decisions to its next."""
    gae_lambda: float = within(0.0, 0, 1)
    """How far advantages look ahead: 0 for one-step TD errors, 1 for whole episodes."""
    clip_range: float = within(0.2, 0.001, 100)
    """How far an action's probability ratio may leave 1 before it stops counting."""
    value_weight: float = within(1.0, 0, 1000)
    """The weight of the critic's loss."""
    learning_rate: float = within(2e-3, 0, 1)
    """Adam's rate at the start."""
    final_learning_rate: float = within(0.0, 0, 1)
    """Its rate at the end; it changes linearly."""
    entropy: float = within(0.1, 0, 10)
    """The entropy bonus at the start."""
    final_entropy: float = within(0.03, 0, 10)
    """The bonus at the end; it changes linearly."""
    race_entropy: float = within(0.05, 0, 10)
    """With --learn-race, a constant bonus for picking spoons, where a habit can be exploited."""
    temperature: float = within(0.1, 0.001, 100)
    """Sharpens the saved policy, outside the race; training explores at 1."""


@dataclass(frozen=True)
class _Machine:
    """What it runs on."""

    device: str = "auto"
    """auto (CUDA where there is a GPU for it), cpu, cuda, cuda:1 or mps."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """CPU threads; by default every core, up to 8. With two or more, updates run beside play."""
    save_seconds: float = within(60.0, 0, 10**6)
    """Time between saves."""


@dataclass(frozen=True)
class _Size:
    """Short for the network's options of the same names. The defaults shown are those of moves."""

    width: int = within(96, 1, 2048)
    """Units in each layer of the trunk."""
    depth: int = within(2, 1, 8)
    """Layers in the trunk."""
    head_width: int = within(64, 2, 2048)
    """Units in the heads that score moves and positions."""


@dataclass(frozen=True)
class _Variants:
    """None of these has shown a gain. The first three are options of the network moves."""

    player_weights: Literal["shared", "separate"] = "shared"
    """Whether one encoder serves all the players."""
    critic: Literal["hidden", "public"] = "public"
    """Whether the critic sees the hidden hands. The actor never does."""
    belief_weight: float = within(0.0, 0, 100)
    """The weight of predicting the neighbours' hands as a side task."""
    win_chance: Literal["fitted", "rough"] = "fitted"
    """The estimate of the chance to win, in the shaped reward."""


NETWORK_OPTIONS = ("width", "depth", "head_width", "player_weights", "critic", "belief_weight")
"""These go to the network if they are given, and the learner never reads them."""


@dataclass(frozen=True)
class Settings(_Variants, _Size, _Machine, _Update, _Signal, _Game, _Run):
    """Train a network with masked PPO, then evaluate it against the baselines."""

    GROUPS: ClassVar[dict[str, type]] = {
        "run": _Run,
        "game": _Game,
        "learning": _Signal,
        "ppo": _Update,
        "machine": _Machine,
        "size": _Size,
        "experimental": _Variants,
    }
