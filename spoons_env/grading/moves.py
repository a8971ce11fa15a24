"""The values of one decision's moves.

Moves are compared on the same sampled hands, which the belief filter draws from the seat's own
history. No hidden card is read.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spoons_env._checks import MAX_SEED, whole
from spoons_env._compile import kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.bots.decide import SETTINGS, decide_from_sight
from spoons_env.bots.rollouts import ROLLOUTS, deal_sample, roll_out
from spoons_env.engine.bits import size
from spoons_env.engine.entry import seed_of_episode
from spoons_env.engine.sampling import set_beliefs
from spoons_env.engine.state import SIGHT, Array, blank, players
from spoons_env.events import Kind
from spoons_env.features import belief_filter
from spoons_env.features.belief_filter import BELIEFS
from spoons_env.game import View
from spoons_env.game.game import checked_action
from spoons_env.grading.chances import STANDINGS, chance_to_win
from spoons_env.grading.limits import EXPERT, check_applies
from spoons_env.messages import brief
from spoons_env.rules import Phase

MAX_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Grades:
    """The worth of one decision's moves, with its noise. `grade` makes it."""

    values: Array = field(repr=False)
    """For each of the 131 actions, the chance to win after it, or NaN if it is not legal."""
    expert: int
    """`expert`'s move."""
    _view: View = field(repr=False)
    _by_sample: dict[int, Array] = field(repr=False)

    @property
    def best(self) -> int:
        """The move of the highest value, which is `expert`'s in a tie."""
        best = int(np.nanargmax(self.values))
        return best if self.values[best] > self.values[self.expert] else self.expert

    def error(self, move: int, other: int) -> float:
        """The standard error of `values[move] - values[other]`, paired by sample."""
        first, second = (self._by_sample[checked_action(self._view, m)] for m in (move, other))
        return float((first - second).std(ddof=1)) / math.sqrt(len(first))


@kernel
def _follow_round(events: Array, likelihoods: Array, raw_sight: Array, raw: Array) -> bool:
    """Run the belief filter over this round's events, and return whether they add up to the view.

    They do not in a position that was sampled, or set up with uneven hands.
    """
    beliefs, public = raw.view(BELIEFS)[0], raw_sight.view(SIGHT)[0]["public"]
    count = players(public)
    first = len(events) - 1
    while first >= 0 and belief_filter.event_at(events, first, count)[1] != Kind.ROUND_START:
        first -= 1
    if first < 0:
        return False
    for index in range(first, len(events)):
        event = belief_filter.event_at(events, index, count)
        belief_filter.observe_action(beliefs, likelihoods, count, event)
        belief_filter.observe_outcome(beliefs, count, event)
    for seat in range(count):
        if beliefs["hidden"][seat] != public["hand_sizes"][seat] - size(public["shown"][seat]):
            return False
    return beliefs["in_stock"] == public["stock_size"]


def _beliefs(view: View) -> Array | None:
    if view._beliefs is not None:
        return view._beliefs
    events, raw = view._past.history(view.seat, view._moves), blank(BELIEFS)
    if _follow_round(events, belief_filter.fitted(), view._raw, raw):
        return raw.view(BELIEFS)[0]["likelihood_ratios"]
    return None


@kernel
def _fill_outcomes(
    settings: Array,
    raw_sight: Array,
    moves: Array,
    scratch: tuple[Array, Array],
    stream: Array,
    out: Array,
) -> None:
    raw_rollouts, raw_standings = scratch
    sight, rollouts = raw_sight.view(SIGHT)[0], raw_rollouts.view(ROLLOUTS)[0]
    w, seat = settings.view(SETTINGS)[0]["weights"][players(sight["public"])], sight["seat"]
    for sample in range(out.shape[1]):
        deal_sample(sight, rollouts, stream)
        for index, move in enumerate(moves):
            end = roll_out(w, rollouts, seat, move)
            out[index, sample] = chance_to_win(end, seat, raw_standings)


def _outcomes(view: View, moves: Sequence[int], seed: int, samples: int) -> Array:
    """By move and sample, the chance to win as the round ends."""
    rollouts, out = blank(ROLLOUTS), np.empty((len(moves), samples))
    set_beliefs(rollouts.view(ROLLOUTS)["work"], _beliefs(view))
    stream = np.array([seed_of_episode(np.uint64(seed), 0)], np.uint64)
    scratch = rollouts, blank(STANDINGS)
    _fill_outcomes(EXPERT, view._raw, np.array(moves), scratch, stream, out)
    return out


def experts_move(view: View) -> int:
    """Outside the race, it does not depend on the stream."""
    return int(decide_from_sight(EXPERT, view._raw, np.zeros(1, np.uint64)))


def _check_arguments(view: View, seed: int, samples: int) -> None:
    if not isinstance(view, View):
        raise ValueError(f"view must be a View from Game.view(seat), not {brief(view)}.")
    check_applies(view.rules)
    if not view.legal_actions:
        check_applies(view)
    whole("seed", seed, 0, MAX_SEED)
    whole("samples", samples, 2, MAX_SAMPLES)


def grade(view: View, seed: int = 0, *, samples: int = 512) -> Grades:
    """Roll every legal move out on the same sampled hands. In a race, all spoons get one value.

    Args:
        view: It needs its history, or else weights of its own from `View.believing`.
        seed: Fixes the samples.
        samples: From 2 to 100,000. Four times as many halve the noise.
    """
    _check_arguments(view, seed, samples)
    moves = list(view.legal_actions)
    if view.phase == Phase.SPOONS:
        outcomes = _outcomes(view, moves[:1], seed, samples).repeat(len(moves), axis=0)
    else:
        outcomes = _outcomes(view, moves, seed, samples)
    values = np.full(NUM_ACTIONS, np.nan)
    values[moves] = outcomes.mean(axis=1)
    return Grades(values, experts_move(view), view, dict(zip(moves, outcomes, strict=True)))


def move_values(view: View, seed: int = 0, *, samples: int = 512) -> Array:
    """131 numbers: the seat's chance to win after each legal move, and NaN for the others."""
    return grade(view, seed, samples=samples).values


def gain(view: View, move: int, seed: int = 0, *, samples: int = 128) -> float:
    """A move's value less that of `expert`'s move. Only those two are rolled out.

    It is 0 for `expert`'s own move and for a pick in the race. In a single round, a seat's gains
    add up, on average, to its chance to win less `expert`'s; for a longer match use `match_gain`.
    Give each gain another seed, so that their noise cancels.
    """
    _check_arguments(view, seed, samples)
    move, usual = checked_action(view, move), experts_move(view)
    if move == usual or view.phase == Phase.SPOONS:
        return 0.0
    own, usual_outcomes = _outcomes(view, (move, usual), seed, samples)
    return float(own.mean() - usual_outcomes.mean())
