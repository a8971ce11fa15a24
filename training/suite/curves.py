"""Learning curves on a task, from the checkpoints that a run kept."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spoons_env.tasks import TASKS
from training._cli.messages import quoted, without_notices
from training._cli.progress import Progress, part_of, rows_of, unseen
from training.agents.names import checkpoint_folder
from training.evaluation.results import Agent
from training.suite import pictures, reference
from training.suite.scoring import score_showing

_SHARE = 0.2  # of a task's sets, at each point


def kept_by(run: str) -> dict[int, Path]:
    """The checkpoints, by step."""
    folder = checkpoint_folder(run)
    paths = folder.glob("steps-*") if folder else ()
    kept = {int(m[1]): p for p in paths if (m := re.fullmatch(r"steps-([0-9]+)", p.name))}
    if not kept:
        raise ValueError(
            f"--curves needs runs that kept checkpoints, and {quoted(run)} has none. "
            "Train with --task or --keep-steps."
        )
    return dict(sorted(kept.items()))


def curve(
    kept: Mapping[int, Agent], task: str, progress: Progress = unseen, **options: Any
) -> reference.Row:
    options["sets"] = options.get("sets") or round(TASKS[task].sets * _SHARE)
    with without_notices():  # they are unfinished, as they are meant to be
        part = part_of(progress, 1 / len(kept))
        points = [score_showing(part, each, task, **options).score for each in kept.values()]
    return {"task": task, "steps": list(kept), "scores": [round(each, 5) for each in points]}


def draw(
    path: Path,
    runs: Sequence[tuple[str, Mapping[int, Agent]]],
    tasks: Sequence[str],
    options: Mapping[str, Any],
) -> None:
    """Runs with the same name are a method's seeds, and share a line."""
    pairs = list(itertools.product(runs, dict.fromkeys(tasks)))

    def work(progress: Progress) -> Any:
        for (name, kept), task in pairs:
            part = part_of(progress, 1 / len(pairs))
            yield {"agent": name} | curve(kept, task, part, **options)

    ours = reference.read()
    beside = [
        r | {"agent": f"{r['agent']} (reference)"} for r in ours["curves"] if r["task"] in tasks
    ]
    with rows_of("Scoring the curves", work) as theirs:
        pictures.plot_learning(path, [*beside, *theirs], ours["results"])
