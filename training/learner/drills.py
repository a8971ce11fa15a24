"""Made-up scores for a round to start from, so that rounds are practised as much as they matter.

In real matches, many rounds are played with the match all but lost, and few decide it.
"""

import numpy as np

from training.features.standings import TARGET, fitted_chances

_CANDIDATES = 12
_SCATTER = 4.3  # totals' deviation over the root of the highest, as in matches against experts
_STEP = 5  # every card's points are a multiple of this


def drill_scores(seated: np.ndarray, learning: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each game, one of a few likely standings, drawn by the stakes of the learner's seats."""
    games = len(seated)
    seated, learning = (seats.repeat(_CANDIDATES, axis=0) for seats in (seated, learning & seated))
    highest = rng.integers(0, TARGET, (len(seated), 1))
    luck = np.where(seated, rng.normal(size=seated.shape), -np.inf)
    below = (luck.max(axis=1, keepdims=True) - luck) * _SCATTER * np.sqrt(highest + 1)
    scores = np.maximum(highest - below, 0) // _STEP * _STEP
    stakes = (fitted_chances(scores, seated.sum(axis=1))[1] * learning).sum(axis=1)
    picks = (np.log(stakes) + rng.gumbel(size=len(stakes))).reshape(games, -1).argmax(axis=1)
    return scores[_CANDIDATES * np.arange(games) + picks]
