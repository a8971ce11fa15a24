"""Reading the house rules `powers` and `deck`, as people type them."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from spoons_env.cards import RANKS, SUITS, tidy
from spoons_env.messages import brief

ALL_POWERS = "KQJT82"
FULL_DECK = f"{RANKS}/{SUITS}/2"


class Deck(NamedTuple):
    cards: tuple[int, ...]
    """The ids of its different cards."""
    copies: int

    @property
    def size(self) -> int:
        return len(self.cards) * self.copies


def _in_order(typed: str, known: str) -> str | None:
    """Sort the typed letters as in `known`. Return None if one is unknown or repeated."""
    letters = tidy(typed).replace("10", "T").replace(",", "")
    if not set(letters) <= set(known) or len(set(letters)) != len(letters):
        return None
    return "".join(letter for letter in known if letter in letters)


def checked_powers(given: object) -> str:
    """Return the ranks in their usual order. A command line gives 82 as an int, none as None."""
    if given is None or (isinstance(given, str) and given.strip().lower() == "none"):
        return ""
    typed = "".join(map(str, given)) if isinstance(given, Sequence) else str(given)
    if len(typed) > 99 or (powers := _in_order(typed, ALL_POWERS)) is None:
        raise ValueError(
            f"powers must name each rank that keeps its power once, from {ALL_POWERS}, or be "
            f"none. It is {brief(given)}."
        )
    return powers


def checked_deck(given: object) -> str:
    pattern = r"(?P<ranks>[^/]{1,99})/(?P<suits>[^/]{1,99})/\s*(?P<copies>[12])\s*"
    parts = re.fullmatch(pattern, given) if isinstance(given, str) else None
    ranks = parts and _in_order(parts["ranks"], RANKS)
    suits = parts and _in_order(parts["suits"], SUITS)
    if not (parts and ranks and suits):
        raise ValueError(
            f"deck must be ranks, suits and 1 or 2 copies, with each named once, as in {FULL_DECK} "
            f"or 345J/CH/1. It is {brief(given)}."
        )
    return f"{ranks}/{suits}/{parts['copies']}"


@functools.cache
def cards_of(deck: str) -> Deck:
    ranks, suits, copies = deck.split("/")
    ids = (RANKS.index(rank) * len(SUITS) + SUITS.index(suit) for rank in ranks for suit in suits)
    return Deck(tuple(ids), int(copies))


@functools.cache
def deck_text(cards: int, copies: int) -> str:
    """Write a deck as `Rules` takes it, from the engine's bit set of its cards."""
    named = [divmod(card, len(SUITS)) for card in range(cards.bit_length()) if cards >> card & 1]
    ranks, suits = (sorted(set(part)) for part in zip(*named, strict=True))
    return f"{''.join(RANKS[r] for r in ranks)}/{''.join(SUITS[s] for s in suits)}/{copies}"
