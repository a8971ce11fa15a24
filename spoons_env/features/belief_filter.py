"""What each rival is likely to hold, going by how they have played: a Bayes filter over the events.

A hand's unshown cards lie in slots, newest first, and the last slot pools all the older ones. A
slot has a likelihood ratio for each card: how much likelier it is there than among the cards
outside the pile. Each action multiplies the ratios by likelihoods, which `tools.fit_tells` fitted
to bots' play.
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

Beliefs: TypeAlias = Any
Event = tuple[int, int, int, int]
SLOTS, CARDS = 3, 52
POOL = SLOTS - 1
BELIEFS = record(
    ("likelihood_ratios", "f4", (SEATS, SLOTS, CARDS)),
    ("outside", "f4", CARDS),  # copies that are not in the pile
    ("stock", "f4", CARDS),  # the likelihood ratio of a card that is drawn
    ("cells", "i4", CARDS),  # each card's place among the likelihoods, for the last action
    ("shown", "i8", SEATS),
    ("hidden", "i8", SEATS),  # how many cards are in the slots
    ("top", "i8"),  # the top card's rank, with the suit in force
    ("on_top", "i8"),  # the top card itself
    ("in_stock", "i8"),  # below 0 while a draw waits for the refill, which is reported after it
    ("drawer", "i8"),  # who drew last
    ("opener", "i8"),  # the dealer, until anybody has done anything
    ("in_sync", "?"),  # it has seen every event of this round
    ("demand", "?"),  # a Two is to be answered
    ("no_choice", "?"),  # the next play or draw is forced, by a hunt or by showing
)

_CLASSES = len(POWERS) + 1  # each power, and the plain cards
_CLASS = np.array([(*POWERS, card >> 2).index(card >> 2) for card in range(CARDS)], np.int32)
_PLAYS, _ANSWERS, _SHOWS, _DRAWS = range(0, 4 * _CLASSES, _CLASSES)
_HUNTS, _NAMES, _NO_ACTION = _DRAWS + 1, _DRAWS + 2, -1
_SIZE_OF = np.array([0, 0, 1, 2, 3, 3, 4])  # hands of 1, 2, 3, up to 5, and more
_SIZES, _DANGERS, _RELATIONS = 5, 3, 8
SHAPE = _NAMES + 1, _SIZES, _DANGERS, _CLASSES, _RELATIONS
"""The axes: action, actor's hand size, shortest other hand, a card's class, and its relation."""
FILE = Path(__file__).with_name("tells.safetensors")
"""Stored checkpoints depend on it."""
LEAST = np.float32(1e-5)  # nothing is ruled out for good, so any player can be followed


@functools.cache
def fitted() -> Array:
    return safetensors.numpy.load_file(FILE)["likelihoods"].astype(np.float32).ravel()


@inlined
def event_at(history: Array, index: int, count: int) -> Event:
    """Read one event. Whatever the row holds, the actor that is returned is a seat at the table."""
    actor, kind, value, drawn = history[index]
    return np.int64(actor) % count, np.int64(kind), np.int64(value), np.int64(drawn)  # type: ignore[return-value]


@inlined
def cards_in(slot: int, hidden: int) -> int:
    return max(hidden - POOL, 0) if slot == POOL else 1 * (slot < hidden)


@inlined
def _normalise(beliefs: Beliefs, ratios: Array) -> None:
    outside = beliefs["outside"]
    clubs = diamonds = hearts = spades = LEAST * LEAST  # four sums, which can run side by side
    for card in range(0, CARDS, 4):
        clubs += ratios[card] * outside[card]
        diamonds += ratios[card + 1] * outside[card + 1]
        hearts += ratios[card + 2] * outside[card + 2]
        spades += ratios[card + 3] * outside[card + 3]
    factor = np.float32(1) / (clubs + diamonds + hearts + spades)
    for card in range(CARDS):
        ratios[card] = max(ratios[card] * factor, LEAST * LEAST)


@compiled
def _draw(beliefs: Beliefs, seat: int, count: int, among: int) -> None:
    ratios = beliefs["likelihood_ratios"][seat]
    for _ in range(min(count, 2 * CARDS)):
        share = np.float32(1 / (cards_in(POOL, beliefs["hidden"][seat]) + 1))
        for card in range(CARDS):
            ratios[POOL, card] += share * (ratios[POOL - 1, card] - ratios[POOL, card])
        for slot in range(POOL - 1, 0, -1):
            for card in range(CARDS):
                ratios[slot, card] = ratios[slot - 1, card]
        for card in range(CARDS):
            ratios[0, card] = beliefs["stock"][card] if has(among, card) else LEAST
        _normalise(beliefs, ratios[0])
        beliefs["hidden"][seat] += 1


@compiled
def _reveal(beliefs: Beliefs, seat: int, revealed: int) -> None:
    """Take a card that was played or shown out of the slots, and move the older ones up."""
    ratios, hidden, whole = beliefs["likelihood_ratios"][seat], beliefs["hidden"][seat], 0.0
    for slot in range(SLOTS):
        whole += cards_in(slot, hidden) * ratios[slot, revealed]
    gone = np.float32(0)
    for slot in range(POOL if whole > 0 else 0):
        gone += np.float32(cards_in(slot, hidden) * ratios[slot, revealed] / whole)
        for card in range(CARDS):
            ratios[slot, card] += min(gone, np.float32(1)) * (
                ratios[slot + 1, card] - ratios[slot, card]
            )
    beliefs["hidden"][seat] = max(hidden - 1, 0)


@compiled
def _weigh(
    beliefs: Beliefs, likelihoods: Array, seat: int, count: int, action: int, about: int
) -> None:
    """Multiply each card's ratios by the chance of that action with the card in the hand."""
    shortest = _DANGERS
    for other in range(count):
        shortest = shortest if other == seat else min(shortest, max(beliefs["hidden"][other], 1))
    size = _SIZE_OF[min(max(beliefs["hidden"][seat], 0), len(_SIZE_OF) - 1)]
    first = ((action * _SIZES + size) * _DANGERS + shortest - 1) * _CLASSES * _RELATIONS
    matches = of_suit(beliefs["top"] & 3) | of_rank(beliefs["top"] >> 2)
    for card in range(CARDS):
        relation = 4 * has(matches, card) + 2 * (card & 3 == about & 3) + (card >> 2 == about >> 2)
        beliefs["cells"][card] = first + _CLASS[card] * _RELATIONS + relation
    for slot in range(min(beliefs["hidden"][seat], SLOTS)):
        ratios = beliefs["likelihood_ratios"][seat, slot]
        for card in range(CARDS):
            ratios[card] *= likelihoods[np.uint64(beliefs["cells"][card])]
        _normalise(beliefs, ratios)


@inlined
def forget(beliefs: Beliefs) -> None:
    beliefs["demand"] = beliefs["no_choice"] = False
    for card in range(CARDS):
        beliefs["outside"][card], beliefs["stock"][card] = 2, 1
    for seat in range(SEATS):
        beliefs["shown"][seat] = beliefs["hidden"][seat] = 0
        for slot in range(SLOTS):
            for card in range(CARDS):
                beliefs["likelihood_ratios"][seat, slot, card] = 1 / (2 * CARDS)


@inlined
def _refill(beliefs: Beliefs, count: int) -> None:
    """The new stock is the old pile, and no card that was drawn before can have been there."""
    for card in range(CARDS):
        before, after = beliefs["outside"][card], 2 - (card == beliefs["on_top"])
        beliefs["outside"][card], beliefs["stock"][card] = after, max(1 - before / after, LEAST)
        for seat in range(count):
            for slot in range(SLOTS):
                beliefs["likelihood_ratios"][seat, slot, card] *= before / after


@compiled
def observe_action(beliefs: Beliefs, likelihoods: Array, count: int, event: Event) -> bool:
    """Update the beliefs about the cards already held. Return whether it was a free choice."""
    seat, kind, value, _ = event
    card = value % CARDS
    action = _NO_ACTION
    free = not beliefs["no_choice"]
    if kind in (Kind.PLAY, Kind.SHOW):
        if free and not has(beliefs["shown"][seat], card):
            _reveal(beliefs, seat, card)
        beliefs["shown"][seat] = beliefs["shown"][seat] & ~(1 << card) | (kind == Kind.SHOW) << card
        verb = _SHOWS if kind == Kind.SHOW else _ANSWERS if beliefs["demand"] else _PLAYS
        must_show = kind == Kind.SHOW and seat == beliefs["opener"]  # a dealer's King
        if free and not must_show:
            action = verb + _CLASS[card]
    elif kind == Kind.SUIT:
        action, card = _NAMES, 4 * EIGHT + value % 4
    elif kind == Kind.HUNT or (kind == Kind.DRAW and free):
        action = _HUNTS if kind == Kind.HUNT else _DRAWS
        card = beliefs["top"]
    if kind in (Kind.PLAY, Kind.UPCARD):
        beliefs["on_top"], beliefs["outside"][card] = card, max(beliefs["outside"][card] - 1, 0)
    if action != _NO_ACTION:
        _weigh(beliefs, likelihoods, seat, count, action, card)
    if kind in (Kind.PLAY, Kind.UPCARD, Kind.SUIT):
        beliefs["top"] = card
    return action != _NO_ACTION


@compiled
def observe_outcome(beliefs: Beliefs, count: int, event: Event) -> None:
    """Add the cards that an event deals or draws, and note what it forces next."""
    seat, kind, value, drawn = event
    if kind in (Kind.PLAY, Kind.SHOW, Kind.DRAW):
        beliefs["opener"] = NOBODY
    if kind == Kind.ROUND_START:
        forget(beliefs)
        beliefs["in_sync"], beliefs["opener"], beliefs["in_stock"] = True, seat, DECK - 1
    elif kind == Kind.DEALT:  # everybody is dealt as many
        beliefs["in_stock"] -= count
        for each in range(count):
            beliefs["hidden"][each] += 1
    elif kind == Kind.REFILL:
        _refill(beliefs, count)
        _draw(beliefs, beliefs["drawer"] % count, -beliefs["in_stock"], ALL_CARDS)
        beliefs["in_stock"] += drawn
    elif kind in (Kind.PLAY, Kind.LAPSE):
        beliefs["demand"], beliefs["no_choice"] = kind == Kind.PLAY and value >> 2 == TWO, False
    elif kind in (Kind.SHOW, Kind.STARTER):
        beliefs["no_choice"] = kind == Kind.SHOW
    elif kind == Kind.HUNT:  # the answer that it found is played at once, and so needs no slot
        _draw(beliefs, seat, drawn - value, ALL_CARDS & ~ANSWERS)
        beliefs["in_stock"], beliefs["no_choice"] = beliefs["in_stock"] - drawn, value != 0
    elif kind in (Kind.DRAW, Kind.PENALTY):
        _draw(beliefs, seat, min(drawn, beliefs["in_stock"]), ALL_CARDS)
        beliefs["in_stock"] -= drawn
        beliefs["drawer"], beliefs["no_choice"] = seat, False
