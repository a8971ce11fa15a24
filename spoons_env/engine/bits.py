"""Sets of cards, seats and actions as the bits of an integer."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from spoons_env import cards
from spoons_env._compile import inlined

ALL_CARDS = (1 << 52) - 1
CLUBS = sum(1 << 4 * rank for rank in range(13))
ACES, KINGS, QUEENS, JACKS, TENS, EIGHTS, TWOS = (
    15 << 4 * cards.RANKS.index(rank) for rank in "AKQJT82"
)
ANSWERS = ACES | TWOS


def size(bits: int) -> int:
    return int(bits).bit_count()


def lowest(bits: int) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1


@intrinsic
def _ctpop(context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def _cttz(context: Any, bits: Any) -> Any:
    def build(target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(types.boolean, False))

    return types.int64(types.int64), build


# Each is one machine instruction when compiled.
overload(size)(lambda bits: lambda bits: _ctpop(bits))  # type: ignore[call-arg]
overload(lowest)(lambda bits: lambda bits: _cttz(bits))  # type: ignore[call-arg]


@inlined
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1


@inlined
def nth(bits: int, index: int) -> int:
    for _ in range(index):
        bits &= bits - 1
    return lowest(bits)


@inlined
def of_suit(suit: int) -> int:
    return CLUBS << suit


@inlined
def of_rank(rank: int) -> int:
    return 15 << 4 * rank


@inlined
def copies(once: int, twice: int, among: int) -> int:
    """How many cards of a hand are in a set."""
    return size(once & among) + size(twice & among)


def card_counts(hands: np.ndarray) -> np.ndarray:
    """Hands, whose last axis is their two sets, as 52 counts each."""
    as_bytes = np.ascontiguousarray(hands, "<i8")[..., None].view(np.uint8)
    bits = np.unpackbits(as_bytes, axis=-1, count=52, bitorder="little")
    return (bits[..., 0, :] + bits[..., 1, :]).view(np.int8)


def members(bits: int) -> tuple[int, ...]:
    """The members of a set in ascending order, for Python code."""
    found = []
    bits = int(bits)
    while bits:
        found.append((bits & -bits).bit_length() - 1)  # `lowest`, without the cost of a call
        bits &= bits - 1
    return tuple(found)
