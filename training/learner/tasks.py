"""A task of the benchmark, as the settings of a run."""

from collections.abc import Mapping
from typing import Any

from spoons_env.tasks import TASKS
from training._cli.messages import as_flag, warn
from training._cli.rules import fold_rules
from training.learner.settings import Settings

CURVE_POINTS = 10
# These are the learner's own choices, and so a user may give others.
_ADVICE: dict[str, dict[str, Any]] = {
    "strangers": {"learn_race": True},
    # Few games give each a long stretch of races in a rollout, for a memory to learn from.
    "race": {
        "reward": "points",
        "imitation": 0,
        "num_envs": 256,
        "learning_rate": 8e-3,
        "race_entropy": 0.02,
    },
}


def fixed_by(name: str) -> dict[str, Any]:
    task = TASKS[name]
    game = {"players": task.players, "opponents": (task.opponents,), "etiquette": False}
    manners = {"etiquette_share": 1.0, "slip": None, "attention": None}
    rules = fold_rules({"rules": task.rules})
    return game | manners | rules


def task_settings(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the task sets. A flag that would make it another task is refused."""
    task, fixed = TASKS[name], fixed_by(name)
    for setting, value in fixed.items():
        if given.get(setting, value) != value:
            raise ValueError(
                f"--task {name} fixes {as_flag(setting)}. Leave out one of the two flags."
            )
    steps = given.get("steps") or task.steps
    usual = {"steps": steps, "matches": 0, "keep_steps": max(steps // CURVE_POINTS, 1)}
    return usual | _ADVICE.get(name, {}) | fixed


def warn_if_over_budget(settings: Settings) -> None:
    if settings.task is None:
        return
    budget = TASKS[settings.task].steps
    if settings.minutes or settings.init or (settings.steps or 0) > budget:
        warn(
            f"The budget of {settings.task} is {budget:,} steps from nothing. "
            "The score of a run that has more cannot be compared with others."
        )
