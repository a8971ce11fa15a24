"""A run's record of itself: `progress.csv`, and the learning curve."""

import math
from pathlib import Path

import numpy as np

from training._files import write_csv
from training.plots import plot_curves

COLUMNS = (
    "steps",
    "seconds",
    "matches",  # finished alone against `--opponents` since the row before
    "wins",
    "fair_wins",
    "learning_rate",
    "entropy",
    "value_loss",
    "imitation",
)
_POINTS = 40
_MATCHES_A_POINT = 200


def curve(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps; wins as a multiple of the fair share; and the half-width of a 95% interval."""
    rows = rows[rows[:, 2] > 0]
    if not len(rows):
        return np.zeros(0), np.zeros(0), np.zeros(0)
    points = min(_POINTS, len(rows), max(int(rows[:, 2].sum()) // _MATCHES_A_POINT, 1))
    # Cut by matches, not steps: few have ended early in a run, and alone they would be noise.
    ended = rows[:, 2].cumsum()
    cuts = np.searchsorted(ended, ended[-1] * np.arange(1, points) / points) + 1
    parts = [part for part in np.split(rows, cuts) if len(part)]
    matches, wins, fair = np.array([part[:, 2:5].sum(axis=0) for part in parts]).T
    error = np.sqrt(np.maximum(wins * (1 - wins / matches), 1))
    return np.array([part[-1, 0] for part in parts]), wins / fair, 1.96 * error / fair


def seconds_to_beat(rows: np.ndarray, matches: int = 2000) -> float | None:
    """When the last so many training matches first put the learner above the fair share."""
    totals = np.vstack([np.zeros(3), rows[:, 2:5].cumsum(axis=0)])
    for end in range(1, len(totals)):
        start = np.searchsorted(totals[:, 0], totals[end, 0] - matches, "right") - 1
        _, wins, fair = totals[end] - totals[max(start, 0)]
        if start >= 0 and wins - fair > 1.96 * math.sqrt(fair):
            return float(rows[end - 1, 1])
    return None


def write_table(folder: Path, rows: np.ndarray) -> None:
    table = [dict(zip(COLUMNS, (f"{x:.10g}" for x in row), strict=True)) for row in rows]
    write_csv(folder / "progress.csv", table)


def draw_curve(folder: Path, rows: np.ndarray, opponents: tuple[str, ...]) -> None:
    plot_curves(folder / "curve.png", {f"against {', '.join(opponents)}": curve(rows)})
