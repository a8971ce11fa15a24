"""An observation, read back into sets of cards and chances."""

import math
from typing import Any, TypeAlias

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.cards import ACE, EIGHT, TWO
from spoons_env.engine.bits import ALL_CARDS, EIGHTS, copies, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.state import SEATS, Array, record
from spoons_env.features.hands import points
from spoons_env.features.standings import FITTED, OWN, TARGET, estimate_chances, exit_gains
from spoons_env.layout import LAYOUT, PLAYER_WIDTH, SUIT_PLAYER_WIDTH, SUIT_WIDTH

Reading: TypeAlias = Any

# Arrays by player begin with the observer, and go on in the direction of play.
READING = record(
    *((name, "i8") for name in ("count", "once", "twice", "unseen", "unseen_twice")),
    ("top", "i8"),  # the top card's rank, with the suit in force
    ("one_unseen", "f8"),  # one card's share of those unseen
    ("luck", "f8"),
    ("shown", "i8", SEATS),
    ("held", "i8", SEATS),
    ("scores", "f8", SEATS),
    ("points", "f8", SEATS),  # expected in the hand
    ("chance", "f8", SEATS),  # to win the match
    ("rivalry", "f8", SEATS),  # share of the others' chance to win
    ("exit", "f8", SEATS),  # what the observer gains if this player goes out now
    ("hunts", "f8", SEATS),  # the chance of no answer to a Two
    ("no_suit", "f8", (SEATS, 4)),  # the chance of neither that suit nor an Eight
    ("recalls", "?"),  # the chances come from a seat's notes, and so do these two
    ("no_rank", "f4", (SEATS, 13)),
    ("no_match", "f4", (SEATS, 52)),  # for each top card, nor an Eight
    # Room to work in, because compiled code allocates nothing.
    ("totals", "f8", SEATS),
    ("chances", "f8", SEATS),
    ("odds", "f8", SEATS * SEATS),
    ("worth", "f8", SEATS),
    ("gains", "f8", SEATS),
)

_ALL_MISS = (1 - np.arange(257)[:, None] / 256) ** np.arange(16)
POINTS_A_LATER_ROUND = 60
"""About how far each round takes the highest total towards the target."""
_DIGITS = LAYOUT["target_score"].scale
_USUAL_TARGET = np.float32(math.log10(TARGET) / _DIGITS)


@inlined
def unseen_share(read: Reading, cards: int) -> float:
    """These cards' share of those unseen."""
    return copies(read["unseen"], read["unseen_twice"], cards) * read["one_unseen"]


@inlined
def _lacks(read: Reading, place: int, gap: float, cards: int) -> float:
    if read["shown"][place] & cards:
        return 0.0
    unknown = read["held"][place] - copies(read["shown"][place], 0, -1)
    unknown = min(int(1 / gap - 0.5), unknown) if gap > 0 else unknown
    return _ALL_MISS[int(256 * unseen_share(read, cards)), min(max(unknown, 0), 15)]


@inlined
def lacks_rank(observation: Array, read: Reading, place: int, rank: int) -> float:
    if read["recalls"] and place:
        return 1.0 * read["no_rank"][place, rank]
    return _lacks(
        read, place, observation[AT.rank_gap + place * PLAYER_WIDTH + rank], of_rank(rank)
    )


@inlined
def cannot_follow(observation: Array, read: Reading, place: int, top: int) -> float:
    if read["recalls"] and place:
        return 1.0 * read["no_match"][place, top]
    no_rank = 1.0 if top >> 2 == EIGHT else lacks_rank(observation, read, place, top >> 2)
    return read["no_suit"][place, top & 3] * no_rank


@inlined
def of_suit_and_player(observation: Array, fact: int, suit: int, place: int) -> float:
    return observation[fact + suit * SUIT_WIDTH + place * SUIT_PLAYER_WIDTH]


@inlined
def _read_cards(observation: Array, read: Reading) -> None:
    once = twice = unseen = unseen_twice = 0
    for place in range(SEATS):
        read["shown"][place] = 0
    for suit in range(4):
        at = suit * SUIT_WIDTH
        if observation[at + AT.suit_in_force]:
            read["top"] = suit
        for rank in range(13):
            card, held = 4 * rank + suit, observation[at + AT.hand + rank]
            in_sight = held + 2 * observation[at + AT.pile + rank]
            if observation[at + AT.shown_by + rank]:
                showers = int(128 * observation[at + AT.shown_by + rank])
                for place in range(1, SEATS):
                    read["shown"][place] |= (showers >> 7 - place & 1) << card
                    in_sight += showers >> 7 - place & 1
            once |= (held > 0) << card
            twice |= (held > 1) << card
            unseen |= (in_sight < 2) << card
            unseen_twice |= (in_sight < 1) << card
    read["once"], read["twice"] = once, twice
    read["unseen"], read["unseen_twice"] = unseen, unseen_twice
    read["one_unseen"] = 1 / max(copies(unseen, unseen_twice, ALL_CARDS), 1)


@compiled
def _read_totals(observation: Array, scores: Array, count: int, is_usual: bool) -> None:
    """Shift the totals so that as much of a match to the usual target is left as of this one.

    If that is more than a whole match, their gaps shrink instead.
    """
    target = 1.0 * TARGET if is_usual else 10.0 ** (_DIGITS * observation[AT.target_score])
    highest = 0.0
    for place in range(count):
        highest = max(highest, target * observation[AT.score + place * PLAYER_WIDTH])
    if observation[AT.rounds_left]:
        later_rounds = round(1 / observation[AT.rounds_left]) - 1
        to_go = 1.0 + POINTS_A_LATER_ROUND * later_rounds
    else:
        to_go = math.inf
    if is_usual and to_go >= target - highest:
        return
    shifted_highest = max(TARGET - target + highest, TARGET - to_go, 0)
    shrink = math.sqrt(TARGET / max(min(target - highest, to_go), TARGET))  # as the luck does
    for place in range(count):
        total = target * observation[AT.score + place * PLAYER_WIDTH]
        scores[place] = shifted_highest + (total - highest) * shrink


@compiled
def read_hands(observation: Array, read: Reading) -> None:
    read["recalls"] = read["top"] = count = 0
    _read_cards(observation, read)
    for rank in range(13):
        if observation[AT.top_rank + rank]:
            read["top"] = 4 * rank + (read["top"] & 3)
    for place in range(SEATS):
        count += 1 if observation[AT.present + place * PLAYER_WIDTH] else 0
    read["count"] = count = max(count, 3)
    a_card = points(read["unseen"], read["unseen_twice"]) * read["one_unseen"]
    for place in range(count):
        at, shown = place * PLAYER_WIDTH, read["shown"][place]
        read["held"][place] = held = max(int(8 * observation[at + AT.hand_size] + 0.5), 1)
        read["scores"][place] = TARGET * observation[at + AT.score]
        read["points"][place] = points(shown, 0) + a_card * (held - copies(shown, 0, -1))
        no_eight = lacks_rank(observation, read, place, EIGHT)
        read["hunts"][place] = lacks_rank(observation, read, place, ACE) * lacks_rank(
            observation, read, place, TWO
        )
        for suit in range(4):
            gap = of_suit_and_player(observation, AT.suit_gap, suit, place)
            read["no_suit"][place, suit] = no_eight * _lacks(
                read, place, gap, of_suit(suit) & ~EIGHTS
            )
    # With `race_only` nobody holds a card, and a total is not made of cards' points.
    is_usual = abs(observation[AT.target_score] - _USUAL_TARGET) <= 1e-6
    has_cards = read["once"] or observation[AT.turns]
    if has_cards and (observation[AT.rounds_left] or not is_usual):
        _read_totals(observation, read["scores"], count, is_usual)
    read["points"][OWN] = points(read["once"], read["twice"])


@compiled
def read_standings(read: Reading) -> None:
    """Estimate each player's chance to win, from the totals and the points in the hands."""
    count = read["count"]
    read["luck"] = estimate_chances(read["scores"], count, FITTED, read["chance"])
    exit_gains(read, read["points"], read["exit"])

    # A rival's points are worth as much as the rival's chance, were the round to end soon.
    totals, chances = read["totals"], read["chances"]
    for place in range(count):
        totals[place] = read["scores"][place] + 0.5 * read["points"][place]
    estimate_chances(totals, count, FITTED, chances)
    rivals = 0.0
    for place in range(1, count):
        rivals += chances[place]
    for place in range(count):
        read["rivalry"][place] = chances[place] / rivals if place else 0.0


@inlined
def read_observation(observation: Array, read: Reading) -> None:
    read_hands(observation, read)
    read_standings(read)
