"""What a seat's notes add to the features: sharper chances, and more about each move."""

import numpy as np

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.cards import ACE, EIGHT, JACK, POINTS, TWO
from spoons_env.engine.bits import EIGHTS, copies, has, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.state import DECK, SEATS, Array, record
from spoons_env.features import habits
from spoons_env.features.belief_filter import CARDS, LEAST, SLOTS, Beliefs, cards_in, forget
from spoons_env.features.hands import POWERS, points
from spoons_env.features.moves import Lead
from spoons_env.features.reading import Reading, of_suit_and_player
from spoons_env.features.table import Record
from spoons_env.layout import PLAYER_WIDTH

# By player, as in a `Reading`.
GUESSES = record(
    ("holds", "f4", (SEATS, CARDS)),  # the copies expected
    ("picks", "f8", (SEATS, habits.SPOONS)),
    ("readable", "f8"),  # the rivals' mean chance of picking by a habit
    # Room to work in, for one slot.
    ("unseen", "f4", CARDS),
    ("chance", "f4", CARDS),
    ("miss", "f4", CARDS),
    ("rank", "f4", 13),
    ("suit", "f4", 4),
)
_POINTS = np.array(POINTS[::4], np.float32)  # by rank
_MOST_COUNTED = 15  # cards of a hand, as without notes
_ZERO, _ONE = np.float32(0), np.float32(1)


@inlined
def _scale(out: Array, factor: np.float32) -> None:
    for index in range(len(out)):
        out[index] *= factor


@inlined
def _chances(ratios: Array, possible: int, guesses: Record) -> None:
    """Work out one slot's chance of each card, of each rank, and of each suit or an Eight."""
    chance, by_rank, by_suit = guesses["chance"], guesses["rank"], guesses["suit"]
    for card in range(CARDS):
        chance[card] = ratios[card] * guesses["unseen"][card] * np.float32(has(possible, card))
    total = LEAST * LEAST * LEAST
    by_suit[:] = 0
    for rank in range(13):
        at = 4 * rank
        by_rank[rank] = (chance[at] + chance[at + 1]) + (chance[at + 2] + chance[at + 3])
        total += by_rank[rank]
        for suit in range(4):
            by_suit[suit] += by_rank[rank] if rank == EIGHT else chance[at + suit]
    _scale(chance, _ONE / total)
    _scale(by_rank, _ONE / total)
    _scale(by_suit, _ONE / total)


@inlined
def _possible(observation: Array, place: int, slot: int) -> int:
    """The cards that the observation's gaps do not rule out, for a card as old as this slot's."""
    lacked, least = 0, 1 / (slot + 1.5)
    for rank in range(13):
        lacked |= of_rank(rank) * (observation[AT.rank_gap + place * PLAYER_WIDTH + rank] > least)
    for suit in range(4):
        lacked |= of_suit(suit) * (
            of_suit_and_player(observation, AT.suit_gap, suit, place) > least
        )
    return ~lacked


@inlined
def _hidden(read: Reading, place: int) -> int:
    return read["held"][place] - copies(read["shown"][place], 0, -1)


@compiled
def _guess_hand(
    observation: Array, read: Reading, ratios: Array, place: int, guesses: Record
) -> None:
    shown, holds, miss = read["shown"][place], guesses["holds"][place], guesses["miss"]
    no_rank, no_match = read["no_rank"][place], read["no_match"][place]
    chance, by_rank, by_suit = guesses["chance"], guesses["rank"], guesses["suit"]
    hidden = _hidden(read, place)
    for card in range(CARDS):
        holds[card] = has(shown, card)
        no_match[card] = not shown & (of_suit(card & 3) | of_rank(card >> 2) | EIGHTS)
    for rank in range(13):
        no_rank[rank] = not shown & of_rank(rank)
    hunts, worth = no_rank[ACE] * no_rank[TWO], np.float32(points(shown, 0))
    for slot in range(min(hidden, SLOTS)):
        _chances(ratios[slot], _possible(observation, place, slot), guesses)
        count = np.float32(cards_in(slot, hidden))
        for card in range(CARDS):
            holds[card] += count * chance[card]
        for rank in range(13):
            worth += count * by_rank[rank] * _POINTS[rank]
            for suit in range(4):
                in_rank = _ZERO if rank == EIGHT else by_rank[rank] - chance[4 * rank + suit]
                miss[4 * rank + suit] = max(_ONE - by_suit[suit] - in_rank, _ZERO)
        for _ in range(min(cards_in(slot, hidden), _MOST_COUNTED)):
            hunts *= max(_ONE - by_rank[ACE] - by_rank[TWO], _ZERO)
            for card in range(CARDS):
                no_match[card] *= miss[card]
            for rank in range(13):
                no_rank[rank] *= max(_ONE - by_rank[rank], _ZERO)
    if read["recalls"]:
        read["hunts"][place], read["points"][place] = hunts, worth
        for suit in range(4):
            read["no_suit"][place, suit] = no_match[4 * EIGHT + suit]


@inlined
def guess_hands(
    observation: Array, read: Reading, beliefs: Beliefs, seats: Array, guesses: Record
) -> None:
    """Replaces the reading's chances for each rival, if the notes have followed this round."""
    # A position that was set up need not have even hands, or a pile of one card.
    beliefs["in_sync"] &= abs(beliefs["in_stock"] - observation[AT.stock_size] * DECK) < 0.5
    for place in range(1, read["count"]):
        beliefs["in_sync"] &= beliefs["hidden"][seats[place] % SEATS] == _hidden(read, place)
    read["recalls"] = beliefs["in_sync"]
    if not beliefs["in_sync"]:
        forget(beliefs)
    for card in range(CARDS):
        guesses["unseen"][card] = copies(read["unseen"], read["unseen_twice"], 1 << card)
    for place in range(1, read["count"]):
        _guess_hand(
            observation, read, beliefs["likelihood_ratios"][seats[place] % SEATS], place, guesses
        )


@inlined
def guess_picks(read: Reading, known: habits.Habits, seats: Array, guesses: Record) -> None:
    count, readable = read["count"], 0.0
    for place in range(1, count):
        readable += habits.predict(known, count, seats[place] % SEATS, guesses["picks"][place])
    guesses["readable"] = readable / (count - 1)


@compiled
def describe_spoon(
    observation: Array, read: Reading, guesses: Record, spoon: int, out: Record
) -> None:
    """Describe picking a spoon. Each feature is measured from its value against random pickers."""
    left = 0.0
    for each in range(habits.SPOONS):
        left += observation[AT.spoons_left + each]
    usual, head_start = 1 / max(left, 1), observation[AT.on_turn]
    free = usually_free = 1.0
    for place in range(1, read["count"]):
        at = place * PLAYER_WIDTH
        if not observation[at + AT.racing]:
            continue
        chance = guesses["picks"][place, spoon]
        free, usually_free = free * (1 - chance), usually_free * (1 - usual)
        role = out["bumps"] if head_start else out["meets"]
        more = 2 * (chance - usual)
        role["rivals"] += more
        role["rivalry"] += more * (read["count"] - 1) * read["rivalry"][place]
        role["nearness"] += more * 3 / (read["held"][place] + 1)
        role["exit_gain"] += more * read["exit"][place]
        out["meets_head_start"] += more * observation[at + AT.on_turn]
    out["free"] = 0 if head_start else 4 * (free - usually_free)


@compiled
def describe_lead(read: Reading, guesses: Record, action: int, lead: Lead, out: Record) -> None:
    """Add what the notes say of a move. `lead` is what `describe_move` returned for it."""
    top, (once, twice), neighbours = lead
    for index, rank in enumerate(POWERS):
        playable = of_rank(rank) & (-1 if rank in (EIGHT, top >> 2) else of_suit(top & 3))
        out["own_powers"][index] = min(copies(once, twice, playable), 2)
        for role, place in enumerate(neighbours):
            expected = 0.0
            for card in range(4 * rank, 4 * rank + 4):
                expected += guesses["holds"][place, card] * has(playable, card)
            out["their_powers"][role]["matching"][index] = 4 * min(expected, 1)
    for role, place in enumerate(neighbours):
        expected = 0.0
        for card in range(top & 3, CARDS, 4):
            expected += guesses["holds"][place, card]
        out["their_suit"][role] = 4 * expected / read["held"][place] - 1
    if action < actions.FIRST_SHOW and action >> 2 == JACK:
        out["readable"] = 2 * guesses["readable"]
