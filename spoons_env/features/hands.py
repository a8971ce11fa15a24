"""The shape of a hand, told without naming a suit."""

from spoons_env._compile import compiled, inlined
from spoons_env.cards import ACE, EIGHT, JACK, KING, POINTS, QUEEN, TEN, TWO
from spoons_env.engine.bits import (
    ALL_CARDS,
    ANSWERS,
    CLUBS,
    EIGHTS,
    TENS,
    copies,
    of_rank,
    of_suit,
    size,
)
from spoons_env.features.table import Record

POWERS = (TWO, EIGHT, TEN, JACK, QUEEN, KING, ACE)

# Each value in the game's own table, with the cards that have it.
_BY_WORTH = tuple(
    (worth, sum(1 << card for card in range(len(POINTS)) if POINTS[card] == worth))
    for worth in sorted(set(POINTS))
)


@inlined
def points(once: int, twice: int) -> int:
    """Add up a set's points by value. The engine's `hand_points` is slow for a whole deck."""
    total = 0
    for worth, cards in _BY_WORTH:
        total += worth * copies(once, twice, cards)
    return total


@inlined
def same_suit(cards: int) -> int:
    """Every card that shares a suit with one of these."""
    for shift in (32, 16, 8, 4):
        cards |= cards >> shift
    return (cards & 15) * CLUBS


@inlined
def same_rank(cards: int) -> int:
    cards |= cards >> 2
    return ((cards | cards >> 1) & CLUBS) * 15


@inlined
def tens_are_free(once: int) -> bool:
    """Whether the Tens can be played in a row, with a card to follow the last."""
    return once & EIGHTS != 0 or same_suit(once & TENS) & once & ~TENS != 0


@inlined
def turns_needed(once: int, twice: int) -> int:
    return copies(once, twice, ~TENS) + (once & TENS != 0 and not tens_are_free(once))


@inlined
def ways_out(once: int, twice: int) -> int:
    """The top cards on which the whole hand can be played in one turn."""
    if turns_needed(once, twice) != 1:
        return 0
    if once & TENS == 0:
        return ALL_CARDS if once & EIGHTS else same_suit(once) | same_rank(once)
    first = once & TENS
    if copies(once, twice, TENS) > 1 and once & ~TENS and not once & EIGHTS:
        first &= ~same_suit(once & ~TENS) | twice  # the Ten of the last card's suit must wait
    return same_suit(first) | TENS


@inlined
def count_powers(once: int, twice: int, out: Record) -> None:
    for index, rank in enumerate(POWERS):
        out["powers"][index] = min(copies(once, twice, of_rank(rank)), 3)


@compiled
def describe_hand(once: int, twice: int, unseen: int, unseen_twice: int, out: Record) -> None:
    count_powers(once, twice, out)
    held, turns, tame = copies(once, twice, -1), turns_needed(once, twice), once & ~EIGHTS
    out["cards"] = min(held, 24) / 4 - 1
    out["points"] = min(points(once, twice), 300) / 50 - 1
    for few in range(4):
        out["turns"][few] = turns == few
    out["nearness"] = 3 / (turns + 1) - 1
    out["has_answer"], out["has_eight"] = once & ANSWERS != 0, once & EIGHTS != 0
    out["tens_stuck"] = once & TENS != 0 and not tens_are_free(once)
    out["tens_followed"] = copies(once, twice, TENS & same_suit(tame & ~TENS))
    longest = singles = 0
    for suit in range(4):
        length = copies(once, twice, of_suit(suit) & ~EIGHTS)
        longest, singles = max(longest, length), singles + (length == 1)
    out["longest_suit"], out["single_suits"] = min(longest, 6) / 2 - 1, singles / 2
    out["suits"] = size(same_suit(tame)) / 26 - 1
    out["shared_ranks"] = min(size(tame) - size(same_rank(tame)) // 4, 3)
    out["doubles"] = min(size(twice), 2)
    one_unseen = 1 / max(copies(unseen, unseen_twice, -1), 1)
    follows = copies(unseen, unseen_twice, same_suit(tame) | same_rank(tame)) * one_unseen
    out["can_follow"] = 4 * follows - 2.5
    out["stuck"] = 0 if once & EIGHTS else 3 * (1 - follows)
    out["ways_out"] = 3 * copies(unseen, unseen_twice, ways_out(once, twice)) * one_unseen
    hard_turns = turns - copies(once, twice, EIGHTS)
    out["only_eights_left"], out["one_hard_turn"] = hard_turns <= 0, hard_turns == 1
