"""A win rate from graded moves: `expert`'s rate, plus what the agent's moves gained over its."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spoons_env import Rules, grading
from training.evaluation import intervals
from training.evaluation.entrants import Entrant

# The bias that the table in docs/grading.md shows.
BIAS_IN_A_ROUND, BIAS_IN_A_MATCH = 0.005, 0.02


class Estimate(NamedTuple):
    rate: float
    margin: float
    """Half the width of a 95% interval for the sampling error alone."""

    def interval(self, rules: Rules) -> intervals.Interval:
        is_one_round = rules.max_rounds == 1 or rules.target_score == 1
        half = self.margin + (BIAS_IN_A_ROUND if is_one_round else BIAS_IN_A_MATCH)
        return max(self.rate - half, 0.0), min(self.rate + half, 1.0)


def check_gradable(opponents: Sequence[Entrant], rules: Rules) -> None:
    grading.check_applies(rules)
    for opponent in opponents:
        if not grading.is_expert(opponent.policy):
            raise ValueError(
                f"Matches against {opponent.name} cannot be graded, as moves are valued against "
                "expert with its usual manners. Play against expert, or use the counted score."
            )


def estimate(counted: np.ndarray, graded: np.ndarray, seats: float) -> Estimate:
    """Combine each set's counted and graded win rates, by the weight that scatters least.

    The counted rate gets little weight, unless the agent hardly ever wins. Imagined deviations
    allow for rare events not yet seen: a whole set in the count, and one match in the grades.
    """
    gaps = counted - graded
    spread, gap_spread = graded - graded.mean(), gaps - gaps.mean()
    weight = float(np.clip(-(spread @ gap_spread) / (gap_spread @ gap_spread + 1), 0, 1))
    scatter = ((spread + weight * gap_spread) ** 2).sum() + weight**2 + 1 / seats**2
    rate = np.clip(graded.mean() + weight * gaps.mean(), 0, 1)
    return Estimate(float(rate), intervals.t_margin(float(scatter), len(graded)))
