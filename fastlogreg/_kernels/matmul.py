"""Register-blocked products of matrices that fit in cache.

BLAS spends most of such a small product packing its operands. Here the operands are float32 or
float64, padded with zeros to whole vectors, and the sum is always float64. `ahead` is an
(address, bytes) span that a product prefetches as it goes, so that reading overlaps computing.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import VECTOR_REGISTERS, Emitter

_HEIGHTS = (4, 3, 2, 1)
_WIDTH = VECTOR_REGISTERS // 8  # leaves half of the registers for operands
_LONGEST_STRIDE = 128  # two cache lines


def _prefetcher(code: Emitter, span: Any, m: Any, n: Any, k: Any) -> Callable[[], None]:
    """Emits one prefetch for each turn of an inner loop, evenly spread over the span."""
    builder = code.builder
    address, length = cgutils.unpack_tuple(builder, span)
    row_blocks = builder.udiv(code.plus(m, _HEIGHTS[0] - 1), m.type(_HEIGHTS[0]))
    turns = builder.udiv(builder.mul(row_blocks, builder.mul(n, k)), m.type(_WIDTH * code.lanes))
    stride = builder.udiv(length, code.plus(turns, 1))
    longest = m.type(_LONGEST_STRIDE)
    stride = builder.select(builder.icmp_unsigned("<", stride, longest), stride, longest)
    cursor = cgutils.alloca_once(builder, address.type)
    builder.store(address, cursor)

    def advance() -> None:
        for offset in range(0, _LONGEST_STRIDE, 64):
            code.prefetch(code.plus(builder.load(cursor), offset))
        builder.store(builder.add(builder.load(cursor), stride), cursor)

    return advance


@intrinsic
def add_dots(
    _: Any, out: Any, left: Any, right: Any, height: Any, width: Any, depth: Any, ahead: Any
) -> Any:
    """out[:height, :width] += left[:height, :depth] @ right[:width, :depth].T

    Rounds `depth` up to whole vectors and `width` up to a multiple of 4.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        C, A, B, m, n, k, span = values
        code = Emitter(context, builder, right.dtype)
        read_ahead = _prefetcher(code, span, m, n, k)
        with code.loop(n.type(0), n, _WIDTH) as j:
            for i, rows in code.blocks(m, _HEIGHTS):
                sums = [[code.accumulator() for _ in range(_WIDTH)] for _ in range(rows)]
                with code.loop(k.type(0), k, code.lanes) as p:
                    read_ahead()
                    b = [
                        code.load(code.address(right, B, code.plus(j, c), p)) for c in range(_WIDTH)
                    ]
                    for r, row in enumerate(sums):
                        a = code.load(code.address(left, A, code.plus(i, r), p))
                        for total, vector in zip(row, b, strict=True):
                            code.accumulate(total, a, vector)
                for r, row in enumerate(sums):
                    dots = code.totals([builder.load(total) for total in row])
                    code.add_to(code.address(out, C, code.plus(i, r), j), dots)

    return types.void(out, left, right, types.intp, types.intp, types.intp, ahead), emit


@intrinsic
def add_product(
    _: Any,
    out: Any,
    left: Any,
    right: Any,
    height: Any,
    start: Any,
    stop: Any,
    depth: Any,
    ahead: Any,
) -> Any:
    """out[:height, start:stop] += left[:height, :depth] @ right[:depth, start:stop]

    Rounds the width up to whole vectors. `left` may have any strides.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        C, A, B, m, first, last, k, span = values
        code = Emitter(context, builder, right.dtype)
        lanes = code.lanes
        n = code.whole_vectors(builder.sub(last, first))
        read_ahead = _prefetcher(code, span, m, n, k)
        widths = [vectors * lanes for vectors in (4, 2, 1) if vectors <= _WIDTH]
        for j, width in code.blocks(n, widths):
            columns = [
                code.plus(builder.add(first, j), offset) for offset in range(0, width, lanes)
            ]
            for i, rows in code.blocks(m, _HEIGHTS):
                sums = [[code.accumulator() for _ in columns] for _ in range(rows)]
                with code.loop(k.type(0), k) as p:
                    read_ahead()
                    b = [code.load(code.address(right, B, p, column)) for column in columns]
                    for r, row in enumerate(sums):
                        a = code.splat(builder.load(code.address(left, A, code.plus(i, r), p)))
                        for total, vector in zip(row, b, strict=True):
                            code.accumulate(total, a, vector)
                for r, row in enumerate(sums):
                    for total, column in zip(row, columns, strict=True):
                        target = code.address(out, C, code.plus(i, r), column)
                        code.add_to(target, builder.load(total))

    return types.void(out, left, right, types.intp, types.intp, types.intp, types.intp, ahead), emit
