"""A run's record of itself: a row for each update, as `progress.csv` and as a learning curve."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from training._cli.files import write_csv
from training.evaluation.plots import plot_curves

RESULTS = ("matches", "wins", "fair_wins")
FIRST_COLUMNS = (
    "steps",
    "seconds",
    *RESULTS,
    "learning_rate",
    "entropy",
    "value_loss",
    "imitation",
)
"""Every log has these, and one of format 1 has no others."""
_POINTS = 40
_MATCHES_A_POINT = 200
_MATCHES_A_LOOK = 2000


class Log:
    """Columns by name. One that began late, or that an update lacked, has NaN there."""

    def __init__(self, columns: Mapping[str, list[float]] | None = None) -> None:
        self.columns: dict[str, list[float]] = {name: [] for name in FIRST_COLUMNS}
        self.columns |= columns or {}

    def __len__(self) -> int:
        return len(self.columns["steps"])

    def __getitem__(self, name: str) -> np.ndarray:
        return np.array(self.columns[name], float)

    def last(self, name: str, otherwise: float = 0.0) -> float:
        return self.columns[name][-1] if len(self) else otherwise

    def add(self, row: Mapping[str, float]) -> None:
        self.columns |= {name: [math.nan] * len(self) for name in row if name not in self.columns}
        for name, column in self.columns.items():
            column.append(row.get(name, math.nan))

    def write_table(self, path: Path) -> None:
        rows = zip(*self.columns.values(), strict=True)
        cells = ([float(f"{x:.10g}") if x % 1 else int(x) for x in row] for row in rows)
        write_csv(path, (dict(zip(self.columns, row, strict=True)) for row in cells))

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Steps; wins as a multiple of the fair share; and the half-width of a 95% interval."""
        some = self["matches"] > 0
        if not some.any():
            return np.zeros(0), np.zeros(0), np.zeros(0)
        ended = self["matches"][some].cumsum()
        points = min(_POINTS, len(ended), max(int(ended[-1]) // _MATCHES_A_POINT, 1))
        # Cut by matches, not steps: few have ended early in a run, and alone they would be noise.
        lasts = np.unique(np.searchsorted(ended, ended[-1] * np.arange(1, points + 1) / points))
        matches, wins, fair = (np.diff(self[k][some].cumsum()[lasts], prepend=0) for k in RESULTS)
        error = np.sqrt(np.maximum(wins * (1 - wins / matches), 1))
        return self["steps"][some][lasts], wins / fair, 1.96 * error / fair

    def draw_curve(self, path: Path, opponents: tuple[str, ...]) -> None:
        plot_curves(path, {f"against {', '.join(opponents)}": self.curve()})

    def seconds_to_beat(self) -> float | None:
        """When a stretch of training matches first put the learner clearly above the fair share.

        Look k may err with chance 0.05 / (k (k + 1)), and those add up to 5% however many are made.
        """
        matches, wins, fair = (np.append(0, self[name].cumsum()) for name in RESULTS)
        start = 0
        for look in itertools.count(1):
            end = int(np.searchsorted(matches, matches[start] + _MATCHES_A_LOOK))
            if end == len(matches):
                break
            expected = fair[end] - fair[start]
            bar = -ndtri(0.05 / look / (look + 1)) * math.sqrt(expected)
            if wins[end] - wins[start] - expected > bar:
                return self.columns["seconds"][end - 1]
            start = end
        return None
