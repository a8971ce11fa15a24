"""`TaskSpec`: a task that a user has named or given, whether it is ours or their own."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

from spoons_env import Rules
from spoons_env.bots import Bot, policy_name
from spoons_env.messages import brief, suggestion
from spoons_env.tasks import TASKS, Task
from training._common.checks import by_name, checked
from training.agents import fit, importing
from training.agents.origin import MAX_STEPS
from training.agents.spec import AgentSpec, ObjectSpec, SelfSpec, parse_agent, parse_opponent

_OUR_NAMES = {*TASKS, *(task.env_id for task in TASKS.values())}


def _apart_from_ours(env_id: str) -> str:
    return f"custom {env_id}" if env_id in _OUR_NAMES or ":" in env_id else env_id


@dataclass(frozen=True)
class TaskLabel:
    """All that a run keeps of its task. The game itself is among the run's own settings."""

    name: str
    steps: int

    @property
    def has_a_path(self) -> bool:
        """Whether a command can take its name."""
        return self.name in TASKS or bool(re.fullmatch(importing.PATH, self.name))

    def stored(self) -> str | dict[str, Any]:
        return self.name if self.name in TASKS else {"name": self.name, "steps": self.steps}


@dataclass(frozen=True, eq=False)
class TaskSpec(TaskLabel):
    task: Task = field(repr=False)

    @property
    def env_id(self) -> str:
        return self.task.env_id if self.name in TASKS else _apart_from_ours(self.task.env_id)

    @property
    def tables(self) -> list[Rules]:
        return [Rules(size, **self.task.rules) for size in self.task.players]

    def opponents(self) -> AgentSpec:
        """Named through the task's own name where they have no other."""
        spec = parse_opponent(self.task.opponents)
        if isinstance(spec, ObjectSpec) and not spec.can_be_named and self.has_a_path:
            return parse_agent(f"{self.name}.opponents")
        return spec

    def held_out(self) -> frozenset[str]:
        """The traits that an agent must not have met."""
        scored, trained = parse_agent(self.task.scored_against), parse_opponent(self.task.opponents)
        if scored == trained and not isinstance(scored, ObjectSpec):  # which compare by name
            return frozenset()
        tested, met = scored.load(), [] if isinstance(trained, SelfSpec) else [trained.load()]
        _check_names_differ(fit.members([tested]), fit.members(met))
        return fit.origin_of(tested).traits.difference(*(fit.origin_of(each).shows for each in met))


def _check_names_differ(tested: list[Any], met: list[Any]) -> None:
    """A run knows the users' own policies that it met only by their names."""
    for one, other in itertools.product(*map(_known_by_name, (tested, met))):
        if one is not other and policy_name(one) == policy_name(other):
            raise ValueError(
                f"The task's opponents and scored_against have two policies named "
                f"{policy_name(one)}, so neither can be held out. Give each its own .name, or "
                "use one object in both."
            )


def _known_by_name(policies: list[Any]) -> list[Any]:
    return [each for each in policies if not (isinstance(each, Bot) or hasattr(each, "origin"))]


def parse_task(given: object) -> TaskSpec:
    """One of our names, module:name, or a `Task`."""
    if isinstance(given, TaskSpec):
        return given
    is_a_path = isinstance(given, str) and re.fullmatch(importing.PATH, given)
    task = importing.find(str(given)) if is_a_path else given
    for name, ours in TASKS.items():
        if isinstance(task, str | Task) and task in (name, ours):
            return TaskSpec(name, ours.steps, ours)
    if not isinstance(task, Task):
        raise ValueError(
            f"{brief(given)} is not a task.{suggestion(given, TASKS)} Name one of "
            f"{', '.join(TASKS)}, or module:name for a spoons_env.tasks.Task of your own."
        )
    return TaskSpec(str(given) if is_a_path else _apart_from_ours(task.env_id), task.steps, task)


def label_of(given: object) -> TaskLabel:
    """Also read what `TaskLabel.stored` wrote, which imports nothing."""
    if not isinstance(given, dict):
        spec = parse_task(given)
        return TaskLabel(spec.name, spec.steps)
    stored = by_name("task", given)
    steps = checked("The task's steps", stored.get("steps"), int, (1, MAX_STEPS))
    return TaskLabel(checked("The task's name", stored.get("name"), str), steps)
