"""Intervals cover the truth."""

import numpy as np
import pytest

from training.evaluation import intervals


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.25, 0.6, 0.995])
@pytest.mark.parametrize("sets", [10, 300])
@pytest.mark.parametrize("shared_luck", [0, 0.5, 1])
def test_intervals_cover_the_truth(rate, sets, shared_luck):
    rng = np.random.default_rng(0)
    own, common = rng.random((1000, sets, 4)) < rate, rng.random((1000, sets, 1)) < rate
    wins = np.where(rng.random((1000, sets, 1)) < shared_luck, common, own).mean(axis=2)
    low, high = np.array([intervals.rate_interval(values) for values in wins]).T
    covered = ((low <= rate) & (rate <= high)).mean()
    assert covered > 0.925 and (covered < 0.975 or sets * min(rate, 1 - rate) < 50)


def test_intervals_stay_open_at_the_ends():
    edge = 0.025 ** (1 / 97.57)  # 100 sets, less the t correction of (1.960 / 1.984) ** 2
    assert intervals.rate_interval(np.zeros(100)) == pytest.approx((0, 1 - edge), abs=1e-4)
    assert intervals.rate_interval(np.ones(100)) == pytest.approx((edge, 1), abs=1e-4)
    assert intervals.difference_interval(np.zeros(100))[1] > 0


def test_intervals_of_differences_and_across_seeds_cover_the_truth():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(600):
        luck = rng.uniform(-0.2, 0.2, 200)
        low, high = intervals.difference_interval(
            np.subtract(*rng.binomial(4, [0.35 + luck, 0.3 + luck]) / 4)
        )
        covered[0] += low <= 0.05 <= high
        low, high = intervals.seeds_interval(
            rng.binomial(4, luck + rng.normal(0.4, 0.03, (3, 1))) / 4
        )
        covered[1] += low <= 0.4 <= high
    assert (covered / 600 > 0.93).all()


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
        low, high = intervals.methods_interval(first, second)
        covered += low <= 0.05 <= high
    assert covered / 400 >= 0.92
