"""Scores as pictures, with a panel for each task."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from training.evaluation import stats
from training.evaluation.plots import Point, plot
from training.evaluation.report import Row
from training.evaluation.table import Unit
from training.suite import scorecard
from training.suite.scoring import Score

_LEAST_REACHED = 0.1  # what a smaller share of the matches reach is too noisy to draw


def _along_the_match(score: Score, unit: Unit, value: str) -> Iterator[Point]:
    """Each bin is twice as wide as the one before, because a learner changes fastest at first."""
    rows = score.to_frame(unit)
    rows = rows.assign(bin=np.ceil(np.log2(rows[unit])))
    middles, line = rows.groupby("bin")[unit].mean(), score.agent + scorecard.marks(vars(score))
    for number, part in stats.by(rows, "bin", value).items():
        if part.matches >= _LEAST_REACHED * score.matches and len(middles) > 1:
            yield Point(score.task, line, middles[number], part.score, part.score_ci)


def write_pictures(folder: Path, rows: Sequence[Row], methods: Sequence[Score]) -> None:
    """`methods` has one score for each method and task: across its seeds, where it has several."""
    key = "".join(f"\n{line}" for line in scorecard.key(rows))
    scores = []
    for row, kind in itertools.product(rows, ("score", "graded")):
        if row.get(kind) is not None:
            name = row["agent"] + scorecard.marks(row)
            scores.append(Point(row["task"], kind, name, row[kind], row[f"{kind}_ci"]))
    opponents = [
        Point(each.task, each.agent + scorecard.marks(vars(each)), name, part.score, part.score_ci)
        for each in methods
        for name, part in each.by_opponent.items()
        if len(each.by_opponent) > 1
    ]
    rounds = [point for each in methods for point in _along_the_match(each, "round", "win")]
    races = [point for each in methods for point in _along_the_match(each, "race", "lost")]
    pictures = {
        "scorecard": (scores, "score, % (95% interval)", ""),
        "by_opponent": (opponents, "score with that opponent at the table, % (95% interval)", ""),
        "by_round": (rounds, "round of the match (95% bands)", "rounds won, or races not lost, %"),
        "by_race": (races, "race of the match (95% bands)", "races lost, %"),
    }
    for name, (points, x, y) in pictures.items():
        for suffix in (".png", ".pdf") if points else ():
            plot(folder / f"{name}{suffix}", points, x + key, y)
