"""Step 2 of a run: validate the merged settings, once, into a frozen `Settings`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from spoons_env import Rules
from spoons_env.tasks import TASKS
from training._common.checks import checked, checked_fields
from training._common.messages import as_flag, warn
from training._common.rules import as_words
from training.agents.config import Config
from training.agents.network_spec import NetworkSpec
from training.agents.origin import SLACK
from training.agents.spec import (
    NO_TEACHER,
    AgentSpec,
    CheckpointSpec,
    ObjectSpec,
    parse_agent,
    parse_opponent,
)
from training.agents.tasks import TaskLabel, label_of
from training.learner.settings import LearnerSettings
from training.runs.merge import NOT_STORED, Layer, Merged, blaming, keeps_its_own
from training.runs.options import CURVE_POINTS, DEFAULT_STEPS, TrainOptions

_MOST = {"players": 64, "opponents": 1000}


@dataclass(frozen=True, kw_only=True)
class Settings(TrainOptions):
    """A run's settings. What the options have as text is here read."""

    task: TaskLabel | None = None  # type: ignore[assignment]
    network: NetworkSpec  # type: ignore[assignment]
    opponents: tuple[AgentSpec, ...]  # type: ignore[assignment]
    teacher: AgentSpec | None = None  # type: ignore[assignment]
    init: CheckpointSpec | None = None  # type: ignore[assignment]
    held_out: tuple[AgentSpec, ...] = ()  # type: ignore[assignment]
    rules: Mapping[str, Any] = field(default_factory=dict)  # type: ignore[assignment]
    typed: frozenset[str] = frozenset()
    """The names of the settings that the user gave, in the file or as flags."""
    resumed: Config | None = None
    """The config of the run that goes on."""
    muon_in_bf16: bool = False
    most_shares: int = 1
    """Among how many threads a minibatch may be split."""

    def table(self, players: int) -> Rules:
        return Rules(players, self.etiquette, **self.rules)

    @property
    def all_rules(self) -> dict[str, Any]:
        """Those that do not depend on the table's size."""
        return {**self.rules, "etiquette": self.etiquette}

    @property
    def largest_table(self) -> Rules:
        return self.table(max(self.players))

    @property
    def picks_spoons(self) -> bool:
        """With `race_only` there is nothing else to learn."""
        return self.learn_race or self.rules.get("race_only", False)

    @property
    def imitates(self) -> bool:
        return bool(self.teacher and self.imitation and (self.imitation_share or self.etiquette))

    @property
    def objects(self) -> list[str]:
        """The settings that hold a policy which no command could name."""
        roles = {"opponents": self.opponents, "held_out": self.held_out, "teacher": [self.teacher]}
        return [
            role
            for role, specs in roles.items()
            if any(isinstance(each, ObjectSpec) and not each.can_be_named for each in specs)
        ]

    @property
    def keeps_every(self) -> int | None:
        if self.keep_steps or not (self.task and self.steps):
            return self.keep_steps
        return max(self.steps // CURVE_POINTS, 1)

    @property
    def steps_to_reach(self) -> int | None:
        """`steps`; or fewer, where the last step of the batch would go well past a budget."""
        if self.steps is None:
            return None
        for budget in sorted(task.steps for task in [*TASKS.values(), self.task] if task):
            if self.steps <= budget and self.steps + self.num_envs > budget * (1 + SLACK):
                return max(budget - self.num_envs, 1)
        return self.steps

    def for_the_learner(self, threads: int = 1) -> LearnerSettings:
        given: dict[str, Any] = vars(self) | {"shares": min(self.most_shares, threads)}
        values = {each.name: given[each.name] for each in fields(LearnerSettings)}
        values["steps"] = self.steps_to_reach
        values["imitation"] = self.imitation if self.teacher else 0.0
        return LearnerSettings(**values)

    def stored(self) -> dict[str, Any]:
        """The settings as a config has them, and as a user could give them again."""
        names = [each.name for each in fields(TrainOptions) if each.name not in NOT_STORED]
        stored = {name: getattr(self, name) for name in names}
        stored["task"] = self.task and self.task.stored()
        stored["rules"] = as_words(self.rules)
        stored["init"] = self.init and self.init.stored_name
        stored["teacher"] = self.teacher and self.teacher.stored_name
        stored["opponents"] = tuple(each.stored_name for each in self.opponents)
        stored["held_out"] = tuple(each.stored_name for each in self.held_out)
        return stored


def _agents(given: Any) -> tuple[AgentSpec, ...]:
    names = given if isinstance(given, list | tuple) else [given]
    return tuple(map(parse_opponent, names))


def _validated(layer: Layer, name: str) -> Any:
    value = layer.values[name]
    with blaming(layer.sources.get(name)):
        if name == "rules":  # which were read so as to merge them
            return value
        if name == "teacher" and isinstance(value, str) and value.lower() == NO_TEACHER:
            return None  # TOML has no other way to say it
        if name == "task":
            return label_of(value) if value else None
        if name in ("teacher", "init"):
            return parse_agent(value) if value else None
        if name in ("opponents", "held_out"):
            value = _agents(value)
        else:
            value = checked_fields(TrainOptions, {name: value})[name]
        if name in _MOST:
            checked(f"The number of {as_flag(name)}", len(value), int, (1, _MOST[name]))
        return value


def _warn_of_idle_flags(settings: Settings) -> None:
    needs = {
        "--etiquette": (settings.etiquette, ["etiquette_share", "slip", "attention"]),
        "--learn-race": (settings.picks_spoons, ["race_entropy"]),
        "a --stall-cost": (settings.stall_cost, ["stall_share"]),
        "--held-out": (settings.held_out, ["held_out_matches"]),
        "a --teacher": (settings.teacher, ["imitation", "imitation_share"]),
        "--imitation and --imitation-share above 0": (settings.imitates, ["teacher"]),
    }
    for need, (is_met, names) in needs.items():
        for name in names:
            if name in settings.typed and getattr(settings, name) and not is_met:
                warn(f"{as_flag(name)} is ignored: it needs {need}.")


def validate(merged: Merged, warns: bool = True) -> Settings:
    layer = Layer({"opponents": TrainOptions.opponents}).under(merged.layer)
    values = {name: _validated(layer, name) for name in layer.values}
    for name in merged.fixed.values:
        if name in merged.typed and values[name] != _validated(merged.fixed, name):
            if merged.resumed:
                raise keeps_its_own(name)
            raise ValueError(
                f"--task {values['task'].name} fixes {as_flag(name)}. Leave out one of them."
            )
    if not (values.get("steps") or values.get("minutes")):
        values["steps"] = DEFAULT_STEPS
    settings = Settings(
        **values, network=merged.network, typed=merged.typed, resumed=merged.resumed
    )
    settings.table(max(settings.players))  # which refuses a deck that is too small
    if not isinstance(settings.init, CheckpointSpec | None):
        raise ValueError(f"--init takes a checkpoint's name or folder, not {settings.init.name!r}.")
    if settings.held_out and not settings.keeps_every:
        raise ValueError("--held-out evaluates the checkpoints that are kept. Add --keep-steps.")
    if warns and not settings.resume:
        _warn_of_idle_flags(settings)
    return settings
