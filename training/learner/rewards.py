"""What the learner is paid. It is worked out from two steps, and so needs no memory."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from spoons_env import LAYOUT, Rules, Step, actions, features
from training.evaluation.matches import shares_of_the_win

# Holding back is often right with a small hand. Past these it is hoarding, which blocks rounds.
_MANY_CARDS, _MANY_TURNS = 12, 200
POINTS_A_ROUND = 35
"""Under `max_rounds`, each round after the next leaves as much luck as this many points to go."""


class Standings(NamedTuple):
    """By match and absolute seat."""

    scores: np.ndarray
    seated: np.ndarray
    points_to_go: np.ndarray


def _fact(step: Step, rows: np.ndarray, name: str) -> np.ndarray:
    fact = LAYOUT[name]
    return step.observation[rows[:, None], fact.indices.ravel()].astype(float) * fact.scale


def standings(step: Step, rows: np.ndarray, rules: Rules) -> Standings:
    """Of the matches in which these rows' choices are due."""
    seats, width = step.seats[rows], step.scores.shape[1]
    by_place = np.rint(_fact(step, rows, "score") * rules.target_score)
    is_seat = seats[:, :, None] == np.arange(width)
    scores = (by_place[:, :, None] * is_seat).sum(axis=1)
    to_go = rules.target_score - scores.max(axis=1)
    if rules.max_rounds:
        later_rounds = np.rint(1 / _fact(step, rows, "rounds_left")[:, 0]) - 1
        to_go = np.minimum(to_go, POINTS_A_ROUND * later_rounds)
    return Standings(scores, is_seat.any(axis=1), np.maximum(to_go, 0))


def prospects(now: Standings, estimate: str) -> tuple[np.ndarray, np.ndarray]:
    """By match and seat: the chance to win, and about how far the next round will move it."""
    chances, stakes = features.prospects(now.scores, now.seated.sum(axis=1), now.points_to_go)
    if estimate == "rough":
        leads = -now.scores / (30 + 0.2 * now.points_to_go[:, None])
        chances = softmax(np.where(now.seated, leads, -np.inf), axis=1)
    return chances, stakes


def pay(
    step: Step, after: Step, rules: Rules, reward: str, estimate: str
) -> tuple[np.ndarray, np.ndarray]:
    """Rewards by game and seat, and which games' episodes ended. `after` must pay for wins."""
    if reward == "win":
        return after.rewards.copy(), after.done
    rewards, ended = np.zeros_like(after.rewards), np.zeros_like(after.done)
    if not len(rows := np.flatnonzero(after.round_over)):
        return rewards, ended
    before, done = standings(step, rows, rules), after.done[rows]
    # Not `round_over`, which also reports rounds that had ended before anybody was asked.
    points = after.scores[rows] - before.scores
    ended[rows] = done | points.any(axis=1)
    if reward == "points":
        others = (points.sum(axis=1, keepdims=True) - points) / (before.seated.sum(1) - 1)[:, None]
        rewards[rows] = (others - points) / 100 * before.seated
    else:
        # No move can change its own round's stakes, so dividing by them favours no other policy.
        chances, stakes = prospects(before, estimate)
        won = shares_of_the_win(after.rewards[rows], before.seated)
        later = np.where(done[:, None], won, prospects(standings(after, rows, rules), estimate)[0])
        rewards[rows] = (later - chances) / stakes
    return rewards, ended


def stalls(step: Step, rows: np.ndarray, chosen: np.ndarray, rules: Rules) -> np.ndarray:
    """Which choices draw when a card could be played, with a large hand or in a long round."""
    could_play = step.action_mask[rows, : actions.show(0)].any(axis=1)
    held_back = (chosen >= actions.show(0)) & (chosen <= actions.DRAW) & could_play
    held, turns = _fact(step, rows, "hand_size")[:, 0], _fact(step, rows, "turns")[:, 0]
    return held_back & ((held > _MANY_CARDS) | (np.rint(turns * rules.max_turns) > _MANY_TURNS))
