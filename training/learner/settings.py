"""The settings of a run: the flags of `python -m training.ppo`, and the keywords of `train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from training._cli.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, PLAYERS, within

if TYPE_CHECKING:
    from spoons_env import Rules

DEFAULT_STEPS = 20_000_000
CURVE_POINTS = 10
SELF = "self"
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
    """Learner decisions to train for: 20,000,000 unless --minutes is given."""
    minutes: float | None = within(None, 0.001, 10**6)
    """Train for this long. The schedules follow the clock, so such a run does not repeat."""
    seed: int = within(0, 0, MAX_SEED)
    """Fixes the deals, the opponents' choices and the initial weights."""
    out: Path | None = None
    """A new folder for the run; by default one under checkpoints/."""
    resume: Path | None = None
    """Go on with the run in this folder, under its own settings."""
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
class _Update:
    """The algorithm. A run prints the values that it uses, which may be its network's."""

    num_envs: int = within(1024, 1, 65_536)
    """Games played at once."""
    rollout: int = within(16_384, 2, 2**21)
    """Learner decisions between updates."""
    minibatch: int = within(2048, 2, 2**21)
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
    learning_rate: float = within(4e-3, 0, 1)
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


@dataclass(frozen=True)
class _Machine:
    """What it runs on."""

    device: str = "auto"
    """auto (CUDA where there is a GPU for it), cpu, cuda, cuda:1 or mps."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """CPU threads; by default every core, up to 8. The algorithm is the same at any count."""
    bf16: bool = False
    """Run the network in bfloat16, which a GPU may do faster."""
    compile: bool = False
    """Run the network through torch.compile, which a GPU may do faster."""
    save_seconds: float = within(60.0, 0, 10**6)
    """Time between saves."""


@dataclass(frozen=True)
class Settings(_Machine, _Update, _Signal, _Game, _Run):
    """Train a network with masked PPO, then evaluate it against the baselines."""

    GROUPS: ClassVar[dict[str, type]] = {
        "run": _Run,
        "game": _Game,
        "learning": _Signal,
        "ppo": _Update,
        "machine": _Machine,
    }

    @property
    def picks_spoons(self) -> bool:
        """With `race_only` there is nothing else to learn."""
        return self.learn_race or "race_only=True" in self.rules

    @property
    def largest_table(self) -> "Rules":
        from spoons_env import Rules
        from training._cli.rules import rule_options

        return Rules(max(self.players), self.etiquette, **rule_options(self.rules))

    @property
    def imitates(self) -> bool:
        return bool(self.teacher and self.imitation and (self.imitation_share or self.etiquette))

    @property
    def keeps_every(self) -> int | None:
        if self.keep_steps or not (self.task and self.steps):
            return self.keep_steps
        return max(self.steps // CURVE_POINTS, 1)
