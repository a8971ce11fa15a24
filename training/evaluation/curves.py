"""Learning curves, with intervals across a method's runs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from training._common.files import check_input
from training.evaluation.plots import Point, plot
from training.evaluation.stats import t_margin

PROGRESS, HELD_OUT = "progress.csv", "held-out.csv"
_POINTS = 20


def kept_by(run: Path) -> dict[int, Path]:
    """The folders of the checkpoints that a run kept, by step."""
    names = {path: re.fullmatch(r"steps-([0-9]+)", path.name) for path in run.glob("steps-*")}
    return dict(sorted((int(name[1]), path) for path, name in names.items() if name))


def _read(path: Path, **kinds: type) -> pd.DataFrame:
    try:
        return pd.read_csv(check_input(path, 2**30), usecols=[*kinds], dtype=kinds, na_filter=False)
    except ValueError as error:
        raise ValueError(f"Cannot read {path} as training.ppo wrote it: {error}") from None


def across_runs(panel: str, line: str, runs: Sequence[pd.Series]) -> Iterator[Point]:
    """Each run's values are by steps. A point that some run lacks is left out."""
    for steps, values in pd.concat(runs, axis=1).dropna().sort_index().iterrows():
        mean, half = values.mean(), t_margin(values.to_numpy())
        interval = (mean - half, mean + half) if len(runs) > 1 else None
        yield Point(panel, line, steps / 1e6, mean, interval)


def curves_of(method: str, runs: Sequence[Path]) -> Iterator[Point]:
    """Wins in fair shares: in the training matches, and against any held-out agents."""
    logs = [_read(run / PROGRESS, steps=float, wins=float, fair_wins=float) for run in runs]
    stretch = min(log["steps"].to_numpy().max(initial=1) for log in logs) / _POINTS
    sums = [log.groupby(np.ceil(log["steps"] / stretch - 1e-9) * stretch).sum() for log in logs]
    shares = [each.wins / each.fair_wins for each in sums]
    yield from across_runs("training matches", method, shares)
    if all((run / HELD_OUT).exists() for run in runs):
        kinds = {"against": str, "players": int, "kept_at": int, "fair_shares": float}
        kept = [_read(run / HELD_OUT, **kinds) for run in runs]
        for against, players in kept[0].groupby(["against", "players"]).groups:
            own = [each[(each.against == against) & (each.players == players)] for each in kept]
            shares = [each.set_index("kept_at")["fair_shares"] for each in own]
            yield from across_runs(f"against {against}, {players} players", method, shares)


def plot_curves(path: Path, points: Sequence[Point]) -> None:
    """Training matches are played at temperature 1, and so understate the saved policy."""
    panels = [each.panel for each in points] or ["training matches"]
    fair = [Point(panel, "fair share", None, 1) for panel in dict.fromkeys(panels)]
    plot(path, [*points, *fair], "millions of steps", "wins in fair shares (95% band)", scale=1)
