"""The features of a move: the hand that it leaves, the card that it leaves, and for whom."""

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.cards import EIGHT, QUEEN, TWO
from spoons_env.engine.bits import ANSWERS, EIGHTS, TENS, copies, has, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.state import TARGET, Array
from spoons_env.features.hands import POWERS, describe_hand, points, ways_out
from spoons_env.features.outlook import describe_outlook, forced_draws
from spoons_env.features.reading import Reading, cannot_follow, of_suit_and_player, unseen_share
from spoons_env.features.standings import NEXT
from spoons_env.features.table import Record

Lead = tuple[int, tuple[int, int], tuple[int, int, int]]
"""What a move leaves: the top card, the hand, and the places of its three neighbours."""
_PLAIN, _HOLDING, _NAMING, _AIMING = range(len(POWERS), len(POWERS) + 4)  # kinds of move


@inlined
def _neighbour(observation: Array, read: Reading, place: int, top: int, out: Record) -> None:
    held, stuck = read["held"][place], cannot_follow(observation, read, place, top)
    near, gain = 3 / (held + 1), read["exit"][place]
    out["cannot_follow"] = 3 * stuck - 1
    out["nearness"], out["on_last_card"] = near - 0.7, held == 1
    out["rivalry"], out["exit_gain"] = 2 * read["rivalry"][place] - 0.6, gain
    out["threat"], out["threat_gain"] = (1 - stuck) * near * near, (1 - stuck) * near * gain
    out["last_suit"] = of_suit_and_player(observation, AT.last_suit, top & 3, place)
    out["suit_gap"] = of_suit_and_player(observation, AT.suit_gap, top & 3, place)


@inlined
def _lead(read: Reading, once: int, twice: int, top: int, out: Record) -> None:
    in_suit, in_rank = of_suit(top & 3) & ~EIGHTS, of_rank(top >> 2)
    length = copies(once, twice, in_suit)
    out["void"], out["single"], out["length"] = length == 0, length == 1, min(length, 6) / 2
    out["points"] = min(points(once & in_suit, twice & in_suit), 120) / 40
    out["has_ten"], out["has_answer"] = once & in_suit & TENS != 0, once & in_suit & ANSWERS != 0
    out["has_rank"], out["can_go_out"] = once & in_rank != 0, has(ways_out(once, twice), top)
    out["unseen_suit"] = 12 * unseen_share(read, in_suit) - 2.8
    out["unseen_rank"] = 13 * unseen_share(read, in_rank) - 1


@inlined
def _suit_to_name(read: Reading, once: int, twice: int) -> int:
    """Guess the suit for an Eight: the longest, then the costliest, then the hardest to follow."""
    best, most = 0, -1.0
    for suit in range(4):
        cards = of_suit(suit) & ~EIGHTS
        merit = copies(once, twice, cards) + points(once & cards, twice & cards) / 100
        merit += (read["no_suit"][NEXT, suit] - unseen_share(read, cards)) / 50
        if merit > most:
            best, most = suit, merit
    return best


@compiled
def describe_move(observation: Array, read: Reading, action: int, out: Record) -> Lead:
    """Describe a play, holding back, or naming a suit or a player. `out` must hold zeros."""
    once, twice, count, top = read["once"], read["twice"], read["count"], read["top"]
    kind = _HOLDING
    way = 1
    draws = (0, 1.0)  # whose place draws, and how many cards
    neighbours = (1, 2, count - 1)
    if action < actions.FIRST_SHOW:
        once, twice = once & (~(1 << action) | twice), twice & ~(1 << action)
        rank, top, kind = action >> 2, action, _PLAIN
        draws = forced_draws(observation, read, rank)
        for index, power in enumerate(POWERS):
            if rank == power:
                kind = index
        if rank == QUEEN:
            way, neighbours = -1, (count - 1, count - 2, 1)
        elif rank == EIGHT:
            top = 4 * EIGHT + _suit_to_name(read, once, twice)
    elif action >= actions.FIRST_SEAT:
        named = action - actions.FIRST_SEAT
        kind, neighbours = _AIMING, (named, 1, count - 1)
        draws = named, (1.0 + 2 * observation[AT.kings]) * observation[AT.phase + TARGET]
        out["named_place"] = 2 * named / count - 1
        out["named_cards"] = min(read["held"][named], 16) / 4 - 1
    elif action >= actions.FIRST_SUIT:
        kind = _NAMING
        draws = (0, 0.0)
        top = 4 * EIGHT + action - actions.FIRST_SUIT
    demand = action >> 2 == TWO
    describe_hand(once, twice, read["unseen"], read["unseen_twice"], out["hand"])
    out["kind"][kind] = 1
    _lead(read, once, twice, top, out["lead"])
    out["next_hunts"] = 2 * read["hunts"][NEXT] * demand
    for role, place in enumerate(neighbours):
        _neighbour(observation, read, place, top, out["neighbours"][role])
    describe_outlook(observation, read, (once, twice), top, way, draws, demand, out["outlook"])
    return top, (once, twice), neighbours
