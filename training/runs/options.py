"""What a user may set: the flags of `python -m training.ppo`, and the keywords of `train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from training._common.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, PLAYERS, within
from training._common.flags import Flags
from training.learner.settings import Hyperparameters

DEFAULT_STEPS = 20_000_000
CURVE_POINTS = 10


@dataclass(frozen=True)
class _Run:
    """What to train, for how long, and where."""

    task: str | None = None
    """round, match, tables, strangers, race, or module:name for a Task of your own. It fixes the
    rules, the opponents and the number of steps."""
    network: str = "moves"
    """moves, mlp, gru, reader, or module:Class for your own, with any options as mlp@width=256.
    A network may have other defaults than those shown here."""
    steps: int | None = within(None, 1, 10**13)
    """Learner decisions to train for: 20,000,000 unless --minutes is given."""
    minutes: float | None = within(None, 0.001, 10**6)
    """Train for this long. The schedules follow the clock, so such a run does not repeat."""
    seed: int = within(0, 0, MAX_SEED)
    """Fixes the deals, the opponents' choices and the initial weights."""
    out: Path | None = None
    """A folder for the run; by default a new one under checkpoints/. If it already holds this very
    run, that goes on, so a scheduler may give the same command again."""
    resume: Path | None = None
    """Go on with the run in this folder, under its own settings. It first makes any kept checkpoint
    or held-out result that had failed. A run of format 1 or 2 does not go on exactly."""
    drop_callback: bool = False
    """Resume a run that had a callback without one."""
    init: str | None = None
    """Start from this checkpoint's network and weights, and by default play as it does."""
    config: Path | None = None
    """A TOML file of these settings. Flags override it."""
    matches: int = within(4000, 0, MAX_MATCHES)
    """Matches against each baseline after training; 0 for none."""
    keep_steps: int | None = within(None, 1, 10**13)
    """Keep a checkpoint after every so many steps, in a folder of its own inside the run's.
    A task keeps ten by default."""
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
    """Bots, checkpoints, your own policies or self, each at an equal share of the tables.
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
    teacher: str | None = None
    """An agent to imitate at first. With none, it learns from rewards alone."""
    imitation: float = within(1.0, 0, 100)
    """With a teacher, the weight of imitation at the start."""
    imitation_share: float = within(0.5, 0, 1)
    """The share of the run over which that weight falls to 0. Calls are imitated throughout."""
    learn_race: bool = False
    """Learn to pick spoons, which pays only against a habit. Otherwise pick at random."""
    stall_cost: float = within(0.2, 0, 100)
    """Taken from the reward for each play held back with over 12 cards, or after turn 200."""
    stall_share: float = within(1.0, 0, 1)
    """The share of the run, at its end, in which stalling costs."""


@dataclass(frozen=True)
class _Machine:
    """What it runs on."""

    device: str = "auto"
    """auto (CUDA where there is a GPU for it), cpu, cuda, cuda:1 or mps."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """CPU threads; by default every core that the job was given, up to 8. The algorithm is the same
    at any count, though not its rounding."""
    plain: bool = False
    """On a CPU, never split a minibatch among threads or round to bfloat16. By default a run does
    each where it is faster and its network is seen to allow it."""
    bf16: bool = False
    """Run the network in bfloat16 even where it would not be by default, as on a GPU."""
    compile: bool = False
    """Run the network through torch.compile, which a GPU may do faster."""
    save_seconds: float = within(60.0, 0, 10**6)
    """Time between saves."""


@dataclass(frozen=True)
class TrainOptions(_Machine, Hyperparameters, _Signal, _Game, _Run, Flags):
    """Train a network with masked PPO, then evaluate it against the baselines."""

    IS_FOR_A_RUN: ClassVar[bool] = True
    GROUPS: ClassVar[dict[str, type]] = {
        "run": _Run,
        "game": _Game,
        "learning": _Signal,
        "ppo": Hyperparameters,
        "machine": _Machine,
    }
