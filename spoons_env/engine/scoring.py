"""The end of a round and of the match, and the rewards for them."""

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.cards import POINTS
from spoons_env.engine.bits import has, lowest, size
from spoons_env.engine.journal import note
from spoons_env.engine.state import (
    NOBODY,
    OVER,
    WENT_OUT,
    Array,
    Hand,
    Journal,
    Public,
    State,
    players,
)
from spoons_env.events import Kind

CARD_POINTS = np.array(POINTS)
REWARDS = ("win", "points")
LOST_RACE = 100  # points under `race_only`, so that the reward for them is -1
_POINTS_REWARD = REWARDS.index("points")


@compiled
def hand_points(hand: Hand) -> int:
    points = 0
    for copy in range(2):
        held = hand[copy]
        while held:
            points += CARD_POINTS[lowest(held)]
            held &= held - 1
    return points


@compiled
def winners(public: Public) -> int:
    """The seats with the lowest total, once the match is over."""
    if public["phase"] != OVER:
        return 0
    scores = public["scores"]
    best, seats = scores[0], 0
    for seat in range(players(public)):
        if scores[seat] < best:
            best, seats = scores[seat], 0
        if scores[seat] == best:
            seats |= 1 << seat
    return seats


@compiled
def score_round(game: State, journal: Journal) -> None:
    """Score every hand. The match ends, or else the deal moves one seat clockwise."""
    public, tally = game["public"], game["tally"]
    tally["rounds"] += 1
    if public["phase"] != WENT_OUT:
        tally["blocked"] += 1
        note(journal, NOBODY, Kind.BLOCKED, 0, 0)
    over = public["round"] + 1 == public["rules"]["max_rounds"]
    for seat in range(players(public)):
        points = hand_points(game["hands"][seat])
        if public["rules"]["race_only"] and seat == public["last_loser"]:
            points = LOST_RACE
        public["scores"][seat] += points
        tally["points"][seat] += points
        note(journal, seat, Kind.SCORE, points, int(np.int64(public["hand_sizes"][seat])))
        over |= public["scores"][seat] >= public["rules"]["target_score"]
    if not over:
        public["round"] += 1
        public["dealer"] = (public["dealer"] + 1) % players(public)
        return
    public["phase"] = OVER
    game["secret"]["to_act"] = 0
    won = winners(public)
    for seat in range(players(public)):
        if has(won, seat):
            note(journal, seat, Kind.WIN, 0, size(won))


@inlined
def write_rewards(game: State, reward: int, rewards: Array) -> None:
    """The rewards for the rounds in the tally. Both kinds sum to zero."""
    count, points = players(game["public"]), game["tally"]["points"]
    won = winners(game["public"])
    total = 0
    for seat in range(count):
        total += points[seat]
    for seat in range(count):
        if reward == _POINTS_REWARD:
            rewards[seat] = ((total - points[seat]) / (count - 1) - points[seat]) / 100
        elif won:
            share = 1 / size(won) if has(won, seat) else 0.0
            rewards[seat] = (count * share - 1) / (count - 1)
