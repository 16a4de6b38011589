"""Rows in memory, cut into parts that threads work through in a fixed order."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.arrays import Array, aligned_zeros
from . import cost
from .block import Block
from .sampling import sample_parts
from .source import SAMPLE_SHARE, Extent, Part, Source
from .threads import Returned, in_lanes, lanes_for, parallel_map

_PART_WORK = 5e7
_PART_SCORES, _PART_ROWS = 1 << 21, 1 << 17  # bound what a thread holds for each row and class
_SUMS_BYTES = 1 << 30  # bounds the threads' partial sums together
_SAMPLE_BYTES = 1 << 28  # X may be a memory-mapped file far larger than memory
_SAMPLED_PASS_WORK = 5e5  # a cheaper pass is mostly overhead, which a sample does not save


def pass_work(block: Block, outputs: int) -> float:
    """The work of one loss-and-gradient pass on one thread."""
    return block.pass_work(outputs) + block.rows * outputs * cost.SCORE


def spans(block: Block, outputs: int, lanes: int) -> list[tuple[int, int]]:
    """Equal runs of rows, as many for each lane, each short enough in time and memory."""
    needed = max(
        pass_work(block, outputs) / _PART_WORK,
        block.rows * outputs / _PART_SCORES,
        block.rows / _PART_ROWS,
    )
    count = min(lanes * math.ceil(needed / lanes), block.rows)
    return list(pairwise(block.cuts(count)))


class MemorySource(Source):
    """Adds results the same way for the same thread count."""

    resident = True

    def __init__(
        self, parts: list[Part], outputs: int, threads: int, whole: Part | None = None
    ) -> None:
        self.parts, self.whole, block = parts, whole, (whole or parts[0]).block
        extent = Extent(
            sum(part.block.rows for part in parts),
            block.columns,
            len(parts),
            sum(pass_work(part.block, outputs) for part in parts),
            (block.gram_work(single=False), block.gram_work(single=True)),
        )
        super().__init__(extent, outputs, threads)
        self.gains_from_single = block.gains_from_single(outputs)
        self.multiplies_single = block.multiplies_single

    @classmethod
    def of(cls, whole: Part, outputs: int, threads: int) -> Self:
        block = whole.block
        # Small data with many coefficients repays threads in its Hessian, if not in a pass.
        coefficients = block.columns * outputs
        hessian_work = block.rows * coefficients**2 * cost.MULTIPLY_ADD / 4
        lanes = lanes_for(min(hessian_work / 8, 8 * cost.CALL) + pass_work(block, outputs), threads)
        runs = enumerate(spans(block, outputs, lanes), whole.index << 20)
        return cls([whole.span(index, *run) for index, run in runs], outputs, threads, whole)

    @property
    def nbytes(self) -> int:
        return sum(part.block.nbytes for part in self.parts)

    def elapsed(self, work: float) -> float:
        lanes = min(lanes_for(work, self.threads), len(self.parts))
        return work / lanes + cost.CALL * len(self.parts)

    def map(self, function: Callable[[Part], Returned], work: float) -> list[Returned]:
        return parallel_map(function, self.parts, self.threads, work)

    def sum(
        self,
        add: Callable[[Part, Array], Returned],
        shape: tuple[int, int],
        work: float,
        dtype: DTypeLike = np.float64,
    ) -> tuple[Array, list[Returned]]:
        def lane(parts: Iterator[Part]) -> tuple[Array, list[Returned]]:
            out = aligned_zeros(*shape, dtype)
            return out, [add(part, out) for part in parts]

        if len(self.parts) == 1:
            return in_lanes(lane, self.parts, 1, work)[0]
        size = math.prod(shape)
        # A lane must also repay clearing and adding its own copy of the sum.
        affordable = min(_SUMS_BYTES // (8 * size), int(work / (size * cost.VECTOR_ENTRY)))
        lanes = min(lanes_for(work, self.threads), max(affordable, 2))
        (total, results), *others = in_lanes(lane, self.parts, lanes, work)
        for out, more in others:
            total += out
            results += more
        return total, results

    @property
    def sample_rows(self) -> float:
        if self.elapsed(self.pass_work) < _SAMPLED_PASS_WORK:
            return 0.0
        return self.rows * min(SAMPLE_SHARE, _SAMPLE_BYTES / max(self.nbytes, 1))

    def sample(self, class_boost: Array, seed: int) -> Source:
        parts = sample_parts(self, self.parts, class_boost, seed)
        return MemorySource(parts, self.outputs, self.threads)
