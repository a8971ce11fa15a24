"""A round's reward is the change that it makes in the chance to win the match, over the stakes."""

import numpy as np
from scipy.special import softmax

from spoons_env.actions import DRAW, FIRST_SHOW
from training.features.standings import TARGET, fitted_chances

# Holding back is often right with a small hand. Past these it is hoarding, which blocks rounds.
_MANY_CARDS, _MANY_TURNS = 12, 200


def prospects(
    scores: np.ndarray, seated: np.ndarray, estimate: str
) -> tuple[np.ndarray, np.ndarray]:
    """By game and seat, for matches that go on: the chance to win, and the next round's stakes.

    No move can change its own round's stakes, so dividing by them leaves the best policy as it is.
    """
    chances, stakes = fitted_chances(scores, seated.sum(axis=1))
    if estimate == "rough":
        to_go = np.maximum(TARGET - scores.max(axis=1, keepdims=True), 0)
        chances = softmax(np.where(seated, -scores / (30 + 0.2 * to_go), -np.inf), axis=1)
    return chances, stakes


def stalls(
    actions: np.ndarray, masks: np.ndarray, held: np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """Which choices draw when a card could be played, with a large hand or in a long round."""
    held_back = (actions >= FIRST_SHOW) & (actions <= DRAW) & masks[:, :FIRST_SHOW].any(axis=1)
    return held_back & ((held > _MANY_CARDS) | (turns > _MANY_TURNS))
