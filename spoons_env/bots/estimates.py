"""What `expert` estimates from the table: who is dangerous, and who cannot follow."""

import numpy as np

from spoons_env._compile import inlined
from spoons_env.cards import ACE, EIGHT, TWO
from spoons_env.engine.bits import ANSWERS, EIGHTS, copies, of_rank, of_suit
from spoons_env.engine.memory import FIRST_SUIT_KIND
from spoons_env.engine.state import DECK, Public, players, with_power

# The cards not in sight, at least once and twice, and 64 over their number.
Unseen = tuple[int, int, float]

_NEARNESS = np.cumprod([1.0, 1.0] + [0.6] * DECK)
# _ALL_MISS[64 * p, n] is (1 - p) ** n. Products, unlike pow, are the same on every machine.
_ALL_MISS = np.cumprod([[1.0] + [1 - p / 64] * 15 for p in range(65)], axis=1)
_POINTS_A_CARD = 11


@inlined
def nearness(public: Public, seat: int) -> float:
    """How near a player is to going out: 1 with one card, and less with each further one."""
    return _NEARNESS[public["hand_sizes"][seat]]


@inlined
def rivalry(public: Public, seat: int, other: int) -> float:
    """From -1 to 1: how far the other player is ahead of this one in the match."""
    lead = public["scores"][seat] - public["scores"][other]
    return lead / (abs(lead) + 100)


@inlined
def share(unseen: Unseen, cards: int) -> float:
    """These cards' share of those that are not in sight."""
    once, twice, scale = unseen
    return copies(once, twice, cards) * scale / 64


@inlined
def hunt_length(unseen: Unseen) -> float:
    """How much longer than usual a hunt is likely to be: 0 with a full deck, and at most 2."""
    return 2 / 13 / max(share(unseen, ANSWERS), 2 / 39) - 1


@inlined
def _lacks(public: Public, unseen: Unseen, seat: int, kind: int, cards: int) -> float:
    once, twice, scale = unseen
    chance = int(copies(once, twice, cards) * scale)
    return _ALL_MISS[np.uint64(chance), min(public["may_hold"][seat, kind], 15)]


@inlined
def lacks_suit(public: Public, unseen: Unseen, seat: int, suit: int) -> float:
    """The chance that a player has neither that suit nor a wild Eight."""
    wild = with_power(public, EIGHTS)
    if public["shown"][seat] & (of_suit(suit) | wild):
        return 0.0
    no_suit = _lacks(public, unseen, seat, FIRST_SUIT_KIND + suit, of_suit(suit))
    return no_suit * _lacks(public, unseen, seat, EIGHT, wild)


@inlined
def lacks_rank(public: Public, unseen: Unseen, seat: int, rank: int) -> float:
    if public["shown"][seat] & of_rank(rank):
        return 0.0
    return _lacks(public, unseen, seat, rank, of_rank(rank))


@inlined
def lacks_answer(public: Public, unseen: Unseen, seat: int) -> float:
    if public["shown"][seat] & ANSWERS:
        return 0.0
    return lacks_rank(public, unseen, seat, ACE) * lacks_rank(public, unseen, seat, TWO)


@inlined
def exit_margin(public: Public, seat: int) -> float:
    """Rate going out now from -1 (it loses the match) to 1 (it wins), or 0 if play would go on."""
    lowest_total, highest_total = 1 << 30, 0
    for other in range(players(public)):
        if other != seat:
            total = public["scores"][other] + _POINTS_A_CARD * public["hand_sizes"][other]
            lowest_total, highest_total = min(lowest_total, total), max(highest_total, total)
    rules = public["rules"]
    if highest_total < rules["target_score"] and public["round"] + 1 != rules["max_rounds"]:
        return 0.0
    margin = lowest_total - public["scores"][seat]
    return margin / (abs(margin) + 20)
