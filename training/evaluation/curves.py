"""Learning curves of one method, with intervals across its runs."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from training._common.files import check_input
from training.evaluation import intervals

PROGRESS, HELD_OUT = "progress.csv", "held-out.csv"
Curve = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Steps, wins as a multiple of the fair share, and the half-width of a 95% interval."""
_POINTS = 20


def kept_by(run: Path) -> dict[int, Path]:
    """The folders of the checkpoints that a run kept, by step."""
    names = {path: re.fullmatch(r"steps-([0-9]+)", path.name) for path in run.glob("steps-*")}
    return dict(sorted((int(name[1]), path) for path, name in names.items() if name))


def _columns(path: Path, **kinds: type) -> dict[str, np.ndarray]:
    try:
        if "\0" in (text := check_input(path, 2**30).read_text("utf-8-sig")):
            raise ValueError("it is damaged, or is not UTF-8 text.")
        rows = list(csv.DictReader(text.splitlines()))
        return {name: np.array([row[name] for row in rows], kind) for name, kind in kinds.items()}
    except (KeyError, ValueError, TypeError, csv.Error) as error:
        raise ValueError(f"Cannot read {path} as training.ppo wrote it: {error}") from None


def _across(steps: np.ndarray, shares: np.ndarray) -> Curve:
    """`shares` is by run and point."""
    half = [np.ptp(intervals.mean_interval(p)) / 2 if len(shares) > 1 else 0 for p in shares.T]
    return steps, shares.mean(axis=0), np.array(half)


def training_curve(runs: Sequence[Path]) -> Curve:
    """The runs' mean curve, over the stretches in which every run finished some matches."""
    logs = [_columns(run / PROGRESS, steps=float, wins=float, fair_wins=float) for run in runs]
    edges = np.linspace(0, min(log["steps"].max(initial=1) for log in logs), _POINTS + 1)
    wins, fair = (
        np.array([np.histogram(log["steps"], edges, weights=log[column])[0] for log in logs])
        for column in ("wins", "fair_wins")
    )
    known = (fair > 0).all(axis=0)
    return _across(edges[1:][known], wins[:, known] / fair[:, known])


def held_out_curves(runs: Sequence[Path]) -> dict[str, Curve]:
    """A curve for each table, at the checkpoints that every run has kept."""
    if not all((run / HELD_OUT).exists() for run in runs):
        return {}
    points = []
    for run in runs:
        kinds = {"against": str, "players": int, "kept_at": int, "fair_shares": float}
        rows = zip(*_columns(run / HELD_OUT, **kinds).values(), strict=True)
        points.append({(f"against {a}, {n} players", steps): share for a, n, steps, share in rows})
    common, curves = sorted(set(points[0]).intersection(*points)), {}
    for table in dict.fromkeys(table for table, _ in common):
        steps = [each for name, each in common if name == table]
        shares = [[run[table, each] for each in steps] for run in points]
        curves[table] = _across(np.array(steps), np.array(shares))
    return curves
