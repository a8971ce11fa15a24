"""Intervals cover the truth, and are not much wider than they must be."""

import numpy as np
import pandas as pd
import pytest

import training
from training.evaluation import by, difference, estimate, stats


def rows_of(wins, name="", **more):
    """A row for each set, or for each run and set."""
    runs, sets = np.indices(np.atleast_2d(wins).shape).reshape(2, -1)
    columns = {"players": 4, "set": sets, "run": runs + 100 * len(name), "win": np.ravel(wins)}
    return pd.DataFrame(columns | more)


def covers(part, truth):
    return part.score_ci[0] <= truth <= part.score_ci[1]


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.25, 0.6, 0.995])
@pytest.mark.parametrize("sets", [10, 300])
@pytest.mark.parametrize("shared_luck", [0, 0.5, 1])
def test_intervals_cover_the_truth(rate, sets, shared_luck):
    rng = np.random.default_rng(0)
    own, common = rng.random((1000, sets, 4)) < rate, rng.random((1000, sets, 1)) < rate
    wins = np.where(rng.random((1000, sets, 1)) < shared_luck, common, own).mean(axis=2)
    sums = np.stack([wins, np.ones_like(wins)], axis=1)
    low, high = np.array([stats._deals_interval(each, 1) for each in sums]).T
    covered = ((low <= rate) & (rate <= high)).mean()
    assert covered > 0.925 and (covered < 0.975 or sets * min(rate, 1 - rate) < 50)


def test_intervals_stay_open_at_the_ends():
    edge = 0.025 ** (1 / 97.57)  # 100 sets, less the t correction of (1.960 / 1.984) ** 2
    none, every = rows_of(np.zeros(100)), rows_of(np.ones(100))
    assert estimate(none).score_ci == pytest.approx((0, 1 - edge), abs=1e-4)
    assert estimate(every).score_ci == pytest.approx((edge, 1), abs=1e-4)
    assert difference(none, none).score_ci[1] > 0


def test_intervals_of_differences_ratios_and_seeds_cover_the_truth():
    rng, covered = np.random.default_rng(0), np.zeros(3)
    for _ in range(400):
        luck, races = rng.uniform(-0.2, 0.2, 200), rng.poisson(6, 60)
        pair = rng.binomial(4, [0.35 + luck, 0.3 + luck]) / 4
        seeds = rng.binomial(4, luck + rng.normal(0.4, 0.03, (3, 1))) / 4
        lost = rows_of(rng.binomial(races, 0.25), races=races)
        parts = (
            difference(*map(rows_of, pair)),
            estimate(rows_of(seeds)),
            estimate(lost, "win", "races"),
        )
        covered += [*map(covers, parts, (0.05, 0.4, 0.25))]
    assert (covered / 400 > 0.93).all() and (covered < 400).all()


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [(2, 2), (2, 6), (3, 3), (3, 10), (5, 1)], ids=str)
@pytest.mark.parametrize("scatter", [(0, 0), (0.03, 0.03), (0.08, 0.01)], ids=str)
def test_the_interval_of_a_difference_covers_the_truth(seeds, scatter):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        luck = rng.uniform(-0.15, 0.15, 300)
        first, second = (
            rng.binomial(4, (rate + luck + rng.normal(0, spread * (n > 1), (n, 1))).clip(0, 1)) / 4
            for rate, spread, n in zip((0.45, 0.4), scatter, seeds, strict=True)
        )
        covered += covers(difference(rows_of(first), rows_of(second, "other")), 0.05)
    assert covered / 400 >= 0.92


def test_a_difference_across_seeds_has_welchs_interval():
    """Three runs each, whose means have a variance of 0.01 / 3: t is 2.776, at 4 degrees."""
    first, second = (
        np.outer(rates, np.ones(10**4)) for rates in ([0.4, 0.5, 0.6], [0.1, 0.2, 0.3])
    )
    found = difference(rows_of(first), rows_of(second, "other"))
    half = 2.776 * (0.02 / 3) ** 0.5
    assert found.score_ci == pytest.approx((0.3 - half, 0.3 + half), abs=1e-3)


@pytest.mark.parametrize(("agent", "task"), [("greedy", "race"), ("greedy", "strangers")])
def test_the_intervals_by_opponent_are_about_as_wide_as_their_scatter(agent, task):
    """Samples of 100 sets are drawn from a larger table, whose own rates are the truth."""
    rows = training.score(agent, task, sets=500).to_frame()[["players", "opponents", "score"]]
    rng, samples = np.random.default_rng(0), []
    numbers = {"match": np.arange(400), "set": np.arange(400) // 4}
    for _ in range(60):
        drawn = 4 * rng.integers(500, size=(100, 1)) + np.arange(4)
        samples.append(by(rows.iloc[drawn.ravel()].assign(**numbers), "opponents", "score"))
    whole = rows.assign(match=rows.index, set=rows.index // 4)
    covered, widths = [], []
    for name, truth in by(whole, "opponents", "score").items():
        parts = [each[name] for each in samples]
        covered += [covers(part, truth.score) for part in parts]
        scatter = np.std([part.score for part in parts])
        widths.append(np.mean([np.ptp(part.score_ci) for part in parts]) / (2 * 1.96 * scatter))
    assert np.mean(covered) > 0.93 and np.mean(widths) < 1.35
