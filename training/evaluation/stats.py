"""Functions of the table of matches. Every interval is of 95%.

Matches that share deals are not independent, so the unit is the set, and across runs the seed.
Table sizes count equally.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from spoons_env.messages import suggestion

Interval = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """An estimate from some of a table's rows."""

    score: float
    """The mean of their column, or the difference of two means."""
    score_ci: Interval
    """A 95% interval."""
    matches: int
    """How many rows of each run it comes from."""


def _critical(freedom: float) -> float:
    return float(special.stdtrit(max(freedom, 1), 0.975))


def t_margin(values: np.ndarray, imagined: float = 0) -> float:
    """Half the width of a t interval for their mean, with `imagined` added to their scatter."""
    count, scatter = len(values), float(((values - values.mean()) ** 2).sum()) + imagined
    return _critical(count - 1) * math.sqrt(scatter / max(count - 1, 1) / count)


def _check(rows: pd.DataFrame, *columns: str) -> None:
    if not isinstance(rows, pd.DataFrame):
        raise ValueError(f"Give the rows that to_frame() made, not a {type(rows).__name__}.")
    for name in ("set", "players", *columns):
        if name not in rows:
            hint = suggestion(name, [*map(str, rows.columns)])
            raise ValueError(f"The rows have no column {name!r}.{hint} Give what to_frame() made.")


def _sums(rows: pd.DataFrame, value: str, out_of: str | None = None) -> np.ndarray:
    """By set: the sum of the column, and of what it is out of, which is by default 1 a row."""
    _check(rows, value, out_of or value)
    if rows.empty:
        raise ValueError("There are no rows to estimate from.")
    weights = 1 / rows["players"].to_numpy(float)
    totals = (
        weights * rows[value].to_numpy(),
        weights * rows[out_of].to_numpy() if out_of else weights,
    )
    return np.array([np.bincount(rows["set"].to_numpy(), each) for each in totals])


def by_set(rows: pd.DataFrame, value: str = "win") -> np.ndarray:
    return np.divide(*_sums(rows, value))


def _rate(sums: np.ndarray) -> float:
    amount, weight = sums.sum(axis=1)
    return float(amount / weight) if weight else 0.0


def _by_run(rows: pd.DataFrame, value: str, out_of: str | None = None) -> pd.Series:
    runs = rows.groupby("run") if _count_runs(rows) > 1 else [(0, rows)]
    return pd.Series({run: _rate(_sums(own, value, out_of)) for run, own in runs})


def _deals_interval(sums: np.ndarray, imagined: float) -> Interval:
    """Clopper and Pearson's interval at the sets' effective sample size (Korn and Graubard).

    One imagined set, as far from the mean as a set can be, allows for rare sets not yet seen. It
    has the weight `imagined`. At and near 0% and 100%, each set counts as a single trial.
    """
    (amounts, weights), rate = sums[:, sums[1] > 0], _rate(sums)
    if not (count := len(weights)):
        return 0.0, 1.0
    deviations = (amounts - rate * weights) / weights.mean()  # the delta method
    scatter = float(deviations @ deviations) + (imagined * max(rate, 1 - rate)) ** 2
    trials = weights.sum() ** 2 / (weights @ weights)
    trials = max(trials, count**2 * rate * (1 - rate) / scatter)
    trials *= (special.ndtri(0.975) / _critical(count - 1)) ** 2  # the variance is estimated
    wins, losses = rate * trials, (1 - rate) * trials
    low = float(special.betaincinv(wins, losses + 1, 0.025)) if rate > 1e-12 else 0.0
    high = float(special.betaincinv(wins + 1, losses, 0.975)) if rate < 1 - 1e-12 else 1.0
    return min(low, rate), max(high, rate)


def _across_seeds(runs: pd.Series, rate: float, deals: Interval, rows: int) -> Part:
    """The runs met the same deals, so their scatter leaves out that luck, and the two are added."""
    mean, seeds = float(runs.mean()), t_margin(runs.to_numpy())
    below, above = (math.hypot(seeds, end - rate) for end in deals)
    return Part(mean, (max(mean - below, 0.0), min(mean + above, 1.0)), rows // len(runs))


def estimate(
    rows: pd.DataFrame, value: str = "win", out_of: str | None = None, share: float = 1.0
) -> Part:
    """The mean of a column of shares, such as `win`, with an interval.

    Args:
        rows: Any rows from `to_frame` of one agent, or of one method. With several `run`s, the
            interval is across their seeds too.
        value: The column.
        out_of: A column to divide its sum by, as `races_lost` is out of `races`.
        share: The share of all the matches that these rows come from.
    """
    sums = _sums(rows, value, out_of)
    if not 0 <= _rate(sums) <= 1 + 1e-9:
        raise ValueError(f"{value} is not a share from 0 to 1. Name its whole in out_of.")
    deals = _deals_interval(sums, max(share, 1 / rows["players"].min()))  # at least one match
    return _across_seeds(_by_run(rows, value, out_of), _rate(sums), deals, len(rows))


def _distinct_names(opponents: tuple[str, ...] | str) -> set[str]:
    """A CSV has them as text."""
    return set(opponents.split(" + ") if isinstance(opponents, str) else opponents)


def _count_runs(rows: pd.DataFrame) -> int:
    return int(rows["run"].nunique()) if "run" in rows else 1


def by(rows: pd.DataFrame, column: str, value: str = "win") -> dict[Hashable, Part]:
    """An `estimate` for each value of a column, such as `round` or `seat`.

    With `opponents`, it is for each opponent, from the matches in which that one had a seat. A
    round, a race or an opponent that some `run` lacks is left out.
    """
    _check(rows, "match", column, value)
    rows = rows[rows.columns.intersection(["set", "players", "match", "run", column, value])]
    matches = (rows.groupby("players")["match"].max() + 1).sum()
    if column == "opponents":
        rows = rows.assign(opponents=rows[column].map(_distinct_names)).explode(column)
    parts, every_run = {}, _count_runs(rows)
    for key, own in rows.groupby(column):
        runs = _count_runs(own)
        if runs == every_run or column not in ("round", "race", "opponents"):
            share = 1 if column in ("agent", "run", "method") else len(own) / runs / matches
            parts[key] = estimate(own, value, share=min(share, 1))
    return parts


def _seeds_margin(first: pd.Series, second: pd.Series) -> float:
    """Welch's, unless both are of the same runs. A single run has no seeds to differ by."""
    if first.index.equals(second.index):
        return t_margin((first - second).to_numpy())
    counts = np.array([len(each) for each in (first, second) if len(each) > 1])
    variances = np.array([each.var() for each in (first, second) if len(each) > 1]) / counts
    if not variances.any():
        return 0.0
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    # With two runs, a scatter that is small by chance would claim the other's freedom.
    return _critical(1 if counts.min() == 2 < counts.max() else freedom) * math.sqrt(
        variances.sum()
    )


def difference(first: pd.DataFrame, second: pd.DataFrame, value: str = "win") -> Part:
    """The mean of a column in the first rows less that in the second, paired by set of deals.

    They may be two agents' or two methods' rows, or the late and the early rounds of one. Where
    they have several `run`s, the interval is across their seeds too.
    """
    deviations = []
    for amounts, weights in (sums := [_sums(rows, value) for rows in (first, second)]):
        deviation = (amounts - amounts.sum() / weights.sum() * weights) / weights.sum()
        deviations.append(pd.Series(deviation)[weights > 0])
    gaps = deviations[0].sub(deviations[1], fill_value=0).to_numpy()
    deals = t_margin(gaps * len(gaps), imagined=1)  # which keeps it open when no set differs
    runs = _by_run(first, value), _by_run(second, value)
    mean, half = _rate(sums[0]) - _rate(sums[1]), math.hypot(deals, _seeds_margin(*runs))
    most = 1.0 if all(rows[value].between(0, 1).all() for rows in (first, second)) else math.inf
    interval = max(mean - half, -most), min(mean + half, most)
    return Part(mean, interval, len(first) // len(runs[0]))


def late_less_early(rounds: pd.DataFrame, usual_length: float) -> Part | None:
    """The rounds past half of a usual match, less those in its first quarter.

    They go by number, because a match's own last rounds are those that ended it.
    """
    early = rounds[rounds["round"] <= max(usual_length // 4, 1)]
    late = rounds[rounds["round"] > max(usual_length // 2, 1)]
    return difference(late, early) if len(late) else None


def _graded_rate(rows: pd.DataFrame) -> tuple[float, float]:
    """Combine each set's counted and graded win rates, by the weight that scatters least.

    The counted rate gets little weight, unless the agent hardly ever wins. Imagined deviations
    allow for rare events not yet seen: a whole set in the count, and one match in the grades.
    """
    grades, sizes = by_set(rows, "graded"), rows["players"].unique()
    gaps = by_set(rows) - grades
    spread, gap_spread = grades - grades.mean(), gaps - gaps.mean()
    weight = float(np.clip(-(spread @ gap_spread) / (gap_spread @ gap_spread + 1), 0, 1))
    combined, a_match = grades + weight * gaps, 1 / (int(sizes.min()) * len(sizes))
    return float(combined.mean().clip(0, 1)), t_margin(combined, weight**2 + a_match**2)


def graded(rows: pd.DataFrame, allowance: float) -> Part:
    """The win rate from the column `graded`. `allowance` widens it for the bias of grading."""
    rate, margin = _graded_rate(rows)
    runs = pd.Series([_graded_rate(own)[0] for _, own in rows.groupby("run")])
    return _across_seeds(
        runs, rate, (rate - margin - allowance, rate + margin + allowance), len(rows)
    )
