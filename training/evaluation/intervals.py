"""95% intervals. Matches that share deals are not independent, so the unit is the set."""

import math

import numpy as np
from scipy import special

Interval = tuple[float, float]


def _critical(units: int) -> float:
    return float(special.stdtrit(max(units - 1, 1), 0.975))


def rate_interval(sets: np.ndarray) -> Interval:
    """Clopper and Pearson's interval at the sets' effective sample size (Korn and Graubard).

    One imagined set, as far from the mean as a set can be, allows for rare sets not yet seen.
    So at and near 0% and 100% each set counts as a single trial.
    """
    count, rate = len(sets), float(sets.mean())
    worst = rate * (1 - rate)
    scatter = float(((sets - rate) ** 2).sum()) + max(rate, 1 - rate) ** 2
    trials = count * count / min(scatter / worst, count) if worst > 1e-12 else count
    trials *= (float(special.ndtri(0.975)) / _critical(count)) ** 2  # the variance is estimated
    wins, losses = rate * trials, (1 - rate) * trials
    low = float(special.betaincinv(wins, losses + 1, 0.025)) if rate > 1e-12 else 0.0
    high = float(special.betaincinv(wins + 1, losses, 0.975)) if rate < 1 - 1e-12 else 1.0
    return min(low, rate), max(high, rate)


def ratio_interval(amounts: np.ndarray, weights: np.ndarray) -> Interval:
    """For the rate `amounts.sum() / weights.sum()`, where the sets have unequal weights."""
    amounts, weights = amounts[weights > 0], weights[weights > 0]
    if not len(weights):
        return 0.0, 1.0
    rate = float(amounts.sum() / weights.sum())
    linearised = rate + (amounts - rate * weights) / weights.mean()  # the delta method
    low, high = rate_interval(linearised)
    return max(min(low, rate), 0.0), min(max(high, rate), 1.0)


def t_margin(scatter: float, count: int) -> float:
    """Half the width of a t interval for a mean, from the sum of the squared deviations."""
    return _critical(count) * math.sqrt(scatter / max(count - 1, 1) / count)


def difference_interval(differences: np.ndarray) -> Interval:
    """A paired t interval. One imagined set that differs by 1 keeps it open when none differs."""
    mean = float(differences.mean())
    half = t_margin(float(((differences - mean) ** 2).sum()) + 1, len(differences))
    return max(mean - half, -1.0), min(mean + half, 1.0)


def mean_interval(values: np.ndarray) -> Interval:
    """A t interval for the mean of two or more independent runs."""
    mean = float(values.mean())
    half = _critical(len(values)) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return mean - half, mean + half


def seeds_interval(by_run: np.ndarray) -> Interval:
    """For a method's win rate, from its runs' values in each set."""
    return across_runs(by_run.mean(axis=1), rate_interval(by_run.mean(axis=0)))


def across_runs(rates: np.ndarray, deals: Interval) -> Interval:
    """For the mean of some runs' rates, which has the interval `deals` for the luck of the deals.

    The runs met the same deals, so their scatter leaves out that luck; it is added.
    """
    mean, (low, high), (deals_low, deals_high) = float(rates.mean()), mean_interval(rates), deals
    below, above = (
        math.hypot(mean - low, mean - deals_low),
        math.hypot(high - mean, deals_high - mean),
    )
    return max(mean - below, 0.0), min(mean + above, 1.0)


def methods_interval(first: np.ndarray, second: np.ndarray) -> Interval:
    """For the difference of two methods, from their runs' values in the same sets.

    Welch's interval across the runs is widened by the luck of the deals, in which they are paired.
    One with a single run is taken to have no seeds to differ by.
    """
    runs = [each.mean(axis=1) for each in (first, second) if len(each) > 1]
    variances = np.array([each.var(ddof=1) / len(each) for each in runs])
    across_seeds = 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in runs]).sum()
        # With two runs, a scatter that is small by chance would claim the other's freedom.
        freedom = 1 if min(map(len, runs)) == 2 and len(set(map(len, runs))) > 1 else freedom
        across_seeds = float(special.stdtrit(freedom, 0.975)) * math.sqrt(variances.sum())
    paired = first.mean(axis=0) - second.mean(axis=0)
    (low, high), mean = difference_interval(paired), float(paired.mean())
    half = math.hypot(across_seeds, max(mean - low, high - mean))
    return max(mean - half, -1.0), min(mean + half, 1.0)
