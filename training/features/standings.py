"""What the scores say about the match."""

import math

import numpy as np

from spoons_env._compile import inlined, kernel
from spoons_env.rules import Rules

TARGET = Rules().target_score

FITTED = (6.487, 10.641, 0.393, 16.403, 43.37)
"""Stored checkpoints depend on it. `python -m tools.fit_win_chance` compares it with a new fit."""

_SURE = 0.35  # of the usual luck, what is left when guessed totals are well past the target


@inlined
def _luck_to_come(highest: float, count: int, fit: tuple[float, ...]) -> float:
    """In points. It grows as the square root of the way still to go."""
    spread, crowding, _, margin, crowd_margin = fit
    to_go = max(TARGET - highest, 0.0) + margin + crowd_margin / count
    return (spread + crowding / count) * math.sqrt(to_go)


@inlined
def win_chances(totals: np.ndarray, count: int, fit: tuple[float, ...], out: np.ndarray) -> float:
    """A lead is worth its size over the luck still to come, which is returned."""
    lowest = highest = totals[0]
    for place in range(1, count):
        lowest, highest = min(lowest, totals[place]), max(highest, totals[place])
    luck = _luck_to_come(highest, count, fit) * max(1 - max(highest - TARGET, 0) / 40, _SURE)
    whole = 0.0
    for place in range(count):
        lag = (totals[place] - lowest) / luck
        out[place] = math.exp(max(-lag * (1 + fit[2] * lag), -30.0))
        whole += out[place]
    for place in range(count):
        out[place] /= whole
    return luck


@inlined
def _stakes(chance: float, luck: float) -> float:
    """About how far one round moves a player's chance to win. It is never near 0."""
    return (chance * (1 - chance) + 0.03) * 80 / luck


@inlined
def exit_gains(
    scores: np.ndarray, points: np.ndarray, count: int, work: np.ndarray, out: np.ndarray
) -> None:
    """For each player, what their going out now would gain the first player, in stakes."""
    totals, chances = work[0], work[1]
    luck = win_chances(scores, count, FITTED, chances)
    before = chances[0]
    for leaving in range(count):
        for place in range(count):
            totals[place] = scores[place] + points[place] * (place != leaving)
        win_chances(totals, count, FITTED, chances)
        out[leaving] = min((chances[0] - before) / _stakes(before, luck), 4.0)


@kernel
def _fill(scores: np.ndarray, counts: np.ndarray, fit: tuple[float, ...], out: np.ndarray) -> None:
    for row, count in enumerate(counts):
        luck = win_chances(scores[row], count, fit, out[0, row])
        for seat in range(scores.shape[1]):
            out[1, row, seat] = _stakes(out[0, row, seat], luck)


def fitted_chances(
    scores: np.ndarray, counts: np.ndarray, fit: tuple[float, ...] = FITTED
) -> tuple[np.ndarray, np.ndarray]:
    """By game and seat, the chance to win and the stakes. `counts` are the tables' sizes."""
    out = np.zeros((2, *scores.shape))
    _fill(np.ascontiguousarray(scores, float), counts, fit, out)
    return out[0], out[1]
