"""The 131 actions, which serve every phase and table size."""

import numpy as np

from spoons_env import cards
from spoons_env._checks import whole
from spoons_env.messages import brief

__all__ = [
    "CALL_RANK",
    "CALL_REPEAT",
    "CALL_ROLLER_COASTER",
    "CALL_SPOONS",
    "DRAW",
    "JUMP_IN",
    "NUM_ACTIONS",
    "PASS",
    "RAZZ",
    "describe",
    "parse",
    "play",
    "seat",
    "show",
    "spoon",
    "suit",
]

FIRST_SHOW = 52
DRAW = 104
"""Draw one card for want of a match, or hunt for an answer to a Two."""
FIRST_SUIT = 105
FIRST_SEAT = 109
FIRST_SPOON = 117
CALL_RANK = 124
"""With etiquette, the right call for any card but a Queen, a Jack or a Ten."""
CALL_ROLLER_COASTER = 125
"""The right call for a Queen."""
CALL_SPOONS = 126
"""The right call for a Jack."""
CALL_REPEAT = 127
"""The right call for a Ten."""
RAZZ = 128
"""Make an offender draw a card."""
JUMP_IN = 129
"""Play on in the old direction after a Queen, which is a violation."""
PASS = 130
"""Say or do nothing."""
NUM_ACTIONS = 131
"""The size of the action space."""

# The engine gives the legal actions as three bit sets: cards to play, cards to show, and the rest.
PLAYS, SHOWS, OTHERS = range(3)

_WORDS = (
    *(f"play {name}" for name in cards.NAMES),
    *(f"show {name}" for name in cards.NAMES),
    "draw",
    *(f"name {word}" for word in cards.SUIT_WORDS),
    *(f"seat +{places}" for places in range(8)),
    *(f"spoon {number}" for number in range(7)),
    "call rank",
    "call roller coaster",
    "call spoons",
    "call repeat",
    "razz",
    "jump in",
    "pass",
)
_IDS = {words.lower(): action for action, words in enumerate(_WORDS)}


def play(card: str | int) -> int:
    """Play the card of that name or id."""
    return cards.card_id(card)


def show(card: str | int) -> int:
    """Show a match and draw one, or show the dealer's King."""
    return FIRST_SHOW + cards.card_id(card)


def suit(name: str | int) -> int:
    """Name that suit for an Eight."""
    return FIRST_SUIT + cards.suit_id(name)


def seat(places: int) -> int:
    """The player that many places on in the direction of play; 0 is oneself."""
    return FIRST_SEAT + whole("The number of places", places, 0, 7)


def spoon(number: int) -> int:
    """Reach for the spoon of that number, counted from 0."""
    return FIRST_SPOON + whole("A spoon's number", number, 0, 6)


def checked(action: object) -> int:
    # The usual types first, because asking `numbers.Integral` takes a tenth of a single step.
    if type(action) is int or type(action) is np.int64:
        number = int(action)
        if 0 <= number < NUM_ACTIONS:
            return number
    return whole("An action", action, 0, NUM_ACTIONS - 1)


def describe(action: int) -> str:
    """Words for an action, such as "play TH"."""
    return _WORDS[checked(action)]


def parse(text: str) -> int:
    """The action that `describe` gives these words for, in any letter case."""
    words = text.lower().split() if isinstance(text, str) else []
    if " ".join(words) in _IDS:
        return _IDS[" ".join(words)]
    verbs = {"play": play, "show": show, "name": suit}
    if len(words) > 1 and words[0] in verbs:
        return verbs[words[0]](" ".join(words[1:]))
    raise ValueError(
        f"{brief(text)} is not an action. Write one such as 'play TH', 'show 7C', 'draw', "
        "'name hearts', 'seat +1', 'spoon 0', 'call rank', 'razz' or 'pass'."
    )
