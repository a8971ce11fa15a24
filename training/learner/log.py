"""The learner's record of itself, with a row for each update."""

import math
from collections.abc import Mapping

import numpy as np

RESULTS = ("matches", "wins", "fair_wins")


class Log:
    """Columns by name. One that began late, or that an update lacked, has NaN there."""

    def __init__(self, columns: Mapping[str, list[float]] | None = None) -> None:
        first = "steps", "seconds", *RESULTS, "learning_rate", "entropy", "value_loss", "imitation"
        self.columns: dict[str, list[float]] = {name: [] for name in first}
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
