"""What happens in a game, as rows of four integers."""

import functools
from enum import IntEnum
from typing import NamedTuple

import numpy as np

__all__ = ["Event", "Kind"]


class Kind(IntEnum):
    """What an event is. Each kind says what its `value` and `count` mean."""

    NONE = 0
    """Padding in a history."""
    ROUND_START = 1
    """The actor deals a round."""
    DEALT = 2
    """The actor is dealt the card `value`. Nobody else sees this."""
    DREW = 3
    """The actor gets the card `value` from the stock. Nobody else sees this."""
    UPCARD = 4
    """The card `value` starts the pile."""
    REVERSE = 5
    """The direction of play becomes `value`."""
    STARTER = 6
    """The dealer names the seat `value` to start."""
    PLAY = 7
    """The actor plays the card `value`."""
    SHOW = 8
    """The actor shows the card `value`, and keeps it."""
    DRAW = 9
    """The actor draws a card in an ordinary turn."""
    PASS = 10
    """The actor can neither play nor draw."""
    HUNT = 11
    """The actor draws `count` cards for a Two. `value` is 1 if an answer came."""
    DEMAND = 12
    """After a failed hunt, the actor must answer the Two."""
    LAPSE = 13
    """Nobody can answer the Two."""
    PENALTY = 14
    """The actor draws `count` cards because of the phase `value`."""
    REFILL = 15
    """The pile becomes a stock of `count` cards."""
    SUIT = 16
    """The actor names the suit `value`."""
    TARGET = 17
    """The actor aims a King at the seat `value`."""
    PICK = 18
    """The actor reached for the spoon `value`."""
    GRAB = 19
    """The actor gets the spoon `value`."""
    RACE_LOST = 20
    """The actor is left without a spoon."""
    CALL = 21
    """The actor makes the call whose action is `value`."""
    VIOLATION = 22
    """The actor breaks a rule of etiquette in the phase `value`."""
    RAZZ = 23
    """The actor razzes the seat `value`."""
    OUT = 24
    """The actor has no cards left."""
    BLOCKED = 25
    """The round has run out of turns."""
    SCORE = 26
    """The actor scores `value` points for `count` cards."""
    WIN = 27
    """The actor is one of `count` winners of the match."""


PRIVATE = (Kind.DEALT, Kind.DREW)
"""Only the actor sees these."""


class Event(NamedTuple):
    """One thing that happened. Arrays hold it as a row of these four integers."""

    actor: int
    """An absolute seat, or -1 for the table."""
    kind: Kind
    """What happened."""
    value: int
    """A card, a seat, a spoon or the like, as the kind says."""
    count: int  # type: ignore[assignment]  # hides tuple.count
    """A number of cards, unless the kind says otherwise."""

    def is_seen_by(self, seat: int) -> bool:
        """Whether that seat may know of it. Only its actor sees which card is dealt or drawn."""
        return self.actor == seat or self.kind not in PRIVATE


@functools.cache
def _event(packed: int) -> Event:
    actor, kind, value, count = np.array([packed]).view(np.int16).tolist()
    return Event(actor, Kind(kind), value, count)


def as_events(rows: np.ndarray) -> tuple[Event, ...]:
    return tuple(map(_event, rows.view(np.int64).ravel().tolist()))
