"""Functions of the table of matches. Every interval is of 95%.

Matches that share deals are not independent, so the unit is the set, and across runs the seed.
Table sizes count equally.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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


class Sample(NamedTuple):
    """The few arrays that an estimate needs. Each of `amounts` is of the match in `rows`."""

    sets: np.ndarray
    players: np.ndarray
    runs: np.ndarray
    """By match, as the two above are: its run's place in `run_names`."""
    run_names: pd.Index
    rows: np.ndarray
    amounts: np.ndarray
    wholes: np.ndarray | None = None
    """What each amount is out of, if that is not 1."""

    @classmethod
    def of(cls, frame: pd.DataFrame, value: str = "win", out_of: str | None = None) -> "Sample":
        _check(frame, value, out_of or value)
        if frame.empty:
            raise ValueError("There are no rows to estimate from.")
        runs = frame["run"] if "run" in frame else pd.Series(0, frame.index)
        sets, players, amounts = (frame[name].to_numpy() for name in ("set", "players", value))
        wholes = frame[out_of].to_numpy() if out_of else None
        numbers, names = runs.factorize(sort=True)
        return cls(sets, players, numbers, names, np.arange(len(frame)), amounts, wholes)

    def where(self, is_chosen: np.ndarray) -> "Sample":
        at = np.flatnonzero(is_chosen)
        wholes = None if self.wholes is None else self.wholes[at]
        return self._replace(rows=self.rows[at], amounts=self.amounts[at], wholes=wholes)

    def sums(self, groups: np.ndarray | None = None) -> np.ndarray:
        """The sum of the amounts, and of their wholes, in each set or in other groups."""
        group = (self.sets if groups is None else groups)[self.rows]
        weights = 1 / self.players[self.rows].astype(float)
        wholes = weights if self.wholes is None else weights * self.wholes
        return np.array([np.bincount(group, each) for each in (weights * self.amounts, wholes)])

    def by_run(self) -> dict[Hashable, float]:
        sums = self.sums(self.runs)
        return {
            self.run_names[run]: _rate(sums[:, [run]]) for run in np.unique(self.runs[self.rows])
        }


def _check(rows: pd.DataFrame, *columns: str) -> None:
    if not isinstance(rows, pd.DataFrame):
        raise ValueError(f"Give the rows that to_frame() made, not a {type(rows).__name__}.")
    for name in ("set", "players", *columns):
        if name not in rows:
            hint = suggestion(name, [*map(str, rows.columns)])
            raise ValueError(f"The rows have no column {name!r}.{hint} Give what to_frame() made.")


def by_set(rows: pd.DataFrame, value: str = "win") -> np.ndarray:
    return np.divide(*Sample.of(rows, value).sums())


def _rate(sums: np.ndarray) -> float:
    amount, weight = sums.sum(axis=1)
    return float(amount / weight) if weight else 0.0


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


def _across_seeds(runs: np.ndarray, rate: float, deals: Interval, rows: int) -> Part:
    """The runs met the same deals, so their scatter leaves out that luck, and the two are added."""
    mean, seeds = float(runs.mean()), t_margin(runs)
    below, above = (math.hypot(seeds, end - rate) for end in deals)
    return Part(mean, (max(mean - below, 0.0), min(mean + above, 1.0)), rows // len(runs))


def _estimate(sample: Sample, matches: int | None = None) -> tuple[Part, int]:
    """Also return its number of runs. It may be only a part of each run's `matches`."""
    sums = sample.sums()
    runs = np.array([*sample.by_run().values()] if len(sample.run_names) > 1 else [_rate(sums)])
    if not 0 <= _rate(sums) <= 1 + 1e-9:
        raise ValueError("That column is not a share from 0 to 1. Name its whole in out_of.")
    share = min(len(sample.rows) / len(runs) / matches, 1) if matches else 1
    a_match = 1 / int(sample.players[sample.rows].min())
    deals = _deals_interval(sums, max(share, a_match))
    return _across_seeds(runs, _rate(sums), deals, len(sample.rows)), len(runs)


def estimate(rows: pd.DataFrame, value: str = "win", out_of: str | None = None) -> Part:
    """The mean of a column of shares, such as `win`, with an interval.

    Args:
        rows: Any rows from `to_frame` of one agent, or of one method. With several `run`s, the
            interval is across their seeds too.
        value: The column.
        out_of: A column to divide its sum by, as `races_lost` is out of `races`.
    """
    return _estimate(Sample.of(rows, value, out_of))[0]


def _with_each_opponent(opponents: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    which, lineups = opponents.factorize()
    seated_in: dict[str, list[int]] = {}
    for number, names in enumerate(lineups):
        for name in names.split(" + ") if isinstance(names, str) else names:  # a CSV has text
            seated_in.setdefault(name, []).append(number)
    for name in sorted(seated_in):
        yield name, np.isin(which, seated_in[name], kind="table")


def count_matches(rows: pd.DataFrame) -> int:
    """How many each run played, also if these are only some of their rows."""
    sizes, numbers = rows["players"].to_numpy(), rows["match"].to_numpy()
    return sum(int(numbers[sizes == size].max()) + 1 for size in pd.unique(sizes))


def by_number(sample: Sample, numbers: np.ndarray, matches: int) -> list[Part]:
    """For each round or race from 1, as far as every run has got."""
    parts = (
        sample.where(numbers == number) for number in range(1, int(numbers.max(initial=0)) + 1)
    )
    found = (_estimate(part, matches) for part in parts)
    return [part for part, runs in found if runs == len(sample.run_names)]


def by(rows: pd.DataFrame, column: str, value: str = "win") -> dict[Hashable, Part]:
    """An `estimate` for each value of a column, such as `round` or `seat`.

    With `opponents`, it is for each opponent, from the matches in which that one had a seat. A
    round, a race or an opponent that some `run` lacks is left out.
    """
    _check(rows, "match", column, value)
    if rows.empty:
        return {}
    sample, parts = Sample.of(rows, value), {}
    matches = None if column in ("agent", "run", "method") else count_matches(rows)
    groups: Iterable[tuple[Hashable, np.ndarray]]
    if column == "opponents":
        groups = _with_each_opponent(rows[column])
    else:
        which, keys = rows[column].factorize(sort=True)
        groups = ((key, which == number) for number, key in enumerate(keys.tolist()))
    for key, is_chosen in groups:
        part, runs = _estimate(sample.where(is_chosen), matches)
        if runs == len(sample.run_names) or column not in ("round", "race", "opponents"):
            parts[key] = part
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
    return _difference(Sample.of(first, value), Sample.of(second, value))


def _difference(*samples: Sample) -> Part:
    deviations = []
    for amounts, weights in (sums := [each.sums() for each in samples]):
        deviation = (amounts - amounts.sum() / weights.sum() * weights) / weights.sum()
        deviations.append(pd.Series(deviation)[weights > 0])
    gaps = deviations[0].sub(deviations[1], fill_value=0).to_numpy()
    deals = t_margin(gaps * len(gaps), imagined=1)  # which keeps it open when no set differs
    runs = [pd.Series(each.by_run()) for each in samples]
    mean, half = _rate(sums[0]) - _rate(sums[1]), math.hypot(deals, _seeds_margin(*runs))
    are_shares = all(0 <= each.amounts.min() <= each.amounts.max() <= 1 for each in samples)
    most = 1.0 if are_shares else math.inf
    interval = max(mean - half, -most), min(mean + half, most)
    return Part(mean, interval, len(samples[0].rows) // len(runs[0]))


def late_less_early(rounds: Sample, numbers: np.ndarray, usual_length: float) -> Part | None:
    """The rounds past half of a usual match, less those in its first quarter.

    They go by number, because a match's own last rounds are those that ended it.
    """
    is_early, is_late = numbers <= max(usual_length // 4, 1), numbers > max(usual_length // 2, 1)
    return _difference(rounds.where(is_late), rounds.where(is_early)) if is_late.any() else None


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
    runs = np.array([_graded_rate(own)[0] for _, own in rows.groupby("run")])
    return _across_seeds(
        runs, rate, (rate - margin - allowance, rate + margin + allowance), len(rows)
    )
