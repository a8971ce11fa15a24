"""A few machine instructions that Numba does not find by itself.

The Python bodies say what the instructions do; only their compiled forms run.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from spoons_env._compile import inlined

instructions: Any = intrinsic(prefer_literal=True)
LINE = 64
_RANKS = 13
_LANES = 16  # a whole vector is one store, so both writers put three zeros after the ranks
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_NUMBERS = ir.VectorType(ir.IntType(32), _LANES)


def write_suit(out: np.ndarray, at: int, counts: int, unit: float) -> None:
    """The count in each rank's four bits, which is at most 3, times `unit`."""
    out[at : at + _LANES] = 0
    out[at : at + _RANKS] = (counts >> 4 * np.arange(_RANKS) & 3) * unit


def write_gaps(out: np.ndarray, at: int, may_hold: np.ndarray, held: int) -> None:
    newest = may_hold[:_RANKS]
    out[at : at + _LANES] = 0
    out[at : at + _RANKS] = (newest < held) / (newest + np.float32(1))


def clear(out: np.ndarray, count: int) -> None:
    """`count` must be a constant. `memset` would be slow to start."""
    out[:count] = 0


def write_bits(out: np.ndarray, at: int, bits: int) -> None:
    """A byte for each of the 64 bits."""
    out[at : at + 64] = np.int64(bits) >> np.arange(64) & 1


@inlined
def prefetch(array: np.ndarray, offset: int, size: int) -> None:
    """Ask for `size` bytes of an array, which may lie beyond its end."""
    for at in range(0, size, LINE):
        _prefetch(array, offset + at)


def fetch_add(counters: np.ndarray, index: int, amount: int) -> int:
    """Atomically add to a counter that threads share, and return what it was.

    Whoever then reads the counter also sees all that this thread wrote before.
    """
    counters[index] += amount
    return int(counters[index] - amount)


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, _LANES)(None)
    first = builder.insert_element(empty, value, _NUMBERS.element(0))
    return builder.shuffle_vector(first, empty, _NUMBERS(None))


def _store(context: Any, builder: Any, signature: Any, args: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    builder.store(values, builder.bitcast(builder.gep(data, [args[1]]), _FLOATS.as_pointer()), 4)
    return context.get_dummy_value()


@instructions
def _suit(typing: Any, out: Any, at: Any, counts: Any, unit: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Ranks 0 to 7 are in the low half of the word, and the others in the high half.
        halves = builder.bitcast(args[2], ir.VectorType(ir.IntType(32), 2))
        ranks, places = range(_LANES), [4 * (rank % 8) for rank in range(_LANES)]
        by_rank = builder.shuffle_vector(halves, halves, _NUMBERS([rank // 8 for rank in ranks]))
        own = builder.and_(by_rank, _NUMBERS([3 * (r < _RANKS) << places[r] for r in ranks]))
        units = builder.fmul(_spread(builder, args[3]), _FLOATS([0.5**place for place in places]))
        values = builder.fmul(builder.sitofp(own, _FLOATS), units)
        return _store(context, builder, signature, args, values)

    return types.none(out, types.int64, types.int64, types.float32), build


@instructions
def _gaps(typing: Any, out: Any, at: Any, may_hold: Any, held: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[2])(context, builder, args[2]).data
        counts = ir.VectorType(ir.IntType(8), _LANES)
        newest = builder.load(builder.bitcast(data, counts.as_pointer()), align=1)
        ones = _FLOATS([1.0] * _LANES)
        in_ranks = _FLOATS([float(lane < _RANKS) for lane in range(_LANES)])
        gaps = builder.fdiv(in_ranks, builder.fadd(builder.uitofp(newest, _FLOATS), ones))
        known = builder.icmp_unsigned("<", newest, _spread(builder, args[3]))
        return _store(context, builder, signature, args, builder.select(known, gaps, _FLOATS(None)))

    return types.none(out, types.int64, may_hold, types.uint8), build


@instructions
def _clear(typing: Any, out: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(out)(context, builder, args[0]).data
        zeros = ir.VectorType(context.get_data_type(out.dtype), count.literal_value)
        builder.store(zeros(None), builder.bitcast(data, zeros.as_pointer()), 1)
        return context.get_dummy_value()

    return types.none(out, count), build


@instructions
def _bits(typing: Any, out: Any, at: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags, wide = (ir.VectorType(ir.IntType(size), 64) for size in (1, 8))
        data = context.make_array(out)(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), wide.as_pointer())
        builder.store(builder.zext(builder.bitcast(args[2], flags), wide), place, 1)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64), build


@instructions
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = builder.bitcast(context.make_array(array)(context, builder, args[0]).data, pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_writing, keep, as_data = number(1), number(3), number(1)
        builder.call(function, [builder.gep(data, [args[1]]), for_writing, keep, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), build


@instructions
def _fetch_add(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return types.int64(counters, types.int64, types.int64), build


overload(write_bits, strict=False)(lambda *types: lambda *args: _bits(*args))
overload(fetch_add, strict=False)(lambda *types: lambda *args: _fetch_add(*args))
overload(clear, prefer_literal=True)(lambda out, count: lambda out, count: _clear(out, count))
overload(write_suit, strict=False)(lambda *types: lambda *args: _suit(*args))
overload(write_gaps, strict=False)(lambda *types: lambda *args: _gaps(*args))
