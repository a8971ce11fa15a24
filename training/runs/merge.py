"""Step 1 of a run: merge the sources of its settings.

Later sources win: our defaults, the network's, the start's, the task's, the file's, and the flags.
Only the settings that name another source are read here. The others are validated in step 2.
"""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spoons_env import Rules, bots
from spoons_env.messages import brief
from spoons_env.tasks import TASKS, Task
from training._common.checks import by_name, checked
from training._common.files import check_input
from training._common.messages import as_flag, warn
from training._common.rules import fold_rules
from training.agents import checkpoints, fit
from training.agents.config import CONFIG, WEIGHTS, Config, read_config
from training.agents.network_spec import NetworkSpec
from training.agents.spec import NO_TEACHER, AgentSpec, CheckpointSpec, SelfSpec, parse_agent
from training.agents.tasks import TaskSpec, parse_task
from training.runs.options import TrainOptions

NOT_STORED = ("out", "resume", "config", "network", "drop_callback", "typed")
FREE_ON_RESUME = {"steps", "minutes", "matches", "resume", "drop_callback"}
FREE_ON_RESUME |= vars(TrainOptions.GROUPS["machine"]()).keys()
_LENGTHS = {"steps": None, "minutes": None}
_FOR_A_SPARSE_REWARD = {"gae_lambda": 0.95}
# These are the learner's own choices, and so a user may give others.
_FOR_RACES_ALONE = {
    "reward": "points",
    "learn_race": True,
    "teacher": None,
    # Few games give each a long stretch of races in a rollout, for a memory to learn from.
    "num_envs": 256,
    "rollout": 8192,
    "minibatch": 2048,
    "learning_rate": 8e-3,
    "race_entropy": 0.02,
}


@dataclass(frozen=True)
class Layer:
    """Some settings, as they were given."""

    values: Mapping[str, Any]
    sources: Mapping[str, str] = field(default_factory=dict)
    """Where a setting was written, for a message about it. A flag has no entry."""

    def under(self, upper: "Layer") -> "Layer":
        """A length replaces the other kind of length too, and rules are merged one by one."""
        values = dict(self.values)
        if upper.values.keys() & _LENGTHS.keys():
            values |= _LENGTHS
        values |= upper.values
        if "rules" in self.values and "rules" in upper.values:
            values["rules"] = self.values["rules"] | upper.values["rules"]
        kept = {name: source for name, source in self.sources.items() if name not in upper.values}
        return Layer(values, kept | dict(upper.sources))

    def without(self, *names: str) -> "Layer":
        return Layer({k: v for k, v in self.values.items() if k not in names}, self.sources)

    def read(self, name: str, kind: Any) -> Any:
        with blaming(self.sources.get(name)):
            return checked(as_flag(name), self.values.get(name), kind)


@dataclass(frozen=True)
class Merged:
    layer: Layer
    network: NetworkSpec
    typed: frozenset[str]
    """The names of the settings that the user gave, in the file or as flags."""
    fixed: Layer
    """The task's or the resumed run's own values for some of those, which must not differ."""
    resumed: Config | None = None


@contextmanager
def blaming(source: str | None) -> Iterator[None]:
    """Begin the message of a refusal with the place of the setting."""
    try:
        yield
    except ValueError as error:
        if source is None:
            raise
        raise ValueError(f"In {source}: {error}") from None


def _layer(given: object, source: str | None = None, refused: tuple[str, ...] = ()) -> Layer:
    """Put the settings under their own names, with the rules as a dict."""
    with blaming(source):
        values = by_name("The settings", given)
        if "against" in values:
            if "opponents" in values:
                raise ValueError("against and opponents mean the same. Give one of them.")
            values["opponents"] = values.pop("against")
        for name in refused:
            if name in values:
                raise ValueError(f"{name} cannot be set here. Give it as {as_flag(name)}.")
        if "rules" in values:
            values = fold_rules(values)
    return Layer(values, dict.fromkeys(values, source) if source else {})


def _from_toml(path: Path) -> Layer:
    try:
        table = tomllib.loads(check_input(path).read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f'{path} is not valid TOML: {error}. Write lines such as network = "mlp".'
        ) from None
    # The headings of --help may head their settings here too.
    groups = [name for name in TrainOptions.GROUPS if isinstance(table.get(name), dict)]
    for group in groups:
        for name, value in table.pop(group).items():
            if table.setdefault(name, value) != value:
                raise ValueError(f"{path} gives {brief(name)} twice. Keep one.")
    return _layer(table, str(path), refused=("config",))


def read_typed(given: Mapping[str, Any]) -> Layer:
    """What the user gave: the flags, over any file that they name. No run's folder is read."""
    flags = _layer(given)
    path = flags.read("config", Path | None)
    in_file = _from_toml(path) if path else Layer({})
    if flags.values.get("resume"):
        in_file = in_file.without("out")
    return in_file.under(flags).without("config")


def _usual_for(spec: TaskSpec, opponents: AgentSpec) -> Layer:
    """The task's length, and the learner's own choices for such a game."""
    usual: dict[str, Any] = {"task": spec, "steps": spec.steps, "matches": 0}
    if spec.task.rules.get("race_only"):
        return Layer(usual | _FOR_RACES_ALONE)
    members = [] if isinstance(opponents, SelfSpec) else fit.members([opponents.load()])
    if any(not isinstance(each, bots.Bot) or each.habits - {"random"} for each in members):
        usual["learn_race"] = True  # they may have habits
    return Layer(usual)


def _fixed_by(task: Task, opponents: AgentSpec) -> Layer:
    """The settings that make the task's game."""
    game = {"players": task.players, "opponents": opponents, "rules": task.rules}
    manners = {"etiquette_share": 1.0, "slip": None, "attention": None}
    return Layer({"etiquette": False}).under(_layer(game | manners))


def _keeping_held_out(spec: TaskSpec, defaults: Layer, typed: Layer) -> Layer:
    """Drop a default teacher that the task holds out, and warn of one that the user has named."""
    held_out = spec.held_out()

    def is_held_out(layer: Layer, role: str) -> bool:
        agent = layer.values.get(role)
        if not agent or str(agent).lower() == NO_TEACHER:
            return False
        return bool(parse_agent(agent).origin().shows & held_out)

    for role in ("teacher", "init"):
        if spec.name not in TASKS and is_held_out(typed, role):  # the cast warns of strangers
            warn(f"{spec.name} holds out what {as_flag(role)} shows, so the score will be void.")
    return defaults.without("teacher") if is_held_out(defaults, "teacher") else defaults


def _of_start(start: CheckpointSpec, named: NetworkSpec | None) -> tuple[NetworkSpec, Layer]:
    """The checkpoint's network, and the settings under which it plays as it did."""
    config, path = start.config(), start.folder / WEIGHTS
    spec = checkpoints.network_spec_of(config, start.folder)
    if named and not spec.is_of_class(named):
        raise ValueError(
            f"{start.name} is a {spec.name} network, not {named.name}. Drop --network."
        )
    weights = checkpoints.read_tensors(path)
    policy = checkpoints.policy_of(checkpoints.checked_network(spec, weights, path), config, "")
    for name, value in (named.options if named else {}).items():
        changed = spec.with_options({name: value})
        if not changed.with_weights(weights):
            kept = spec.options.get(name, "its default")
            raise ValueError(
                f"The weights of {start.name} need {name}={kept}, not {name}={value}. "
                "Leave out that option, or --init."
            )
        spec = changed
    own_rules = {name: value for name, value in config.rules.items() if name != "num_players"}
    house_rules = Rules(num_players=3, **own_rules).house_rules  # any deck will do for three
    return spec, Layer(
        {
            "temperature": start.temperature or config.temperature,
            "learn_race": not policy.random_spoons,
            "imitation_share": 0,
            "rules": {name: own_rules[name] for name in house_rules},
        }
    )


def _new_run(typed: Layer, named: NetworkSpec | None) -> Merged:
    if typed.values.get("init"):
        start = parse_agent(typed.values["init"])
        if not isinstance(start, CheckpointSpec):
            raise ValueError(
                f"--init takes a checkpoint's name or folder, not {brief(start.name)}."
            )
        network, of_start = _of_start(start, named)
        typed = typed.under(Layer({"init": start}))
    else:
        network = (named or NetworkSpec.of(TrainOptions.network)).completed()
        of_start = Layer({})
    of_network = _layer(network.kind.defaults, f"the defaults of {network.name}", NOT_STORED)
    merged, fixed = of_network.under(of_start), Layer({})
    if task := of_network.under(typed).values.get("task"):
        with blaming(of_network.under(typed).sources.get("task")):
            spec = parse_task(task)
        opponents = spec.opponents()
        fixed = _fixed_by(spec.task, opponents)
        merged = merged.without("rules").under(_usual_for(spec, opponents)).under(fixed)
        merged = _keeping_held_out(spec, merged, typed)
        games = merged.read("num_envs", int | None) or TrainOptions.num_envs
        # A tiny budget must still have room for a few steps of the batch.
        merged = merged.under(Layer({"num_envs": min(games, max(spec.steps // 8, 1))}))
    if merged.under(typed).values.get("reward") == "win":
        # A network's own values stand only if they were chosen for this reward.
        sparse = Layer(_FOR_A_SPARSE_REWARD)
        is_for_it = of_network.values.get("reward") == "win"
        merged = sparse.under(merged) if is_for_it else merged.under(sparse)
    return Merged(merged.under(typed), network, frozenset(typed.values), fixed)


def _resumed_run(typed: Layer, named: NetworkSpec | None, folder: Path) -> Merged:
    config = read_config(folder)
    network = checkpoints.network_spec_of(config, folder)
    if named and not (
        network.is_of_class(named) and named.options.items() <= network.options.items()
    ):
        raise keeps_its_own("network")
    if isinstance(task := typed.values.get("task"), Task):  # which may hold objects to seat again
        typed = Layer({"opponents": task.opponents}).under(typed)
    saved = _layer(config.training, str(folder / CONFIG), NOT_STORED)
    if isinstance(task := saved.values.get("task"), str) and task not in TASKS:
        raise ValueError(f"In {folder / CONFIG}: {brief(task)} is not a task.")  # so import nothing
    own = Layer(vars(TrainOptions(out=folder)) | {"rules": {}}).under(saved)
    fixed = own.without(*FREE_ON_RESUME)
    return Merged(saved.under(typed), network, frozenset(typed.values), fixed, config)


def keeps_its_own(setting: str) -> ValueError:
    return ValueError(
        f"A resumed run keeps its own {as_flag(setting)}. Leave the flag out, "
        "or start a new run from its weights with --init."
    )


def merge(typed: Layer) -> Merged:
    """A folder to resume must be locked by now."""
    named = NetworkSpec.of(typed.values["network"]) if "network" in typed.values else None
    typed = typed.without("network")
    folder = typed.read("resume", Path | None)
    return _resumed_run(typed, named, folder) if folder else _new_run(typed, named)
