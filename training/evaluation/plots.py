"""Estimates as pictures. No figure goes through pyplot, so none needs a screen."""

import io
import itertools
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from training._common.files import write_whole
from training.evaluation.report import one_line

SUFFIXES = (".png", ".svg", ".pdf")


class Point(NamedTuple):
    panel: str
    line: str
    at: Any
    """A number along a line, the name of a row of dots, or None for a level across the panel."""
    value: float
    interval: Sequence[float] | None = None


def label(text: str, most: int = 80) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    text = one_line(text)
    return (text if len(text) <= most else "..." + text[3 - most :]).replace("$", r"\$")


def new_figure(width: float, height: float) -> Any:
    """A notebook passes its backend on to programs whose Matplotlib may lack it. We need none."""
    backend = None if "matplotlib" in sys.modules else os.environ.get("MPLBACKEND")
    with mock.patch.dict(os.environ, {"MPLBACKEND": ""}):
        import matplotlib
        from matplotlib.figure import Figure
    with suppress(ValueError):
        matplotlib.rcParams.update({"backend": backend} if backend else {})
    return Figure((width, height), layout="constrained")


def save(figure: Any, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    write_whole(path, picture.getvalue())


def plot(path: Path, points: Iterable[Point], x: str, y: str = "", scale: float = 100) -> None:
    """A panel for each `panel`, and a colour for each `line`. `x` and `y` name the axes."""
    points = list(points)
    panels = [*dict.fromkeys(each.panel for each in points)]
    lines = [*dict.fromkeys(each.line for each in points if each.at is not None)]
    levels = [*dict.fromkeys(each.line for each in points if each.at is None)]
    rows = [*dict.fromkeys(each.at for each in points if isinstance(each.at, str))]
    across = len(panels) if rows else min(len(panels), 2)
    down = -(-len(panels) // across)
    height = 0.8 + len(rows) * (0.2 + 0.1 * len(lines)) if rows else 3 * down
    columns = max((35 + 30 * across) // (max(map(len, lines + levels)) + 10), 1)  # of the legend
    figure = new_figure(3.5 + 3 * across, 0.9 + height + 0.22 * len(lines + levels) / columns)
    grid, drawn = figure.subplots(down, across, squeeze=False, sharey=bool(rows)).ravel(), {}
    for panel, axes in itertools.zip_longest(panels, grid):
        axes.set(title=label(panel or ""), visible=panel is not None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        for line in lines + levels:
            if not (own := [each for each in points if (each.panel, each.line) == (panel, line)]):
                continue
            ends = [[each.value, *(each.interval or [each.value] * 2)] for each in own]
            values, low, high = scale * np.array(ends).T
            if line in levels:
                dashes = (":", "--", "-.")[levels.index(line) % 3]
                drawn[line] = (axes.axvline if rows else axes.axhline)(
                    values[0], c="grey", ls=dashes
                )
                continue
            colour, places = f"C{lines.index(line)}", [each.at for each in own]
            if rows:
                shift = 0.7 * ((lines.index(line) + 0.5) / len(lines) - 0.5)
                places, errors = (
                    [rows.index(at) + shift for at in places],
                    abs([low, high] - values),
                )
                drawn[line] = axes.errorbar(
                    values, places, xerr=errors, fmt="o", capsize=3, c=colour
                )
                axes.set_yticks(range(len(rows)), [*map(label, rows)])
                axes.set_ylim(len(rows) - 0.5, -0.5)
            else:
                (drawn[line],) = axes.plot(places, values, ".-", color=colour)
                axes.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
    figure.supxlabel(x, fontsize="medium")
    figure.supylabel(y, fontsize="medium")
    figure.legend(
        drawn.values(), map(label, drawn), frameon=False, loc="outside upper center", ncols=columns
    )
    save(figure, path)


def plot_cross_table(path: Path, names: Sequence[str], table: np.ndarray, title: str) -> None:
    axes = new_figure(3 + 0.7 * len(names), 2 + 0.6 * len(names)).subplots()
    axes.set(title=title, facecolor="lightgrey")
    image = axes.imshow(table * 100, cmap="RdBu", vmin=0, vmax=100, aspect="auto")
    for (row, column), share in np.ndenumerate(table):
        if not np.isnan(share):
            colour = "white" if abs(share - 0.5) > 0.3 else "black"
            axes.text(column, row, f"{share * 100:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), [*map(label, names)], rotation=30, ha="right")
    axes.set_yticks(range(len(names)), [*map(label, names)])
    axes.figure.colorbar(image, label="the row's share of the pair's wins, %")
    save(axes.figure, path)
