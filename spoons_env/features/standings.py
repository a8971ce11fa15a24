"""What the scores say about the match."""

import math
from typing import Any, NamedTuple

import numpy as np

from spoons_env._compile import inlined, kernel
from spoons_env.rules import Rules

TARGET = Rules().target_score


class Fit(NamedTuple):
    spread: float
    crowding: float
    """Added to the spread, over the number of players."""
    bend: float
    """How much faster than exponentially a large lag costs."""
    margin: float
    """Points by which the last round overshoots the target."""
    crowd_margin: float


FITTED = Fit(6.487, 10.641, 0.393, 16.403, 43.37)
"""Stored checkpoints depend on it. `python -m tools.fit_win_chance` compares it with a new fit."""

_SURE = 0.35  # of the usual luck, what is left when guessed totals are well past the target


@inlined
def _luck_to_come(highest: float, count: int, fit: Fit) -> float:
    """In points. It grows as the square root of the way still to go."""
    to_go = max(TARGET - highest, 0.0) + fit.margin + fit.crowd_margin / count
    return (fit.spread + fit.crowding / count) * math.sqrt(to_go)


@inlined
def estimate_chances(totals: np.ndarray, count: int, fit: Fit, out: np.ndarray) -> float:
    """A lead is worth its size over the luck still to come, which is returned."""
    lowest = highest = totals[0]
    for place in range(1, count):
        lowest, highest = min(lowest, totals[place]), max(highest, totals[place])
    luck = _luck_to_come(highest, count, fit) * max(1 - max(highest - TARGET, 0) / 40, _SURE)
    whole = 0.0
    for place in range(count):
        lag = (totals[place] - lowest) / luck
        out[place] = math.exp(max(-lag * (1 + fit.bend * lag), -30.0))
        whole += out[place]
    for place in range(count):
        out[place] /= whole
    return luck


@inlined
def _stakes(chance: float, luck: float) -> float:
    """About how far one round moves a player's chance to win. It is never near 0."""
    return (chance * (1 - chance) + 0.03) * 80 / luck


@inlined
def exit_gains(read: Any, points: np.ndarray, out: np.ndarray) -> None:
    """For each player, what their going out now would gain the observer, in stakes."""
    totals, chances, scores, count = read["totals"], read["chances"], read["scores"], read["count"]
    before, luck = read["chance"][0], read["luck"]
    for leaving in range(count):
        for place in range(count):
            totals[place] = scores[place] + points[place] * (place != leaving)
        estimate_chances(totals, count, FITTED, chances)
        out[leaving] = min((chances[0] - before) / _stakes(before, luck), 4.0)


@kernel
def fill_prospects(
    scores: np.ndarray, counts: np.ndarray, fit: Fit, chances: np.ndarray, stakes: np.ndarray
) -> None:
    for row, count in enumerate(counts):
        luck = estimate_chances(scores[row], count, fit, chances[row])
        for seat in range(scores.shape[1]):
            stakes[row, seat] = _stakes(chances[row, seat], luck)
