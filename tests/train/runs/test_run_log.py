"""What a run makes of its log."""

import numpy as np
import pytest

from training.learner.log import Log
from training.runs.progress import curve, seconds_to_beat


def test_a_curve_pools_the_few_early_matches():
    wins = {"matches": [5, 295, 300, 0], "wins": [5, 70, 150, 0], "fair_wins": [1.25, 73.75, 75, 0]}
    steps, shares, _ = curve(Log({"steps": [1, 2, 3, 4]} | wins))
    assert steps.tolist() == [2, 3] and shares.tolist() == [1, 2]


@pytest.mark.parametrize(("rate", "least", "most"), [(0.25, 0, 0.05), (0.28, 0.95, 1)])
def test_a_learner_is_said_to_be_ahead_only_if_it_is(rate, least, most):
    rng, fixed = np.random.default_rng(0), {"matches": [200] * 500, "fair_wins": [50] * 500}
    logs = (
        Log({"seconds": range(1, 501), "wins": rng.binomial(200, rate, 500)} | fixed)
        for _ in range(400)
    )
    assert least <= np.mean([seconds_to_beat(log) is not None for log in logs]) <= most
