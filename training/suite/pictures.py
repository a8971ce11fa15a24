"""The scorecard and the learning curves as pictures, with a panel for each task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spoons_env.tasks import TASKS
from training.evaluation.plots import label, save
from training.suite import scorecard
from training.suite.reference import Row

_YARDSTICKS = {"expert": ":", "champion": "--", "informed picker": "-."}


def _panels(figure: Figure, rows: Sequence[Row], across: int, **shared: bool) -> Iterator[Any]:
    """Each task that has rows, with its axes and those rows."""
    tasks = _tasks(rows)
    grid = figure.subplots(-(-len(tasks) // across), across, squeeze=False, **shared).ravel()  # type: ignore[call-overload]
    for spare in grid[len(tasks) :]:
        spare.remove()
    for task, axes in zip(tasks, grid, strict=False):
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(task)
        yield task, axes, [row for row in rows if row["task"] == task]


def _tasks(rows: Sequence[Row]) -> list[str]:
    return [task for task in TASKS if any(row["task"] == task for row in rows)]


def plot_scores(path: Path, rows: Sequence[Row]) -> None:
    agents, count = list(dict.fromkeys(row["agent"] for row in rows)), len(_tasks(rows))
    figure = Figure((3 + 2 * count, 1.8 + 0.3 * len(agents)), layout="constrained")
    for _, axes, own in _panels(figure, rows, count, sharey=True):
        scores = 100 * np.array([[row["score"], *row["score_ci"]] for row in own]).T
        places = [agents.index(row["agent"]) for row in own]
        axes.errorbar(scores[0], places, xerr=abs(scores[1:] - scores[0]), fmt="o", capsize=3)
        for row, *spot in zip(own, scores[0], places, strict=True):
            axes.annotate(scorecard.marks(row), spot, (3, 3), textcoords="offset points")
        axes.set_yticks(range(len(agents)), list(map(label, agents)))
        axes.set_ylim(len(agents) - 0.5, -0.5)
        axes.grid(alpha=0.3)
    caption = "\n".join(["score, % (95% interval)", *scorecard.key(rows)])
    figure.supxlabel(caption, fontsize="medium")
    save(figure, path)


def plot_learning(path: Path, curves: Sequence[Row], yardsticks: Sequence[Row]) -> None:
    """A line for each method: its runs' mean, in a band from the lowest to the highest."""
    count, methods = len(_tasks(curves)), list(dict.fromkeys(row["agent"] for row in curves))
    across, lines = min(count, 3), {}
    figure = Figure((2.8 + 3.2 * across, 1 + 2.6 * -(-count // across)), layout="constrained")
    for task, axes, own in _panels(figure, curves, across):
        for number, method in enumerate(methods):
            runs = [
                dict(zip(r["steps"], r["scores"], strict=True)) for r in own if r["agent"] == method
            ]
            if runs:
                steps = np.array(sorted(set(runs[0]).intersection(*runs)))
                scores, colour = 100 * np.array([[r[s] for s in steps] for r in runs]), f"C{number}"
                (lines[method],) = axes.plot(steps / 1e6, scores.mean(0), ".-", color=colour)
                band = scores.min(0), scores.max(0)
                axes.fill_between(steps / 1e6, *band, color=colour, alpha=0.2, linewidth=0)
        for row in yardsticks:
            if row["task"] == task and (style := _YARDSTICKS.get(row["agent"])):
                name = row["agent"] + " (over budget)" * (row.get("within_budget") is False)
                lines[name] = axes.axhline(100 * row["score"], color="grey", ls=style)
        axes.set_xlim(left=0)
    figure.supxlabel("millions of steps (bands span the seeds)", fontsize="medium")
    figure.supylabel("score, %", fontsize="medium")
    figure.legend(lines.values(), map(label, lines), frameon=False, loc="outside right center")
    save(figure, path)
