"""Cards: a name is rank then suit, as in "TH", and an id is `rank * 4 + suit`."""

import numbers

from spoons_env._checks import whole
from spoons_env.messages import brief

__all__ = ["NAMES", "POINTS", "RANKS", "SUITS", "card_id", "card_name", "suit_id"]

RANKS = "23456789TJQKA"
"""The ranks, in the order of their ids."""
SUITS = "CDHS"
"""Clubs, diamonds, hearts and spades, in the order of their ids."""
SUIT_WORDS = ("clubs", "diamonds", "hearts", "spades")
SUIT_SIGNS = "♣♦♥♠"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
"""Each card's name, by id."""

TWO, EIGHT, TEN, JACK, QUEEN, KING, ACE = (RANKS.index(rank) for rank in "28TJQKA")

# The engine holds a hand as two bit sets: the cards held at least once, and those held twice.
ONCE, TWICE = range(2)

_RANK_POINTS = {"T": 30, "8": 30, "K": 20, "Q": 20, "J": 20, "A": 10, "2": 10}
POINTS = tuple(_RANK_POINTS.get(name[0], 5) for name in NAMES)
"""Penalty points by card id."""

# Emoji keyboards add a variation selector after a suit's sign.
_SIGNS = str.maketrans(SUIT_SIGNS + "♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f")
_CARD_IDS = {name: card for card, name in enumerate(NAMES)}
_SUIT_IDS = {
    spelling.upper(): suit
    for suit, word in enumerate(SUIT_WORDS)
    for spelling in (word, word[:-1], word[0])
}


def tidy(text: str) -> str:
    return "".join(text.split()).upper().translate(_SIGNS)


def card_id(card: str | int) -> int:
    """The id of a card given by name ("TH", "10h", "10♥") or by id."""
    if isinstance(card, numbers.Integral):
        return whole("A card's id", card, 0, 51)
    if isinstance(card, str) and (name := tidy(card).replace("10", "T")) in _CARD_IDS:
        return _CARD_IDS[name]
    raise ValueError(
        f"{brief(card)} is not a card. Write a rank (2-9, T or 10, J, Q, K, A) "
        "and then a suit (C, D, H, S), as in 'TH'."
    )


def card_name(card: str | int) -> str:
    """The usual name, such as "TH", of a card that is given in any form."""
    return NAMES[card_id(card)]


def suit_id(suit: str | int) -> int:
    """The id of a suit given by letter, word, sign or id."""
    if isinstance(suit, numbers.Integral):
        return whole("A suit's id", suit, 0, 3)
    if isinstance(suit, str) and tidy(suit) in _SUIT_IDS:
        return _SUIT_IDS[tidy(suit)]
    raise ValueError(f"{brief(suit)} is not a suit. Write C, D, H or S.")
