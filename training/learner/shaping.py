"""A round's reward is the change that it makes in the chance to win the match."""

import numpy as np
from scipy.special import softmax

from spoons_env import Rules

_TARGET = Rules().target_score

FITTED = (6.487, 10.641, 0.393, 16.403, 43.37)
"""From `python -m tools.fit_win_chance`."""


def fitted_logits(scores: np.ndarray, seated: np.ndarray, fit: tuple[float, ...]) -> np.ndarray:
    """A lead is worth its size over the luck still to come, which grows as a square root."""
    spread, crowding, curve, margin, crowd_margin = fit
    share = 1 / seated.sum(axis=1, keepdims=True)
    to_go = np.maximum(_TARGET - scores.max(axis=1, keepdims=True), 0)
    behind = scores - np.where(seated, scores, np.inf).min(axis=1, keepdims=True)
    lag = behind / ((spread + crowding * share) * np.sqrt(to_go + margin + crowd_margin * share))
    return -lag * (1 + curve * lag)


def win_chance(scores: np.ndarray, seated: np.ndarray, estimate: str) -> np.ndarray:
    """By game and seat, for matches that go on."""
    if estimate == "fitted":
        logits = fitted_logits(scores, seated, FITTED)
    else:
        logits = -scores / (30 + 0.2 * np.maximum(_TARGET - scores.max(axis=1, keepdims=True), 0))
    return softmax(np.where(seated, logits, -np.inf), axis=1)
