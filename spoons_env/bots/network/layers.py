"""Dense layers in compiled code, laid out for the processor's vector instructions.

A row's result does not depend on the rows beside it, so play is the same in any size of batch.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from spoons_env._compile import compiled
from spoons_env.engine.state import Array, record
from spoons_env.engine.vectors import LINE, instructions

Layer: TypeAlias = Any
LAYER = record(("at", "i8"), ("inputs", "i8"), ("outputs", "i8"))
PANEL = 32
"""Outputs that are made together. A layer writes zeros up to the next multiple."""

# As many rows at once as leave their sums in registers.
_MANY = 8 if binding.get_host_cpu_features().get("avx512f") else 3
_SOME = min(_MANY, 4)
_VECTOR = ir.VectorType(ir.FloatType(), PANEL)


def packed(layers: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Pack each layer's weight and bias into panels. Return those, and a `LAYER` for each."""
    parts: list[Array] = []
    places = np.zeros(len(layers), LAYER)
    for index, (weight, bias) in enumerate(layers):
        places[index] = sum(map(len, parts)), weight.shape[1], len(weight)
        columns = np.pad(np.column_stack([bias, weight]), ((0, -len(bias) % PANEL), (0, 0)))
        parts.append(columns.reshape(-1, PANEL, columns.shape[1]).swapaxes(1, 2).ravel())
    return np.concatenate(parts, dtype=np.float32), places


def aligned_zeros(*shape: int) -> Array:
    """Make zeros that start on a cache line. A vector across two lines loads at half the speed."""
    block = np.zeros(np.prod(shape) + LINE // 4, np.float32)
    return block[-block.ctypes.data % LINE // 4 :][: np.prod(shape)].reshape(shape)


@instructions
def _tile(
    typing: Any, rows: Any, panel: Any, depth: Any, x: Any, out: Any, row: Any, at: Any
) -> Any:
    """`out[row : row + rows, at : at + PANEL] = panel[0] + x[row : row + rows] @ panel[1:]`.

    `rows` must be a constant, and is returned.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, panel, depth, x, out, row, at = (
            context.make_array(kind)(context, builder, arg) if hasattr(kind, "ndim") else arg
            for kind, arg in zip(signature.args, args, strict=True)
        )

        def starts(array: Any) -> list[Any]:
            stride = builder.extract_value(array.shape, 1)
            numbers = (builder.add(row, row.type(more)) for more in range(rows.literal_value))
            return [builder.gep(array.data, [builder.mul(number, stride)]) for number in numbers]

        vectors, inputs = builder.bitcast(panel.data, _VECTOR.as_pointer()), starts(x)
        sums = [cgutils.alloca_once_value(builder, builder.load(vectors, align=4)) for _ in inputs]
        first, all_first = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), PANEL)(None)
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{PANEL}f32")
        with cgutils.for_range(builder, depth) as loop:
            place = builder.gep(vectors, [builder.add(loop.index, depth.type(1))])
            weights = builder.load(place, align=4)
            for start, total in zip(inputs, sums, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                value = builder.insert_element(_VECTOR(None), value, first)
                value = builder.shuffle_vector(value, value, all_first)
                builder.store(builder.call(fused, [value, weights, builder.load(total)]), total)
        for start, total in zip(starts(out), sums, strict=True):
            place = builder.bitcast(builder.gep(start, [at]), _VECTOR.as_pointer())
            builder.store(builder.load(total), place, 4)
        return row.type(rows.literal_value)

    return types.int64(rows, panel, types.int64, x, out, types.int64, types.int64), build


@compiled
def apply(weights: Array, layer: Layer, x: Array, count: int, out: Array) -> None:
    """Apply a layer to the first `count` rows of `x`. Both `x` and `out` must be contiguous."""
    depth = layer["inputs"]
    for at in range(0, layer["outputs"], PANEL):
        panel, row = weights[layer["at"] + at * (depth + 1) :], 0
        while row < count:
            if count - row >= _MANY:
                row += _tile(_MANY, panel, depth, x, out, row, at)
            elif count - row >= _SOME:
                row += _tile(_SOME, panel, depth, x, out, row, at)
            elif count - row >= 2:
                row += _tile(2, panel, depth, x, out, row, at)
            else:
                row += _tile(1, panel, depth, x, out, row, at)
