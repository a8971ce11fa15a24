"""A round's reward is the change that it makes in the chance to win the match, over the stakes."""

import numpy as np
from scipy.special import softmax

from training.features.standings import TARGET, fitted_chances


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
