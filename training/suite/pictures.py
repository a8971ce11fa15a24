"""The scorecard and the learning curves as pictures, with a panel for each task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spoons_env.tasks import TASKS
from training.evaluation.plots import label, save
from training.suite import scorecard
from training.suite.reference import Row

_YARDSTICKS = {"expert": ":", "champion": "--", "informed picker": "-."}
_LEAST_REACHED = 0.1  # a round that a smaller share of the matches reach is too noisy to draw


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


def _percents(rows: Iterable[Row], name: str = "score") -> np.ndarray:
    """Three rows: the scores, and the low and the high ends of their intervals."""
    return 100 * np.array([[row[name], *row[f"{name}_ci"]] for row in rows]).T


def _dots(axes: Any, percents: np.ndarray, places: Any, **style: Any) -> Any:
    errors = abs(percents[1:] - percents[0])
    return axes.errorbar(percents[0], places, xerr=errors, fmt="o", capsize=3, **style)


def _legend(figure: Figure, lines: Mapping[str, Any]) -> None:
    figure.legend(lines.values(), map(label, lines), frameon=False, loc="outside right center")


def plot_scores(path: Path, rows: Sequence[Row]) -> None:
    agents, count = list(dict.fromkeys(row["agent"] for row in rows)), len(_tasks(rows))
    figure = Figure((3 + 2 * count, 1.8 + 0.3 * len(agents)), layout="constrained")
    notes = []
    for _, axes, own in _panels(figure, rows, count, sharey=True):
        scores, places = _percents(own), [agents.index(row["agent"]) for row in own]
        _dots(axes, scores, places)
        if graded := [row for row in own if row.get("graded") is not None]:
            below = [agents.index(row["agent"]) + 0.3 for row in graded]
            _dots(axes, _percents(graded, "graded"), below, markerfacecolor="white")
            notes = ["Hollow: the graded estimate."]
        for row, *spot in zip(own, scores[0], places, strict=True):
            axes.annotate(scorecard.marks(row), spot, (3, 3), textcoords="offset points")
        axes.set_yticks(range(len(agents)), list(map(label, agents)))
        axes.set_ylim(len(agents) - 0.5, -0.5)
        axes.grid(alpha=0.3)
    caption = "\n".join(["score, % (95% interval)", *notes, *scorecard.key(rows)])
    figure.supxlabel(caption, fontsize="medium")
    save(figure, path)


def _by_agent(rows: Sequence[Row]) -> dict[str, int]:
    """Number the agents, so that each has one colour in every panel."""
    return {agent: n for n, agent in enumerate(dict.fromkeys(row["agent"] for row in rows))}


def plot_rounds(path: Path, rows: Sequence[Row]) -> None:
    count, agents, lines = len(_tasks(rows)), _by_agent(rows), {}
    across = min(count, 2)
    figure = Figure((2.8 + 4 * across, 1 + 2.8 * -(-count // across)), layout="constrained")
    for task, axes, own in _panels(figure, rows, across):
        for row in own:
            least, colour = _LEAST_REACHED * row["matches"], f"C{agents[row['agent']]}"
            scores, *band = _percents(part for part in row["by_round"] if part["matches"] >= least)
            rounds = np.arange(len(scores)) + 1
            (lines[row["agent"] + scorecard.marks(row)],) = axes.plot(rounds, scores, color=colour)
            axes.fill_between(rounds, *band, color=colour, alpha=0.2, linewidth=0)
        axes.locator_params("x", integer=True)
        axes.set_ylabel("races not lost, %" if task == "race" else "rounds won, %")
    caption = "\n".join(["round of the match (95% bands)", *scorecard.key(rows)])
    figure.supxlabel(caption, fontsize="medium")
    _legend(figure, lines)
    save(figure, path)


def plot_opponents(path: Path, rows: Sequence[Row]) -> None:
    count, agents, dots = len(_tasks(rows)), _by_agent(rows), {}
    names = sorted({name for row in rows for name in row["by_opponent"]})
    height = 1.5 + len(names) * (0.2 + 0.1 * len(agents))
    figure = Figure((5 + 3 * count, height), layout="constrained")
    for _, axes, own in _panels(figure, rows, count, sharey=True):
        for row in own:
            number, parts = agents[row["agent"]], row["by_opponent"]
            shift = 0.7 * ((number + 0.5) / len(agents) - 0.5)
            places = [names.index(name) + shift for name in parts]
            drawn = _dots(axes, _percents(parts.values()), places, color=f"C{number}")
            dots[row["agent"] + scorecard.marks(row)] = drawn
        axes.set_yticks(range(len(names)), list(map(label, names)))
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.grid(alpha=0.3)
    caption = ["score with that opponent at the table, % (95% interval)", *scorecard.key(rows)]
    figure.supxlabel("\n".join(caption), fontsize="medium")
    _legend(figure, dots)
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
    _legend(figure, lines)
    save(figure, path)
