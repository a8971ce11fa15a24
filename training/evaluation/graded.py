"""A win rate from graded moves: `expert`'s rate, plus what the agent's moves gained over its."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spoons_env import Rules, grading
from training.agents.fit import members
from training.agents.search import Search
from training.evaluation import intervals
from training.evaluation.entrants import Entrant


class Estimate(NamedTuple):
    rate: float
    margin: float
    """Half the width of a 95% interval for the sampling error alone."""

    def interval(self, rules: Rules) -> intervals.Interval:
        half = self.margin + grading.allowance(rules)
        return max(self.rate - half, 0.0), min(self.rate + half, 1.0)


def check_gradable(opponents: Sequence[Entrant], rules: Rules) -> None:
    grading.check_applies(rules)
    for opponent in opponents:
        if not grading.is_expert(opponent.policy):
            raise ValueError(
                f"Matches against {opponent.name} cannot be graded, as moves are valued against "
                "expert with its usual manners. Play against expert, or use the counted score."
            )


def check_agents_gradable(agents: Sequence[Entrant]) -> None:
    for agent in agents:
        if any(grading.is_search(p) or isinstance(p, Search) for p in members([agent.policy])):
            raise ValueError(
                f"{agent.name} cannot be graded. A search picks the moves that do best on sampled "
                "hands, so a grade from such hands flatters it. Use the counted score."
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
