"""Learning curves on a task, from the checkpoints that a run kept."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from training._common.messages import without_notices
from training._common.progress import Progress, part_of, unseen
from training.agents.spec import AgentSpec, CheckpointSpec
from training.agents.tasks import TaskSpec
from training.evaluation import curves
from training.evaluation.entrants import enter
from training.evaluation.plots import Point, plot
from training.evaluation.report import Row
from training.suite import reference
from training.suite.scoring import score_entrant

_SHARE = 0.2  # of a task's sets, at each point
_YARDSTICKS = ("expert", "champion", "informed picker")


def kept_checkpoints(run: AgentSpec) -> dict[int, CheckpointSpec]:
    """They play with the run's own options."""
    if not (isinstance(run, CheckpointSpec) and (kept := curves.kept_by(run.folder))):
        raise ValueError(
            f"--curves needs runs that kept checkpoints, and {run.name!r} has none. "
            "Train with --task or --keep-steps."
        )
    return {
        steps: CheckpointSpec(str(each), each, **run.play_options) for steps, each in kept.items()
    }


def curves_of(
    runs: Sequence[tuple[str, Mapping[int, Any]]],
    tasks: Sequence[TaskSpec],
    progress: Progress = unseen,
    sets: int | None = None,
    **machine: Any,
) -> Iterator[dict[str, Any]]:
    """A row for each task and each run, which is a name and its agents by step."""
    for (name, kept), spec in itertools.product(runs, tasks):
        part = part_of(progress, 1 / (len(runs) * len(tasks) * len(kept)))
        few = sets or max(round(spec.task.sets * _SHARE), 1)
        with without_notices():  # they are unfinished, as they are meant to be
            agents = (enter([each])[0] for each in kept.values())
            scores = [score_entrant(each, spec, part, sets=few, **machine).score for each in agents]
        yield {"agent": name, "task": spec.name, "steps": [*kept], "scores": scores}


def plot_learning(path: Path, runs: Sequence[Row], yardsticks: Sequence[Row]) -> None:
    """Each run has an `agent`, a `task`, and its `scores` at its `steps`. A method has one line."""
    points: list[Point] = []
    for task, method in dict.fromkeys((run["task"], run["agent"]) for run in runs):
        own = [run for run in runs if (run["task"], run["agent"]) == (task, method)]
        by_steps = [pd.Series(run["scores"], run["steps"]) for run in own]
        points += curves.across_runs(task, method, by_steps)
    for row in yardsticks:
        if row["agent"] in _YARDSTICKS and any(run["task"] == row["task"] for run in runs):
            name = row["agent"] + (" (over budget)" if row.get("within_budget") is False else "")
            points.append(Point(row["task"], name, None, row["score"]))
    plot(path, points, "millions of steps (95% bands across seeds)", "score, %")


def plot_beside_the_reference(path: Path, runs: Sequence[Row]) -> None:
    ours = reference.read(names={run["task"] for run in runs})
    plot_learning(path, [*reference.marked(ours["curves"]), *runs], ours["results"])
