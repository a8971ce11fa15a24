"""What happens in a game, as rows of four integers."""

from enum import IntEnum
from typing import NamedTuple

__all__ = ["Event", "Kind"]


class Kind(IntEnum):
    """docs/game.md says what `value` and `count` mean for each kind."""

    NONE = 0
    ROUND_START = 1
    DEALT = 2
    DREW = 3
    UPCARD = 4
    REVERSE = 5
    STARTER = 6
    PLAY = 7
    SHOW = 8
    DRAW = 9
    PASS = 10
    HUNT = 11
    DEMAND = 12
    LAPSE = 13
    PENALTY = 14
    REFILL = 15
    SUIT = 16
    TARGET = 17
    PICK = 18
    GRAB = 19
    RACE_LOST = 20
    CALL = 21
    VIOLATION = 22
    RAZZ = 23
    OUT = 24
    BLOCKED = 25
    SCORE = 26
    WIN = 27


PRIVATE = (Kind.DEALT, Kind.DREW)
"""Only the actor sees these."""


class Event(NamedTuple):
    actor: int
    """An absolute seat, or -1 for the table."""
    kind: Kind
    value: int
    count: int  # type: ignore[assignment]  # hides tuple.count
