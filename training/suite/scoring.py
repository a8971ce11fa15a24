"""An agent's score on a task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from spoons_env.tasks import TASKS, Task
from training._cli.checks import MAX_MATCHES, checked
from training._cli.messages import nearest, quoted, warn, without_notices
from training._cli.progress import Progress, part_of, unseen
from training.agents.names import origin_of, warn_if_unfinished
from training.evaluation import intervals
from training.evaluation.results import Agent, evaluate_each, named


@dataclass(frozen=True)
class Score:
    """One agent on one task."""

    agent: str
    """The agent's name."""
    task: str
    """The task's name."""
    env_id: str
    """The task's id, with its version."""
    score: float
    """The share of matches won, or in `race` the share of races not lost."""
    score_ci: tuple[float, float]
    """A 95% interval for the luck of the deals."""
    matches: int
    """The matches played, over all table sizes."""
    official: bool
    """Whether it compares with others: all deals were played, within the budget and the rules."""
    met_strangers: bool
    """Whether the task holds the `strangers` out, and the agent was trained with some of them."""
    steps: int | None
    """If the agent is a checkpoint, the steps that it was trained for."""
    finished: bool | None
    """Whether its run had finished, where that is known."""
    within_budget: bool | None
    """Whether it was trained from nothing in the task's budget, where that is known."""
    by_players: dict[str, float] = field(hash=False)
    """The score at each table size."""
    by_set: np.ndarray = field(repr=False, compare=False)
    """The score in each set of deals. Two agents meet the same deals, so theirs are paired."""
    unanswered: int = 0
    """How many random moves were made for a `TextAgent` whose replies could not be read."""

    def as_dict(self) -> dict[str, Any]:
        """The fields that JSON output has: all but `by_set`."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


def task_named(name: object) -> Task:
    if not isinstance(name, str) or name not in TASKS:
        raise ValueError(
            f"{quoted(name)} is not a task.{nearest(name, TASKS)} They are {', '.join(TASKS)}."
        )
    return TASKS[name]


def cost(name: str) -> float:
    """About how long a task takes to score, beside the others."""
    task = TASKS[name]
    rounds = 1 if task.rules.get("max_rounds") == 1 else 10
    return task.sets * sum(task.players) * rounds


def score(
    agent: Agent,
    task: str | Task,
    *,
    sets: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
) -> Score:
    """Score a policy, or anything that `training.load` takes, on a task or the task of that name.

    `sets` plays only so many sets of deals, for a quick look that is not official.
    """
    return score_showing(unseen, agent, task, sets, threads, ray)


def score_showing(
    progress: Progress,
    agent: Agent,
    task: str | Task,
    sets: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
) -> Score:
    task = next((name for name in TASKS if TASKS[name] is task), task)
    chosen = task_named(task)
    sets = min(checked("sets", sets, int | None, (1, MAX_MATCHES)) or chosen.sets, chosen.sets)
    name, policy = named(agent, ())
    origin, by_size, matches = origin_of(policy), {}, 0
    unanswered = 0
    warn_if_unfinished(name, origin)
    if void := chosen.scored_against == "strangers" and bool(origin and origin.met_strangers):
        warn(f"{name} was trained with strangers, so its score on {task} is not official.")
    for size in chosen.players:
        with without_notices():  # a task is meant to ask for what an agent may not have learned
            (result,) = evaluate_each(
                [policy],
                [chosen.scored_against],
                [size],
                matches=sets * size,
                seed=chosen.seed,
                threads=threads,
                ray=ray,
                progress=part_of(progress, size / sum(chosen.players)),
                **chosen.rules,
            )
        by_size[str(size)] = (
            1 - result._races_lost_by_set if result.rules["race_only"] else result.by_set
        )
        matches += result.matches
        unanswered += result.unanswered
    within_budget = origin.is_within(chosen.steps) if origin else None
    by_set = np.mean(list(by_size.values()), axis=0)
    return Score(
        name,
        str(task),
        chosen.env_id,
        float(by_set.mean()),
        intervals.rate_interval(by_set),
        matches,
        sets == chosen.sets and not (void or unanswered) and within_budget is not False,
        void,
        origin.steps if origin else None,
        origin.finished if origin else None,
        within_budget,
        {size: float(each.mean()) for size, each in by_size.items()},
        by_set,
        unanswered,
    )


def across_seeds(method: str, runs: Sequence[Score]) -> dict[str, Any]:
    """A row like a `Score`'s, for the runs of one method on one task."""
    by_run, budgets = np.stack([run.by_set for run in runs]), {run.within_budget for run in runs}
    return {
        "agent": method,
        "task": runs[0].task,
        "env_id": runs[0].env_id,
        "score": float(by_run.mean()),
        "score_ci": intervals.seeds_interval(by_run),
        "matches": runs[0].matches,
        "official": all(run.official for run in runs),
        "met_strangers": any(run.met_strangers for run in runs),
        "finished": False not in {run.finished for run in runs},
        "within_budget": False if False in budgets else None if None in budgets else True,
        "runs": [run.score for run in runs],
    }
