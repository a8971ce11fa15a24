"""Learning curves on a task, from the checkpoints that a run kept."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spoons_env.messages import brief
from spoons_env.tasks import TASKS
from training._common.messages import without_notices
from training._common.progress import Progress, part_of, unseen
from training.agents.spec import AgentSpec, CheckpointSpec
from training.evaluation.curves import kept_by
from training.evaluation.entrants import Agent
from training.suite import pictures, reference
from training.suite.scoring import score_showing

_SHARE = 0.2  # of a task's sets, at each point


def checkpoints_of(run: AgentSpec) -> dict[int, Path]:
    kept = kept_by(run.folder) if isinstance(run, CheckpointSpec) else {}
    if not kept:
        raise ValueError(
            f"--curves needs runs that kept checkpoints, and {brief(run.name)} has none. "
            "Train with --task or --keep-steps."
        )
    return kept


def curve(
    kept: Mapping[int, Agent], task: str, progress: Progress = unseen, **options: Any
) -> reference.Row:
    options["sets"] = options.get("sets") or round(TASKS[task].sets * _SHARE)
    with without_notices():  # they are unfinished, as they are meant to be
        part = part_of(progress, 1 / len(kept))
        points = [score_showing(part, each, task, **options).score for each in kept.values()]
    return {"task": task, "steps": list(kept), "scores": [round(each, 5) for each in points]}


def curves_of(
    runs: Sequence[tuple[str, Mapping[int, Agent]]],
    tasks: Sequence[str],
    options: Mapping[str, Any],
    progress: Progress,
) -> Iterator[reference.Row]:
    """Runs with the same name are a method's seeds, and share a line."""
    pairs = list(itertools.product(runs, dict.fromkeys(tasks)))
    for (name, kept), task in pairs:
        yield {"agent": name} | curve(kept, task, part_of(progress, 1 / len(pairs)), **options)


def draw(path: Path, curves: Sequence[reference.Row], tasks: Sequence[str]) -> None:
    """Draw them beside the reference's curves on those tasks."""
    ours = reference.read()
    beside = [
        row | {"agent": f"{row['agent']} (reference)"}
        for row in ours["curves"]
        if row["task"] in tasks
    ]
    pictures.plot_learning(path, [*beside, *curves], ours["results"])
