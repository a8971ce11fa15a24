"""Results as pictures. No figure goes through pyplot, so none needs a screen."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from training._common.files import write_whole
from training._common.messages import printable
from training.evaluation.results import Result

SUFFIXES = (".png", ".svg", ".pdf")


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def label(text: str, most: int = 60) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    text = printable(text).replace("\n", " ")
    return (text if len(text) <= most else "..." + text[3 - most :]).replace("$", r"\$")


def save(figure: Any, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    write_whole(path, picture.getvalue())


def plot_curves(
    path: Path,
    curves: Mapping[str, tuple[np.ndarray, ...]],
    title: str = "Training matches, which understate the saved policy",
) -> None:
    """Each curve is steps, multiples of the fair share, and the half-width of an interval."""
    axes = _axes(7.5, 4 + 0.2 * len(curves))
    lines = []
    for steps, shares, half in curves.values():
        lines += axes.plot(steps / 1e6, shares, marker=".")
        axes.fill_between(steps / 1e6, shares - half, shares + half, alpha=0.2, linewidth=0)
    lines.append(axes.axhline(1, color="grey", linestyle=":"))
    axes.set(xlabel="millions of learner decisions", ylabel="wins in fair shares (95% band)")
    axes.set_title(title, fontsize="medium")
    axes.set_ylim(bottom=0)
    labels = [*(label(name, 110) for name in curves), "fair share"]
    axes.figure.legend(lines, labels, frameon=False, loc="outside lower center", fontsize="small")
    save(axes.figure, path)


def plot_results(path: Path, results: Sequence[Result]) -> None:
    """A row for each opponent and table size, and in it a colour for each agent."""
    agents = list(dict.fromkeys(r.agent for r in results))
    tables = list(dict.fromkeys((r.against, r.players) for r in results))
    axes = _axes(8, 1.6 + (0.25 + 0.12 * len(agents)) * len(tables) + 0.2 * len(agents))
    marks = []
    for index, agent in enumerate(agents):
        own = [r for r in results if r.agent == agent]
        rows = np.array([tables.index((r.against, r.players)) for r in own])
        rates = np.array([[r.win_rate, *r.win_rate_ci] for r in own]).T * 100
        heights = rows + 0.7 * ((index + 0.5) / len(agents) - 0.5)
        errors = abs(rates[1:] - rates[0])
        marks.append(axes.errorbar(rates[0], heights, xerr=errors, fmt="o", capsize=3))
    rows, fair = np.arange(len(tables)), [100 / players for _, players in tables]
    marks.append(axes.vlines(fair, rows - 0.4, rows + 0.4, color="grey", linestyle=":"))
    axes.set_yticks(rows, [f"against {label(name)}\n{size} players" for name, size in tables])
    matches = min(r.matches for r in results)
    axes.set_xlabel(f"win rate, % (95% interval; at least {matches:,} matches each)")
    axes.set_ylim(len(tables) - 0.5, -0.5)
    labels = [*map(label, agents), "fair share"]
    axes.figure.legend(marks, labels, frameon=False, loc="outside upper center")
    save(axes.figure, path)


def plot_cross_table(path: Path, names: Sequence[str], table: np.ndarray, title: str) -> None:
    axes = _axes(3 + 0.7 * len(names), 2 + 0.6 * len(names))
    axes.set(title=title, facecolor="lightgrey")
    image = axes.imshow(table * 100, cmap="RdBu", vmin=0, vmax=100, aspect="auto")
    for (row, column), share in np.ndenumerate(table):
        if not np.isnan(share):
            colour = "white" if abs(share - 0.5) > 0.3 else "black"
            axes.text(column, row, f"{share * 100:.0f}", ha="center", va="center", color=colour)
    labels = [label(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), labels)
    axes.figure.colorbar(image, label="the row's share of the pair's wins, %")
    save(axes.figure, path)
