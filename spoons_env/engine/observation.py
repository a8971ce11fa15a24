"""The observation, from the public part and one seat's own cards."""

from collections import namedtuple
from typing import Any

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.engine.bits import has, lowest
from spoons_env.engine.memory import FIRST_SUIT_KIND
from spoons_env.engine.state import DECK, OVER, Array, Hand, Public, players, seat_after
from spoons_env.engine.vectors import clear, prefetch, write_gaps, write_suit
from spoons_env.layout import (
    LAYOUT,
    OBSERVATION_SIZE,
    PLAYER_WIDTH,
    SUIT_PLAYER_WIDTH,
    SUIT_WIDTH,
)
from spoons_env.rules import MIN_PLAYERS

# Compiled code can read a named tuple as constants, but not a mapping.
_Facts = namedtuple("_Facts", list(LAYOUT))  # type: ignore[misc]
AT: Any = _Facts(*(part.start for part in LAYOUT.values()))
_UNIT: Any = _Facts(*(np.float32(1 / part.scale) for part in LAYOUT.values()))
_GAP = np.append(0, 1 / np.arange(1, DECK + 2)).astype(np.float32)
_FLAG = np.array([0, 1], np.float32)
_PART = 448  # bytes: a fifth of a row, in whole cache lines
_HALVES = (0.5 ** np.arange(8)).astype(np.float32)


@inlined
def _put(out: Array, index: int, value: Any) -> None:
    out[np.uint64(index)] = value  # an unsigned index needs no test for wrapping round


@inlined
def _write_table(public: Public, out: Array) -> None:
    rules = public["rules"]
    _put(out, AT.top_suit + (public["top"] & 3) * SUIT_WIDTH, 1)
    _put(out, AT.suit_in_force + public["suit"] * SUIT_WIDTH, 1)
    _put(out, AT.phase + public["phase"], 1)
    _put(out, AT.top_rank + (public["top"] >> 2), 1)
    _put(out, AT.kings, public["kings"] * _UNIT.kings)
    _put(out, AT.stock_size, public["stock_size"] * _UNIT.stock_size)
    _put(out, AT.turns, public["turns"] / rules["max_turns"])
    if public["spoons_left"]:
        for spoon in range(7):
            _put(out, AT.spoons_left + spoon, has(public["spoons_left"], spoon))
    _put(out, AT.clockwise, public["direction"] == 1)
    _put(out, AT.etiquette, rules["etiquette"])
    _put(out, AT.reshuffle, rules["reshuffle"])
    _put(out, AT.target_score, min(rules["log_target_score"] * _UNIT.target_score, 1))
    _put(out, AT.max_turns, min(rules["log_max_turns"] * _UNIT.max_turns, 1))
    if rules["max_rounds"]:
        _put(out, AT.rounds_left, 1 / (rules["max_rounds"] - public["round"]))


@inlined
def _write_player(public: Public, seat: int, place: int, out: Array) -> None:
    at, in_suit = place * PLAYER_WIDTH, place * SUIT_PLAYER_WIDTH
    held, may_hold = public["hand_sizes"][seat], public["may_hold"][seat]
    _put(out, at + AT.present, 1)
    _put(out, at + AT.hand_size, held * _UNIT.hand_size)
    # Both are whole numbers below 2**24, so this rounds as the quotient of two doubles would.
    score = np.float32(public["scores"][seat]) / np.float32(public["rules"]["target_score"])
    _put(out, at + AT.score, min(score, np.float32(2)))
    write_gaps(out, at + AT.rank_gap, may_hold, held)
    for suit in range(4):
        newest = may_hold[FIRST_SUIT_KIND + suit]
        gap = _GAP[np.uint64(newest + 1 if newest < held else 0)]
        _put(out, in_suit + suit * SUIT_WIDTH + AT.suit_gap, gap)
    suit, spoon = public["last_suit"][seat], public["last_spoon"][seat]
    _put(out, in_suit + max(suit, 0) * SUIT_WIDTH + AT.last_suit, suit >= 0)
    _put(out, at + AT.last_spoon + max(spoon, 0), spoon >= 0)
    _put(out, at + AT.racing, _FLAG[public["racing"] >> seat & 1])
    _put(out, at + AT.holds_queen, _FLAG[public["holds_queen"] >> seat & 1])
    _put(out, at + AT.holds_answer, _FLAG[public["holds_answer"] >> seat & 1])
    shown = public["shown"][seat]
    while shown:
        block, rank = (lowest(shown) & 3) * SUIT_WIDTH, lowest(shown) >> 2
        out[block + AT.shown_by + rank] += _HALVES[place]
        out[block + in_suit + AT.shown] += _UNIT.shown
        shown &= shown - 1


@inlined
def _mark(public: Public, observer: int, seat: int, fact: int, value: bool, out: Array) -> None:
    place = (seat - observer) * public["direction"]
    place += players(public) if place < 0 else 0
    _put(out, fact + place * PLAYER_WIDTH, value)


@inlined
def _fetch_next(out: Array, part: int) -> None:
    """A batch's next row, in parts, because a processor stalls with a dozen lines on their way."""
    prefetch(out, 4 * OBSERVATION_SIZE + part * _PART, _PART)


@compiled
def write_observation(public: Public, hand: Hand, seat: int, out: Array) -> None:
    clear(out, OBSERVATION_SIZE)
    _fetch_next(out, 0)
    pile = public["in_pile"]
    for suit in range(4):
        at = suit * SUIT_WIDTH
        write_suit(out, at + AT.hand, hand[0] >> suit, hand[1] >> suit, _UNIT.hand)
        write_suit(out, at + AT.pile, pile[0] >> suit, pile[1] >> suit, _UNIT.pile)
    _write_table(public, out)
    for place in range(players(public)):
        if place < MIN_PLAYERS:
            _fetch_next(out, 1 + place)
        _write_player(public, seat_after(public, seat, place), place, out)
    _fetch_next(out, 1 + MIN_PLAYERS)
    _mark(public, seat, public["dealer"], AT.dealer, True, out)
    _mark(public, seat, public["player"], AT.on_turn, public["phase"] != OVER, out)
    if public["offender"] >= 0:
        _mark(public, seat, public["offender"], AT.offender, True, out)
