"""A few machine instructions that Numba does not find by itself.

It unrolls a loop over 13 ranks and leaves it scalar, and calls a `memset` that is slow to start.
The Python bodies say what the instructions do, and run when the JIT is off.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

_RANKS = 13
_FLOATS = ir.VectorType(ir.FloatType(), _RANKS)


def write_suit(out: np.ndarray, at: int, once: int, twice: int, unit: float) -> None:
    """The copies of each club in a hand, times `unit`."""
    clubs = 4 * np.arange(_RANKS)
    out[at : at + _RANKS] = ((once >> clubs & 1) + (twice >> clubs & 1)) * unit


def write_gaps(out: np.ndarray, at: int, may_hold: np.ndarray, held: int) -> None:
    newest = may_hold[:_RANKS]
    out[at : at + _RANKS] = (newest < held) / (newest + np.float32(1))


def clear(out: np.ndarray, count: int) -> None:
    """`count` must be a constant."""
    out[:count] = 0


def prefetch(array: np.ndarray, offset: int) -> None:
    """Ask for the cache line that many bytes into an array. It may lie beyond the end."""


def _spread(builder: Any, value: Any) -> Any:
    indices = ir.VectorType(ir.IntType(32), _RANKS)
    empty = ir.Constant(ir.VectorType(value.type, _RANKS), None)
    first = builder.insert_element(empty, value, indices.element(0))
    return builder.shuffle_vector(first, empty, ir.Constant(indices, None))


def _store(context: Any, builder: Any, signature: Any, args: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    builder.store(values, builder.bitcast(builder.gep(data, [args[1]]), _FLOATS.as_pointer()), 4)
    return context.get_dummy_value()


@intrinsic
def _suit(typing: Any, out: Any, at: Any, once: Any, twice: Any, unit: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), _RANKS)
        clubs = words([1 << 4 * rank for rank in range(_RANKS)])
        copies = [
            builder.select(
                builder.icmp_signed(
                    "!=", builder.and_(_spread(builder, cards), clubs), words(None)
                ),
                _spread(builder, args[4]),
                _FLOATS(None),
            )
            for cards in args[2:4]
        ]
        return _store(context, builder, signature, args, builder.fadd(*copies))

    return types.none(out, types.int64, types.int64, types.int64, types.float32), build


@intrinsic
def _gaps(typing: Any, out: Any, at: Any, may_hold: Any, held: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[2])(context, builder, args[2]).data
        counts = ir.VectorType(ir.IntType(8), _RANKS)
        newest = builder.load(builder.bitcast(data, counts.as_pointer()), align=1)
        ones = _FLOATS([1.0] * _RANKS)
        gaps = builder.fdiv(ones, builder.fadd(builder.uitofp(newest, _FLOATS), ones))
        known = builder.icmp_unsigned("<", newest, _spread(builder, args[3]))
        return _store(context, builder, signature, args, builder.select(known, gaps, _FLOATS(None)))

    return types.none(out, types.int64, may_hold, types.uint8), build


@intrinsic(prefer_literal=True)
def _clear(typing: Any, out: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(out)(context, builder, args[0]).data
        zeros = ir.VectorType(context.get_data_type(out.dtype), count.literal_value)
        builder.store(zeros(None), builder.bitcast(data, zeros.as_pointer()), 1)
        return context.get_dummy_value()

    return types.none(out, count), build


@intrinsic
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


overload(clear, prefer_literal=True)(lambda out, count: lambda out, count: _clear(out, count))
overload(prefetch, strict=False)(lambda *types: lambda *args: _prefetch(*args))
overload(write_suit, strict=False)(lambda *types: lambda *args: _suit(*args))
overload(write_gaps, strict=False)(lambda *types: lambda *args: _gaps(*args))
