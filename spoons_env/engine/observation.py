"""The observation, from the public part and one seat's own cards."""

from collections import namedtuple
from typing import Any

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.engine.bits import CLUBS, has, lowest
from spoons_env.engine.memory import FIRST_SUIT_KIND
from spoons_env.engine.state import DECK, OVER, SEATS, Array, Hand, Public, as_seat, players
from spoons_env.engine.vectors import clear, write_gaps, write_suit
from spoons_env.layout import (
    LAYOUT,
    OBSERVATION_SIZE,
    PLAYER_WIDTH,
    SUIT_PLAYER_WIDTH,
    SUIT_WIDTH,
)

# Compiled code can read a named tuple as constants, but not a mapping.
_Facts = namedtuple("_Facts", list(LAYOUT))  # type: ignore[misc]
AT: Any = _Facts(*(part.start for part in LAYOUT.values()))
_UNIT: Any = _Facts(*(np.float32(1 / part.scale) for part in LAYOUT.values()))
_HELD, _NEWEST = np.ogrid[: DECK + 1, : DECK + 1]
_GAP = ((_NEWEST < _HELD) / (_NEWEST + 1)).astype(np.float32)
_PAST_THE_CARDS = AT.shown_by - 1  # one early, which leaves whole vectors to clear
_REST_OF_SUIT = SUIT_WIDTH - _PAST_THE_CARDS
_REST_OF_ALL = OBSERVATION_SIZE - 3 * SUIT_WIDTH - _PAST_THE_CARDS
_FLAG = np.array([0, 1], np.float32)
_HALVES = (0.5 ** np.arange(8)).astype(np.float32)


_SIZE, _WAY, _SEAT, _PLACE = np.ogrid[: SEATS + 1, 1:-2:-2, :SEATS, :SEATS]
_ORDERS = np.where(_PLACE < _SIZE, (_SEAT + _WAY * _PLACE) % _SIZE.clip(1), -1)
_ORDERS = _ORDERS.astype(np.int8).view("<i8")[..., 0].copy()  # by table size, direction and seat


@inlined
def seat_order(public: Public, seat: int) -> int:
    """A byte for each of the observation's players: their seat, or -1."""
    return _ORDERS[players(public) & 15, public["direction"] >> 1 & 1, as_seat(seat)]


@inlined
def _put(out: Array, index: int, value: Any) -> None:
    out[np.uint64(index)] = value  # an unsigned index needs no test for wrapping round


@inlined
def _flag(out: Array, index: int, value: bool) -> None:
    _put(out, index, _FLAG[np.uint64(value)])  # a conversion would be compiled as a branch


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
            _flag(out, AT.spoons_left + spoon, has(public["spoons_left"], spoon))
    _flag(out, AT.clockwise, public["direction"] == 1)
    _put(out, AT.etiquette, rules["etiquette"])
    _put(out, AT.reshuffle, rules["reshuffle"])
    _put(out, AT.target_score, min(rules["log_target_score"] * _UNIT.target_score, 1))
    _put(out, AT.max_turns, min(rules["log_max_turns"] * _UNIT.max_turns, 1))
    if rules["max_rounds"]:
        _put(out, AT.rounds_left, 1 / (rules["max_rounds"] - public["round"]))


@inlined
def _write_player(public: Public, seat: int, place: int, out: Array, sparse: bool) -> None:
    at, in_suit = place * PLAYER_WIDTH, place * SUIT_PLAYER_WIDTH
    held, may_hold = public["hand_sizes"][seat], public["may_hold"][seat]
    _put(out, at + AT.present, 1)
    _put(out, at + AT.hand_size, held * _UNIT.hand_size)
    # Both are whole numbers below 2**24, so this rounds as the quotient of two doubles would.
    score = np.float32(public["scores"][seat]) / np.float32(public["rules"]["target_score"])
    _put(out, at + AT.score, min(score, np.float32(2)))
    if sparse:
        for rank in range(FIRST_SUIT_KIND):
            if may_hold[rank] < held:
                _put(out, at + AT.rank_gap + rank, _GAP[held, may_hold[rank]])
    else:
        write_gaps(out, at + AT.rank_gap, may_hold, held)
    for suit in range(4):
        gap = _GAP[held, may_hold[FIRST_SUIT_KIND + suit]]
        _put(out, in_suit + suit * SUIT_WIDTH + AT.suit_gap, gap)
    suit, spoon = public["last_suit"][seat], public["last_spoon"][seat]
    _flag(out, in_suit + max(suit, 0) * SUIT_WIDTH + AT.last_suit, suit >= 0)
    _flag(out, at + AT.last_spoon + max(spoon, 0), spoon >= 0)
    _flag(out, at + AT.racing, has(public["racing"], seat))
    _flag(out, at + AT.holds_queen, has(public["holds_queen"], seat))
    _flag(out, at + AT.holds_answer, has(public["holds_answer"], seat))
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
def _write_cards(cards: Hand, at: int, unit: float, out: Array, sparse: bool) -> None:
    if not sparse:
        for suit in range(4):
            counts = (cards[0] >> suit & CLUBS) + (cards[1] >> suit & CLUBS)
            write_suit(out, at + suit * SUIT_WIDTH, counts, unit)
        return
    left = cards[0]
    while left:
        card = lowest(left)
        _put(out, at + (card & 3) * SUIT_WIDTH + (card >> 2), (1 + has(cards[1], card)) * unit)
        left &= left - 1


@inlined
def fill_observation(public: Public, hand: Hand, seat: int, out: Array, sparse: bool) -> None:
    """Into zeros. Few stores suit a GPU, which is `sparse`, and wide ones a CPU."""
    _write_cards(hand, AT.hand, _UNIT.hand, out, sparse)
    _write_cards(public["in_pile"], AT.pile, _UNIT.pile, out, sparse)
    _write_table(public, out)
    order = seat_order(public, seat)
    for place in range(players(public)):
        _write_player(public, as_seat(order >> 8 * place), place, out, sparse)
    _mark(public, seat, public["dealer"], AT.dealer, True, out)
    _mark(public, seat, public["player"], AT.on_turn, public["phase"] != OVER, out)
    if public["offender"] >= 0:
        _mark(public, seat, public["offender"], AT.offender, True, out)


@inlined
def clear_observation(out: Array) -> None:
    """But for the hand and the pile, which wide stores write whole."""
    for suit in range(3):
        clear(out[_PAST_THE_CARDS + suit * SUIT_WIDTH :], _REST_OF_SUIT)
    clear(out[_PAST_THE_CARDS + 3 * SUIT_WIDTH :], _REST_OF_ALL)


@compiled
def write_observation(public: Public, hand: Hand, seat: int, out: Array) -> None:
    clear_observation(out)
    fill_observation(public, hand, seat, out, False)
