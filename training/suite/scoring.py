"""An agent's score on a task."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spoons_env import __version__
from spoons_env.tasks import Task
from training._common.checks import MAX_MATCHES, checked
from training._common.messages import warn, without_notices
from training._common.progress import Bar, Progress, part_of
from training.agents import fit
from training.agents.origin import MAX_STEPS
from training.agents.tasks import TaskSpec, parse_task
from training.evaluation import stats
from training.evaluation.entrants import Entrant, enter
from training.evaluation.play import referee
from training.evaluation.results import (
    Summary,
    about,
    check_gradable,
    duplicate,
    figures_of,
    tables_for,
)
from training.evaluation.stats import Part
from training.evaluation.table import Table, joined

_GRADING_COST = 100  # of a round, beside playing it


@dataclass(frozen=True)
class Score(Summary):
    """One agent on one task."""

    agent: str
    """The agent's name."""
    task: str
    """The task's name. That of a task of your own is never one of ours."""
    env_id: str
    """The task's id, with its version."""
    score: float
    """The share of matches won, or in `race` the share of races not lost."""
    score_ci: tuple[float, float]
    """A 95% interval for the luck of the deals."""
    matches: int
    """The matches played, over all table sizes."""
    official: bool
    """Whether it compares with others: all deals were played, and the agent is known to
    keep to the budget and not to have met the held-out opponents. A run that planned to keep to
    the budget may pass it by 1%, because it ends with a whole step of its batch.
    """
    met_strangers: bool
    """Whether the agent has learned from opponents that the task holds out."""
    steps: int | None
    """The steps of a checkpoint's own run, or those that were stated."""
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
    """False if it, or a part of it, was trained elsewhere, and its steps were not stated."""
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
    all_deals: bool = True
    """Whether all of the task's deals were played."""
    race_only: bool = False
    """Whether the score counts races, and not matches."""
    knows_calls: bool = True
    """False if the task has etiquette, and the agent never learned the calls."""


def check_task_gradable(agents: Sequence[Entrant], task: TaskSpec) -> None:
    try:
        check_gradable([], enter([task.task.scored_against]), task.tables[0])
    except ValueError as error:
        raise ValueError(f"The task {task.name} cannot be graded. {error}") from None
    check_gradable(agents, [], task.tables[0])


def _figures(table: Table, task: TaskSpec) -> dict[str, Any]:
    rows, whole = table.matches, stats.estimate(table.matches, "score")
    sizes = stats.by(rows, "players", "score")
    return figures_of(table, task.tables) | {
        "score": whole.score,
        "score_ci": whole.score_ci,
        "matches": whole.matches,
        "by_players": {str(size): part.score for size, part in sizes.items()},
        "by_set": stats.by_set(rows, "score"),
    }


def score(
    agent: Any,
    task: str | Task,
    *,
    steps: int | None = None,
    sets: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    graded: bool = False,
) -> Score:
    """Score a policy, a live `Network`, or anything that `training.load` takes.

    Args:
        agent: The agent.
        task: One of `TASKS` or its name, or a `Task` of your own or its `module:name`.
        steps: All the steps behind an agent whose origin is unknown, which without them is not
            official. Give 0 for one that has not learned from Spoons. Any other agent ignores it.
        sets: Play only so many sets of deals, for a quick look that is not official.
        threads: By default every core. The score does not depend on it.
        ray: The address of a Ray cluster to play on, or "local".
        graded: In a task against `expert`, also grade the agent's moves.
    """
    options: dict[str, Any] = {"steps": steps, "sets": sets, "threads": threads, "ray": ray}
    spec, (entrant,) = parse_task(task), enter([agent])
    with Bar("Grading", shown=bool(graded)) as bar:
        return score_entrant(entrant, spec, bar.advance, graded=graded, **options)


def score_entrant(
    agent: Entrant,
    spec: TaskSpec,
    progress: Progress,
    *,
    steps: int | None = None,
    sets: int | None = None,
    graded: bool = False,
    **machine: Any,
) -> Score:
    task, origin, known = spec.task, fit.origin_of(agent.policy), about(agent.policy)
    sets = min(checked("sets", sets, int | None, (1, MAX_MATCHES)) or task.sets, task.sets)
    steps = checked("steps", steps, int | None, (0, MAX_STEPS))
    if steps is not None and not origin.is_known:
        origin, known["steps"] = origin.stated(steps, "stated"), steps
    if checked("graded", graded, bool):
        check_task_gradable([agent], spec)
    fit.warn_if_unfinished(agent.policy)
    if is_void := bool(origin.shows & spec.held_out()):
        warn(f"{agent.spec.name} met opponents that {spec.name} holds out, and is not official.")
    with without_notices():  # a task is meant to ask for what an agent may not have learned
        seated = [agent, *enter([task.scored_against])]
        tables = tables_for(seated, task.players, task.rules)
    played = []
    with referee(sets, task.seed, "sampled", **machine) as play:
        for rules in tables:
            at_this_size = duplicate(seated, rules, sets, task.seed, mode="sampled", graded=graded)
            played.append(
                play(at_this_size, part_of(progress, rules.num_players / sum(task.players)))
            )
    table = joined(played)
    figures = _figures(table._replace(matches=table.matches.assign(task=spec.name)), spec)
    within_budget = origin.is_within(task.steps)
    keeps_the_rules = origin.is_known and within_budget is not False and not is_void
    return Score(
        agent=agent.spec.name,
        task=spec.name,
        env_id=spec.env_id,
        official=keeps_the_rules and sets == task.sets and not figures["unanswered"],
        met_strangers=is_void,
        within_budget=within_budget,
        budget_known=origin.is_known or within_budget is False,
        uses=origin.uses(task.reward),
        all_deals=sets == task.sets,
        race_only=tables[0].race_only,
        knows_calls=origin.knows_calls or not tables[0].etiquette,
        **known,
        **figures,
    )


def score_each(
    agents: Sequence[Entrant], tasks: list[TaskSpec], graded: bool, progress: Progress, **more: Any
) -> Iterator[Score]:
    """If they are to be `graded`, at least one of the tasks must allow it."""
    refusals, costs = {}, {}
    for spec in tasks:
        rounds = 1 if spec.tables[0].max_rounds == 1 else 10
        costs[spec] = spec.task.sets * sum(spec.task.players) * rounds
        try:
            if graded:
                check_task_gradable(agents, spec)
                costs[spec] *= _GRADING_COST
        except ValueError as error:
            refusals[spec] = error
    if len(refusals) == len(tasks):
        raise refusals[tasks[0]]
    for refusal in refusals.values():
        warn(str(refusal))
    for agent, spec in itertools.product(agents, tasks):
        part = part_of(progress, costs[spec] / sum(costs.values()) / len(agents))
        yield score_entrant(agent, spec, part, graded=graded and spec not in refusals, **more)


def across_seeds(method: str, runs: Sequence[Score], task: TaskSpec) -> Score:
    """The score of one method, which is no more official than any of its runs."""
    budgets = {run.within_budget for run in runs}
    return replace(
        runs[0],
        agent=method,
        steps=None,
        official=all(run.official for run in runs),
        met_strangers=any(run.met_strangers for run in runs),
        finished=False not in {run.finished for run in runs},
        within_budget=next(each for each in (False, None, True) if each in budgets),
        budget_known=all(run.budget_known for run in runs),
        **_figures(joined((run.table for run in runs), as_runs=True), task),
    )
