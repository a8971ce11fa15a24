"""An agent's score on a task."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from spoons_env import Rules, __version__
from spoons_env.messages import brief, suggestion
from spoons_env.tasks import TASKS, Task
from training._common.checks import MAX_MATCHES, checked
from training._common.messages import warn, without_notices
from training._common.progress import Bar, Progress, part_of
from training.agents.fit import warn_if_unfinished
from training.evaluation import intervals
from training.evaluation.entrants import Agent, entrant
from training.evaluation.graded import check_gradable, estimate
from training.evaluation.results import Result, evaluate_each, graded_by_set
from training.suite import breakdown
from training.suite.breakdown import Part

_GRADING_COST = 100  # of a round, beside playing it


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
    graded: float | None = None
    """With `graded=True`, an estimate of `score` from what its moves gained. It is not official."""
    graded_ci: tuple[float, float] | None = None
    """A 95% interval for that estimate, widened by the bias that grading may have."""
    by_round: list[Part] = field(default_factory=list, repr=False, hash=False)
    """In order of play, the share of each round won, or in `race` of each race not lost."""
    by_opponent: dict[str, Part] = field(default_factory=dict, repr=False, hash=False)
    """By each opponent's name, the score in the matches in which it had a seat."""
    prompt_version: str | None = None
    """For a `TextAgent`, its prompt's wording and options. Compare only scores that share them."""

    spoons_version: str = __version__
    """The release that scored it."""

    def as_dict(self) -> dict[str, Any]:
        """The fields that JSON output has: all but `by_set`."""
        return {name: value for name, value in asdict(self).items() if name != "by_set"}


def task_named(name: object) -> Task:
    if not isinstance(name, str) or name not in TASKS:
        raise ValueError(
            f"{brief(name)} is not a task.{suggestion(name, TASKS)} They are {', '.join(TASKS)}."
        )
    return TASKS[name]


def check_task_gradable(name: str) -> None:
    task = TASKS[name]
    try:
        check_gradable([entrant(task.scored_against)], Rules(**task.rules))
    except ValueError:
        raise ValueError(
            f"The task {name} cannot be graded, as grading values moves with cards against "
            f"expert, and it is played against the {task.scored_against}. Use its counted score."
        ) from None


def cost(name: str, sets: int | None = None, graded: bool = False) -> float:
    """About how long a task takes to score, beside the others."""
    task = TASKS[name]
    rounds = 1 if task.rules.get("max_rounds") == 1 else 10
    matches = min(sets or task.sets, task.sets) * sum(task.players)
    return matches * rounds * (_GRADING_COST if graded else 1)


def score(
    agent: Agent,
    task: str | Task,
    *,
    sets: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    graded: bool = False,
) -> Score:
    """Score a policy, or anything that `training.load` takes, on a task or the task of that name.

    `sets` plays only so many sets of deals, for a quick look that is not official. `graded` also
    grades the agent's moves in those matches, in a task that is played against `expert`.
    """
    with Bar("Grading", shown=bool(graded)) as bar:
        return score_showing(bar.advance, agent, task, sets, threads, ray, graded)


def score_showing(
    progress: Progress,
    agent: Agent,
    task: str | Task,
    sets: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    graded: bool = False,
) -> Score:
    task = next((name for name in TASKS if TASKS[name] is task), task)
    chosen = task_named(task)
    sets = min(checked("sets", sets, int | None, (1, MAX_MATCHES)) or chosen.sets, chosen.sets)
    if checked("graded", graded, bool):
        check_task_gradable(str(task))
    entered = entrant(agent)
    origin = entered.origin
    warn_if_unfinished(entered.policy)
    is_void = chosen.scored_against == "strangers" and origin.met_strangers
    if is_void:
        warn(f"{entered.name} was trained with strangers, so its score on {task} is not official.")
    results: list[Result] = []
    for size in chosen.players:
        with without_notices():  # a task is meant to ask for what an agent may not have learned
            results += evaluate_each(
                [entered],
                [chosen.scored_against],
                [size],
                matches=sets * size,
                seed=chosen.seed,
                threads=threads,
                ray=ray,
                graded=graded,
                detailed=True,
                progress=part_of(progress, size / sum(chosen.players)),
                **chosen.rules,
            )
    rules, outcomes = Rules(**chosen.rules), [result._outcome for result in results]
    by_size = [1 - each._races_lost_by_set if rules.race_only else each.by_set for each in results]
    by_set = np.mean(by_size, axis=0)
    estimated = None
    if graded:
        grades = np.mean([graded_by_set(each) for each in outcomes], axis=0)
        estimated = estimate(by_set, grades, min(chosen.players) * len(chosen.players))
    unanswered = sum(result.unanswered for result in results)
    within_budget = origin.is_within(chosen.steps)
    is_flawed = sets < chosen.sets or is_void or unanswered or within_budget is False
    return Score(
        agent=entered.name,
        task=str(task),
        env_id=chosen.env_id,
        score=float(by_set.mean()),
        score_ci=intervals.rate_interval(by_set),
        matches=sum(result.matches for result in results),
        official=not is_flawed,
        met_strangers=is_void,
        steps=origin.steps,
        finished=origin.finished,
        within_budget=within_budget,
        by_players={str(n): float(s.mean()) for n, s in zip(chosen.players, by_size, strict=True)},
        by_set=by_set,
        unanswered=unanswered,
        budget_known=origin.is_known or within_budget is False,
        uses=origin.uses(chosen.reward),
        graded=estimated.rate if estimated else None,
        graded_ci=estimated.interval(rules) if estimated else None,
        by_round=breakdown.by_round(outcomes, rules.race_only),
        by_opponent=breakdown.by_opponent(outcomes, rules.race_only),
        prompt_version=results[0].prompt_version,
    )


def across_seeds(method: str, runs: Sequence[Score]) -> dict[str, Any]:
    """A row like a `Score`'s, for the runs of one method on one task."""
    by_run = np.stack([run.by_set for run in runs])
    budgets = {run.within_budget for run in runs}
    worst_budget = next(each for each in (False, None, True) if each in budgets)
    rounds = zip(*(run.by_round for run in runs), strict=False)  # those that every run reached
    opponents = {name: [run.by_opponent[name] for run in runs] for name in runs[0].by_opponent}
    row = {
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
        "spoons_version": runs[0].spoons_version,
        "runs": [run.score for run in runs],
        "by_round": [asdict(breakdown.across_runs(parts)) for parts in rounds],
        "by_opponent": {k: asdict(breakdown.across_runs(parts)) for k, parts in opponents.items()},
    }
    grades = [
        Part(run.graded, run.graded_ci, run.matches)
        for run in runs
        if run.graded is not None and run.graded_ci
    ]
    if grades:
        pooled = breakdown.across_runs(grades)
        row |= {"graded": pooled.score, "graded_ci": pooled.score_ci}
    return row
