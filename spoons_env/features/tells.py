"""What each rival is likely to hold, going by how they have played: a Bayes filter over the events.

A hand's unshown cards lie in slots, newest first, and the last slot pools all the older ones. A
slot has a `tilt` for each card: how much likelier it is there than among the cards outside the
pile. Each deed multiplies the tilts by likelihoods, which `tools.fit_tells` fitted to bots' play.
"""

import functools
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

from spoons_env._compile import compiled, inlined
from spoons_env.cards import EIGHT, TWO
from spoons_env.engine.bits import ALL_CARDS, ANSWERS, has, of_rank, of_suit
from spoons_env.engine.state import DECK, NOBODY, SEATS, Array, record
from spoons_env.events import Kind
from spoons_env.features.hands import POWERS

Tells: TypeAlias = Any
Event = tuple[int, int, int, int]
SLOTS, CARDS = 3, 52
POOL = SLOTS - 1
TELLS = record(
    ("tilt", "f4", (SEATS, SLOTS, CARDS)),
    ("outside", "f4", CARDS),  # copies that are not in the pile
    ("stock", "f4", CARDS),  # the tilt of a card that is drawn
    ("cells", "i4", CARDS),  # each card's place among the likelihoods, for the last deed
    ("shown", "i8", SEATS),
    ("hidden", "i8", SEATS),  # how many cards are in the slots
    ("top", "i8"),  # the top card's rank, with the suit in force
    ("on_top", "i8"),  # the top card itself
    ("in_stock", "i8"),  # below 0 while a draw waits for the refill, which is reported after it
    ("drawer", "i8"),  # who drew last
    ("opener", "i8"),  # the dealer, until anybody has done anything
    ("follows", "?"),  # it has heard every event of this round
    ("demand", "?"),  # a Two is to be answered
    ("no_choice", "?"),  # the next play or draw is forced, by a hunt or by showing
)

_CLASSES = len(POWERS) + 1  # each power, and the plain cards
_CLASS = np.array([(*POWERS, card >> 2).index(card >> 2) for card in range(CARDS)], np.int32)
_PLAYS, _ANSWERS, _SHOWS, _DRAWS = range(0, 4 * _CLASSES, _CLASSES)
_HUNTS, _NAMES, _NO_DEED = _DRAWS + 1, _DRAWS + 2, -1
_SIZE_OF = np.array([0, 0, 1, 2, 3, 3, 4])  # hands of 1, 2, 3, up to 5, and more
_SIZES, _DANGERS, _RELATIONS = 5, 3, 8
SHAPE = _NAMES + 1, _SIZES, _DANGERS, _CLASSES, _RELATIONS
"""By deed, the doer's hand, the shortest other hand, a card's class, and its bearing on it."""
FILE = Path(__file__).with_name("tells.safetensors")
"""Stored checkpoints depend on it."""
LEAST = np.float32(1e-5)  # nothing is ruled out for good, so any player can be followed


@functools.cache
def fitted() -> Array:
    return safetensors.numpy.load_file(FILE)["likelihoods"].astype(np.float32).ravel()


@inlined
def event_at(history: Array, index: int, count: int) -> Event:
    """Whatever the row holds, its actor is a seat at the table."""
    actor, kind, value, drawn = history[index]
    return np.int64(actor) % count, np.int64(kind), np.int64(value), np.int64(drawn)  # type: ignore[return-value]


@inlined
def cards_in(slot: int, hidden: int) -> int:
    return max(hidden - POOL, 0) if slot == POOL else 1 * (slot < hidden)


@inlined
def _normalise(tells: Tells, tilt: Array) -> None:
    outside = tells["outside"]
    clubs = diamonds = hearts = spades = LEAST * LEAST  # four sums, which can run side by side
    for card in range(0, CARDS, 4):
        clubs += tilt[card] * outside[card]
        diamonds += tilt[card + 1] * outside[card + 1]
        hearts += tilt[card + 2] * outside[card + 2]
        spades += tilt[card + 3] * outside[card + 3]
    factor = np.float32(1) / (clubs + diamonds + hearts + spades)
    for card in range(CARDS):
        tilt[card] = max(tilt[card] * factor, LEAST * LEAST)


@compiled
def _draw(tells: Tells, seat: int, count: int, among: int) -> None:
    tilt = tells["tilt"][seat]
    for _ in range(min(count, 2 * CARDS)):
        share = np.float32(1 / (cards_in(POOL, tells["hidden"][seat]) + 1))
        for card in range(CARDS):
            tilt[POOL, card] += share * (tilt[POOL - 1, card] - tilt[POOL, card])
        for slot in range(POOL - 1, 0, -1):
            for card in range(CARDS):
                tilt[slot, card] = tilt[slot - 1, card]
        for card in range(CARDS):
            tilt[0, card] = tells["stock"][card] if has(among, card) else LEAST
        _normalise(tells, tilt[0])
        tells["hidden"][seat] += 1


@compiled
def _reveal(tells: Tells, seat: int, revealed: int) -> None:
    """The card leaves one of the slots, and the older ones move up."""
    tilt, hidden, whole = tells["tilt"][seat], tells["hidden"][seat], 0.0
    for slot in range(SLOTS):
        whole += cards_in(slot, hidden) * tilt[slot, revealed]
    gone = np.float32(0)
    for slot in range(POOL if whole > 0 else 0):
        gone += np.float32(cards_in(slot, hidden) * tilt[slot, revealed] / whole)
        for card in range(CARDS):
            tilt[slot, card] += min(gone, np.float32(1)) * (tilt[slot + 1, card] - tilt[slot, card])
    tells["hidden"][seat] = max(hidden - 1, 0)


@compiled
def _weigh(tells: Tells, likelihoods: Array, seat: int, count: int, deed: int, about: int) -> None:
    """By the chance of that deed with each card in the hand."""
    shortest = _DANGERS
    for other in range(count):
        shortest = shortest if other == seat else min(shortest, max(tells["hidden"][other], 1))
    size = _SIZE_OF[min(max(tells["hidden"][seat], 0), len(_SIZE_OF) - 1)]
    first = ((deed * _SIZES + size) * _DANGERS + shortest - 1) * _CLASSES * _RELATIONS
    matches = of_suit(tells["top"] & 3) | of_rank(tells["top"] >> 2)
    for card in range(CARDS):
        relation = 4 * has(matches, card) + 2 * (card & 3 == about & 3) + (card >> 2 == about >> 2)
        tells["cells"][card] = first + _CLASS[card] * _RELATIONS + relation
    for slot in range(min(tells["hidden"][seat], SLOTS)):
        tilt = tells["tilt"][seat, slot]
        for card in range(CARDS):
            tilt[card] *= likelihoods[np.uint64(tells["cells"][card])]
        _normalise(tells, tilt)


@inlined
def forget(tells: Tells) -> None:
    tells["demand"] = tells["no_choice"] = False
    for card in range(CARDS):
        tells["outside"][card], tells["stock"][card] = 2, 1
    for seat in range(SEATS):
        tells["shown"][seat] = tells["hidden"][seat] = 0
        for slot in range(SLOTS):
            for card in range(CARDS):
                tells["tilt"][seat, slot, card] = 1 / (2 * CARDS)


@inlined
def _refill(tells: Tells, count: int) -> None:
    """The new stock is the old pile, and no card that was drawn before can have been there."""
    for card in range(CARDS):
        before, after = tells["outside"][card], 2 - (card == tells["on_top"])
        tells["outside"][card], tells["stock"][card] = after, max(1 - before / after, LEAST)
        for seat in range(count):
            for slot in range(SLOTS):
                tells["tilt"][seat, slot, card] *= before / after


@compiled
def hear_deed(tells: Tells, likelihoods: Array, count: int, event: Event) -> bool:
    """What an event says of the cards already held. Returns whether it was a free choice."""
    seat, kind, value, _ = event
    card, deed, free = value % CARDS, _NO_DEED, not tells["no_choice"]
    if kind in (Kind.PLAY, Kind.SHOW):
        if free and not has(tells["shown"][seat], card):
            _reveal(tells, seat, card)
        tells["shown"][seat] = tells["shown"][seat] & ~(1 << card) | (kind == Kind.SHOW) << card
        verb = _SHOWS if kind == Kind.SHOW else _ANSWERS if tells["demand"] else _PLAYS
        must_show = kind == Kind.SHOW and seat == tells["opener"]  # a dealer's King
        deed = verb + _CLASS[card] if free and not must_show else deed
    elif kind == Kind.SUIT:
        deed, card = _NAMES, 4 * EIGHT + value % 4
    elif kind == Kind.HUNT or (kind == Kind.DRAW and free):
        deed, card = _HUNTS if kind == Kind.HUNT else _DRAWS, tells["top"]
    if kind in (Kind.PLAY, Kind.UPCARD):
        tells["on_top"], tells["outside"][card] = card, max(tells["outside"][card] - 1, 0)
    if deed != _NO_DEED:
        _weigh(tells, likelihoods, seat, count, deed, card)
    if kind in (Kind.PLAY, Kind.UPCARD, Kind.SUIT):
        tells["top"] = card
    return deed != _NO_DEED


@compiled
def hear_outcome(tells: Tells, count: int, event: Event) -> None:
    """The cards that an event deals or draws, and what it forces next."""
    seat, kind, value, drawn = event
    if kind in (Kind.PLAY, Kind.SHOW, Kind.DRAW):
        tells["opener"] = NOBODY
    if kind == Kind.ROUND_START:
        forget(tells)
        tells["follows"], tells["opener"], tells["in_stock"] = True, seat, DECK - 1
    elif kind == Kind.DEALT:  # everybody is dealt as many
        tells["in_stock"] -= count
        for each in range(count):
            tells["hidden"][each] += 1
    elif kind == Kind.REFILL:
        _refill(tells, count)
        _draw(tells, tells["drawer"] % count, -tells["in_stock"], ALL_CARDS)
        tells["in_stock"] += drawn
    elif kind in (Kind.PLAY, Kind.LAPSE):
        tells["demand"], tells["no_choice"] = kind == Kind.PLAY and value >> 2 == TWO, False
    elif kind in (Kind.SHOW, Kind.STARTER):
        tells["no_choice"] = kind == Kind.SHOW
    elif kind == Kind.HUNT:  # the answer that it found is played at once, and so needs no slot
        _draw(tells, seat, drawn - value, ALL_CARDS & ~ANSWERS)
        tells["in_stock"], tells["no_choice"] = tells["in_stock"] - drawn, value != 0
    elif kind in (Kind.DRAW, Kind.PENALTY):
        _draw(tells, seat, min(drawn, tells["in_stock"]), ALL_CARDS)
        tells["in_stock"] -= drawn
        tells["drawer"], tells["no_choice"] = seat, False
