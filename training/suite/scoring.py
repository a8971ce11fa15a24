"""An agent's score on a task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from spoons_env.tasks import TASKS, Task
from training._common.checks import MAX_MATCHES, checked
from training._common.messages import nearest, quoted, warn, without_notices
from training._common.progress import Progress, part_of, unseen
from training.agents.fit import warn_if_unfinished
from training.evaluation import intervals
from training.evaluation.entrants import Agent, entrant
from training.evaluation.results import evaluate_each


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
    """Whether all the steps behind it fit the task's budget; None if unknown, or for a rule bot."""
    by_players: dict[str, float] = field(hash=False)
    """The score at each table size."""
    by_set: np.ndarray = field(repr=False, compare=False)
    """The score in each set of deals. Two agents meet the same deals, so theirs are paired."""
    unanswered: int = 0
    """How many random moves were made for a `TextAgent` whose replies could not be read."""
    budget_known: bool = True
    """False if it, or a part of it, was trained elsewhere, and so may be over the budget."""
    uses: list[str] | None = field(default=None, hash=False)
    """What helped to train it: `teacher`, `features`, `shaping`, `self-play` or `unknown`."""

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
    entered = entrant(agent)
    origin = entered.origin
    warn_if_unfinished(entered.policy)
    is_void = chosen.scored_against == "strangers" and origin.met_strangers
    if is_void:
        warn(f"{entered.name} was trained with strangers, so its score on {task} is not official.")
    by_size, matches, unanswered = {}, 0, 0
    for size in chosen.players:
        with without_notices():  # a task is meant to ask for what an agent may not have learned
            (result,) = evaluate_each(
                [entered],
                [chosen.scored_against],
                [size],
                matches=sets * size,
                seed=chosen.seed,
                threads=threads,
                ray=ray,
                progress=part_of(progress, size / sum(chosen.players)),
                **chosen.rules,
            )
        is_race = result.rules["race_only"]
        by_size[str(size)] = 1 - result._races_lost_by_set if is_race else result.by_set
        matches += result.matches
        unanswered += result.unanswered
    by_set = np.mean(list(by_size.values()), axis=0)
    within_budget = origin.is_within(chosen.steps)
    is_flawed = sets < chosen.sets or is_void or unanswered or within_budget is False
    return Score(
        agent=entered.name,
        task=str(task),
        env_id=chosen.env_id,
        score=float(by_set.mean()),
        score_ci=intervals.rate_interval(by_set),
        matches=matches,
        official=not is_flawed,
        met_strangers=is_void,
        steps=origin.steps,
        finished=origin.finished,
        within_budget=within_budget,
        by_players={size: float(each.mean()) for size, each in by_size.items()},
        by_set=by_set,
        unanswered=unanswered,
        budget_known=origin.is_known or within_budget is False,
        uses=origin.uses(chosen.reward),
    )


def across_seeds(method: str, runs: Sequence[Score]) -> dict[str, Any]:
    """A row like a `Score`'s, for the runs of one method on one task."""
    by_run = np.stack([run.by_set for run in runs])
    budgets = {run.within_budget for run in runs}
    worst_budget = next(each for each in (False, None, True) if each in budgets)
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
        "within_budget": worst_budget,
        "unanswered": sum(run.unanswered for run in runs),
        "budget_known": all(run.budget_known for run in runs),
        "uses": runs[0].uses,
        "runs": [run.score for run in runs],
    }
