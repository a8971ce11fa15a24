"""Which actions are legal, as three sets: cards to play, cards to show, and the rest."""

import functools
from typing import TypeAlias

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.actions import DRAW, FIRST_SHOW, NUM_ACTIONS
from spoons_env.engine import state
from spoons_env.engine.bits import (
    ANSWERS,
    EIGHTS,
    KINGS,
    has,
    lowest,
    members,
    nth,
    of_rank,
    of_suit,
    size,
)
from spoons_env.engine.piles import can_draw
from spoons_env.engine.state import Array, Public, State, players, with_power
from spoons_env.engine.streams import below
from spoons_env.engine.vectors import write_bits

Legal: TypeAlias = tuple[int, int, int]

# The third set counts from DRAW.
MAY_DRAW = 1
MAY_PASS = 1 << actions.PASS - DRAW
_SUITS = 15 << actions.FIRST_SUIT - DRAW
_CALLS = 15 << actions.CALL_RANK - DRAW
_SELF = 1 << actions.FIRST_SEAT - DRAW
_RAZZ = 1 << actions.RAZZ - DRAW
_JUMP_IN = 1 << actions.JUMP_IN - DRAW
_SPOONS_AT = actions.FIRST_SPOON - DRAW


@inlined
def matching(public: Public) -> int:
    """The cards with the top card's rank or the suit in force."""
    return of_rank(public["top"] >> 2) | of_suit(public["suit"])


@inlined
def legal_for(public: Public, held: int) -> Legal:
    """The choices of a seat that owes one and holds these cards."""
    phase = public["phase"]
    plays = shows = rest = 0
    if phase == state.TURN:
        plays = held & (matching(public) | with_power(public, EIGHTS))
        if can_draw(public):
            shows = held & matching(public)
            rest = 0 if shows else MAY_DRAW
        elif not plays:
            rest = MAY_PASS
    elif phase == state.SPOONS:
        rest = public["spoons_left"] << _SPOONS_AT
    elif phase == state.ANSWER:
        plays = held & ANSWERS
        rest = 0 if plays else MAY_DRAW
    elif phase == state.TARGET:
        rest = ((1 << players(public)) - 2) * _SELF
    elif phase == state.SUIT:
        rest = _SUITS | (MAY_PASS if public["rules"]["etiquette"] else 0)
    elif phase == state.SHOW_KING:
        shows = held & KINGS
    elif phase == state.NAME_STARTER:
        rest = ((1 << players(public)) - 1) * _SELF
    elif phase == state.CALL:
        rest = _CALLS | MAY_PASS
    elif phase == state.REVERSAL:
        rest = _JUMP_IN | MAY_PASS
    elif phase == state.RAZZ:
        rest = _RAZZ | MAY_PASS
    return plays, shows, rest


@inlined
def legal_now(game: State, seat: int) -> Legal:
    if has(game["secret"]["to_act"], seat):
        return legal_for(game["public"], game["hands"][seat, 0])
    return 0, 0, 0


@inlined
def count_legal(legal: Legal) -> int:
    return size(legal[0]) + size(legal[1]) + size(legal[2])


@inlined
def is_legal(legal: Legal, action: int) -> bool:
    if action < FIRST_SHOW:
        return has(legal[0], action)
    return has(legal[1], action - FIRST_SHOW) if action < DRAW else has(legal[2], action - DRAW)


@inlined
def first_legal(legal: Legal) -> int:
    if legal[0]:
        return lowest(legal[0])
    return FIRST_SHOW + lowest(legal[1]) if legal[1] else DRAW + lowest(legal[2])


@compiled
def random_legal(legal: Legal, stream: Array) -> int:
    index = below(stream, count_legal(legal))
    if index < size(legal[0]):
        return nth(legal[0], index)
    index -= size(legal[0])
    if index < size(legal[1]):
        return FIRST_SHOW + nth(legal[1], index)
    return DRAW + nth(legal[2], index - size(legal[1]))


@inlined
def write_mask(legal: Legal, mask: Array) -> None:
    write_bits(mask, 0, legal[0])
    write_bits(mask, FIRST_SHOW, legal[1])
    last = NUM_ACTIONS - 64  # so that the three writes end with the mask
    write_bits(mask, last, legal[1] >> last - FIRST_SHOW | legal[2] << DRAW - last)


@inlined
def mark_legal(legal: Legal, mask: Array) -> None:
    """As `write_mask`, in a mask of zeros, with the few stores that suit a GPU."""
    for first, allowed in ((0, legal[0]), (FIRST_SHOW, legal[1]), (DRAW, legal[2])):
        while allowed:
            mask[first + lowest(allowed)] = 1
            allowed &= allowed - 1


@functools.lru_cache(2**14)
def legal_ids(legal: Legal) -> tuple[int, ...]:
    """The actions in ascending order, for Python code."""
    return members(int(legal[0]) | int(legal[1]) << FIRST_SHOW | int(legal[2]) << DRAW)
