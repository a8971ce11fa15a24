"""The words for cards, suits, seats and the direction of play."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from spoons_env.cards import NAMES, SUIT_SIGNS, SUIT_WORDS, SUITS

if TYPE_CHECKING:
    from spoons_env.game import View

YOU = "you"
"""A seat with this name is spoken to in the second person."""


def card_text(name: str) -> str:
    """A card's name as people write it: "10♥" for "TH"."""
    rank, suit = name[0], name[1]
    return rank.replace("T", "10") + SUIT_SIGNS[SUITS.index(suit)]


def suit_text(letter: str) -> str:
    return SUIT_WORDS[SUITS.index(letter)]


def direction_text(direction: int) -> str:
    return "clockwise" if direction == 1 else "counter-clockwise"


def by_suit(hand: Iterable[str]) -> list[str]:
    """Sort a hand as people hold it, with black and red suits in turn."""
    return sorted(hand, key=lambda name: ("CDSH".index(name[1]), NAMES.index(name)))


def seat_names(count: int) -> list[str]:
    return [f"seat {seat}" for seat in range(count)]


def places_to(view: "View", seat: int) -> int:
    """Count the places from the viewer to a seat, in the direction of play."""
    return (seat - view.seat) * view.direction % view.rules.num_players


@functools.cache
def _in_order(seat: int, direction: int, count: int) -> tuple[int, ...]:
    return tuple((seat + place * direction) % count for place in range(count))


def seats_in_order(view: "View") -> tuple[int, ...]:
    """The absolute seats from the viewer on, in the direction of play."""
    return _in_order(view.seat, view.direction, view.rules.num_players)


@functools.cache
def relative_names(order: tuple[int, ...]) -> tuple[str, ...]:
    """Name each absolute seat as the actions do, such as "seat +1" for the next in that order."""
    return tuple(f"seat +{order.index(seat)}" for seat in range(len(order)))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]
