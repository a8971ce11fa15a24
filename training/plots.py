"""Results as pictures. No figure goes through pyplot, so none needs a screen."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from training._cli import printable
from training._files import write_whole

if TYPE_CHECKING:
    from training.evaluation import Result

SUFFIXES = (".png", ".svg", ".pdf")


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _label(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    text = printable(text).replace("\n", " ")
    return (text if len(text) <= 60 else "..." + text[-57:]).replace("$", r"\$")


def _save(axes: Any, path: Path) -> None:
    picture = io.BytesIO()
    axes.figure.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    write_whole(path, picture.getvalue())


def plot_curves(path: Path, curves: Mapping[str, tuple[np.ndarray, ...]]) -> None:
    """Each curve is steps, multiples of the fair share, and the half-width of an interval."""
    axes = _axes(7.5, 4.2)
    lines = []
    for steps, shares, half in curves.values():
        lines += axes.plot(steps / 1e6, shares, marker=".")
        axes.fill_between(steps / 1e6, shares - half, shares + half, alpha=0.2, linewidth=0)
    axes.axhline(1, color="grey", linestyle=":")
    axes.set(xlabel="millions of learner decisions", ylabel="wins in fair shares (95% band)")
    axes.set_ylim(bottom=0)
    axes.legend(lines, map(_label, curves), frameon=False, loc="lower right", fontsize="small")
    _save(axes, path)


def plot_results(path: Path, results: Sequence["Result"]) -> None:
    axes = _axes(8, 1.2 + 0.3 * len(results))
    rows = np.arange(len(results))
    rates = np.array([[r.win_rate, *r.win_rate_ci] for r in results]).T * 100
    axes.errorbar(rates[0], rows, xerr=abs(rates[1:] - rates[0]), fmt="o", capsize=3)
    fair = [100 / r.players for r in results]
    axes.plot(fair, rows, "|", color="grey", markersize=14, label="fair share")
    axes.set_yticks(
        rows, [f"{_label(r.agent)} v {r.players - 1} {_label(r.against)}" for r in results]
    )
    axes.set(xlabel="win rate, % (95% interval)", ylim=(len(results) - 0.5, -0.5))
    axes.figure.legend(frameon=False, loc="outside upper right")
    _save(axes, path)


def plot_cross_table(path: Path, names: Sequence[str], table: np.ndarray) -> None:
    axes = _axes(3.5 + 0.7 * len(names), 2 + 0.6 * len(names))
    image = axes.imshow(table * 100, cmap="RdBu", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(table):
        if not np.isnan(share):
            colour = "white" if abs(share - 0.5) > 0.3 else "black"
            axes.text(column, row, f"{share * 100:.0f}", ha="center", va="center", color=colour)
    labels = [_label(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), labels)
    axes.figure.colorbar(image, label="% of the two's wins that went to the row")
    _save(axes, path)
