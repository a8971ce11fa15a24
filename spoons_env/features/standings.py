"""What the scores say about the match."""

import math
from typing import Any, NamedTuple

import numpy as np

from spoons_env._compile import compiled, inlined, kernel
from spoons_env.rules import Rules

TARGET = Rules().target_score
OWN, NEXT = range(2)  # in arrays by player, the places of the observer and of the next player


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
def luck_to_come(highest: float, count: int, fit: Fit) -> float:
    """The spread of the points still to come, which grows as the root of the way left to go."""
    to_go = max(TARGET - highest, 0.0) + fit.margin + fit.crowd_margin / count
    return (fit.spread + fit.crowding / count) * math.sqrt(to_go)


@inlined
def _lead_and_luck(totals: np.ndarray, count: int, fit: Fit) -> tuple[float, float]:
    lowest = highest = totals[0]
    for place in range(1, count):
        lowest, highest = min(lowest, totals[place]), max(highest, totals[place])
    luck = luck_to_come(highest, count, fit) * max(1 - max(highest - TARGET, 0) / 40, _SURE)
    return lowest, luck


@inlined
def log_odds(lag: float, fit: Fit) -> float:
    return max(-lag * (1 + fit.bend * lag), -30.0)


@compiled
def estimate_chances(totals: np.ndarray, count: int, fit: Fit, out: np.ndarray) -> float:
    """Write each player's chance to win, by their lag over the luck to come. Return that luck."""
    lowest, luck = _lead_and_luck(totals, count, fit)
    whole = 0.0
    for place in range(count):
        out[place] = math.exp(log_odds((totals[place] - lowest) / luck, fit))
        whole += out[place]
    for place in range(count):
        out[place] /= whole
    return luck


@inlined
def stakes_of(chance: float, luck: float) -> float:
    """About how far one round moves a player's chance to win. It is never near 0."""
    return (chance * (1 - chance) + 0.03) * 80 / luck


@inlined
def exit_gains(read: Any, points: np.ndarray, out: np.ndarray) -> None:
    """For each player, what their going out now would gain the observer, in stakes."""
    totals, chances, scores, count = read["totals"], read["chances"], read["scores"], read["count"]
    before, luck = read["chance"][OWN], read["luck"]
    for leaving in range(count):
        for place in range(count):
            totals[place] = scores[place] + points[place] * (place != leaving)
        estimate_chances(totals, count, FITTED, chances)
        out[leaving] = min((chances[OWN] - before) / stakes_of(before, luck), 4.0)


@inlined
def series_exp(x: float) -> float:
    """Compute exp(x) for x from -30 to 0, as the 64th power of a series for x / 64.

    Unlike libm's, it is the same on every device, and a loop of these is vectorised.
    """
    x /= 64
    y = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * y)))
    for _ in range(6):
        y *= y
    return y


@inlined
def quick_exit_gains(read: Any, points: np.ndarray, out: np.ndarray) -> None:
    """A version of `exit_gains` that makes the features 15% faster, and differs in the last digits.

    Those digits break ties in a position's features, so only a move's features may use it.
    """
    totals, odds, scores, count = read["totals"], read["odds"], read["scores"], read["count"]
    before, unit = read["chance"][OWN], 1 / stakes_of(read["chance"][OWN], read["luck"])
    for leaving in range(count):
        for place in range(count):
            totals[place] = scores[place] + points[place] * (place != leaving)
        lowest, luck = _lead_and_luck(totals, count, FITTED)
        for place in range(count):
            odds[np.uint64(leaving * count + place)] = (totals[place] - lowest) * (1 / luck)
    for index in range((count * count + 15) & ~15):  # in whole vectors
        odds[index] = series_exp(log_odds(odds[index], FITTED))
    for leaving in range(count):
        whole = 0.0
        for place in range(count):
            whole += odds[np.uint64(leaving * count + place)]
        out[leaving] = min((odds[np.uint64(leaving * count)] / whole - before) * unit, 4.0)


@kernel
def fill_prospects(
    scores: np.ndarray, counts: np.ndarray, fit: Fit, chances: np.ndarray, stakes: np.ndarray
) -> None:
    for row, count in enumerate(counts):
        luck = estimate_chances(scores[row], count, fit, chances[row])
        for seat in range(scores.shape[1]):
            stakes[row, seat] = stakes_of(chances[row, seat], luck)
