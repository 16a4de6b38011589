"""Rows in memory, cut into parts that threads work through in a fixed order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.arrays import NO_MATRIX, Array, aligned_zeros
from .._kernels.losses import Loss
from .._kernels.sampling import draw
from . import cost
from .block import Block
from .threads import Returned, in_lanes, lanes_for, parallel_map

_PART_WORK = 5e7
_PART_SCORES, _PART_ROWS = 1 << 21, 1 << 17  # bound what a thread holds for each row and class
_SUMS_BYTES = 1 << 30  # bounds the threads' partial sums together


@dataclass
class Part:
    """Some rows, with what the objective remembers about them."""

    index: int
    block: Block
    labels: Array
    weights: Array
    targets: Array = field(default_factory=lambda: NO_MATRIX)  # outputs by rows; see `Loss`
    curvature: Array | None = None
    leverage: Array | None = None

    def loss(self, kind: int, table: Array, models: Array = NO_MATRIX) -> Loss:
        return Loss(kind, self.labels, self.weights, table, self.targets, models)

    def take(self, rows: Array, row_major: bool = False) -> "Part":
        """A copy of some rows."""
        return self._subset(self.index, self.block.take(rows, row_major), rows)

    def span(self, index: int, start: int, stop: int) -> "Part":
        return self._subset(index, self.block.span(start, stop), slice(start, stop))

    def _subset(self, index: int, block: Block, rows: Array | slice) -> "Part":
        targets = self.targets
        if len(targets):
            targets = np.ascontiguousarray(targets[:, rows], np.float64)
        return Part(index, block, self.labels[rows], self.weights[rows], targets)

    def draw(self, mass: Array, boost: Array, size: float, seed: int) -> tuple[Array, Array]:
        """About `size` rows in proportion to mass * boost, with weights that stand for `mass`."""
        room = min(len(mass), 2 * math.ceil(size) + 2)
        rows, weights = np.empty(room, np.intp), np.empty(room)
        count = draw(mass, boost, float(size), seed, rows, weights)
        return rows[:count], weights[:count]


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


class Source:
    """Maps functions over parts and adds the results, the same way for the same thread count."""

    def __init__(
        self, parts: list[Part], outputs: int, threads: int, whole: Part | None = None
    ) -> None:
        """`whole` is all the parts as one, if they lie together."""
        self.whole = whole
        self.parts, self.outputs, self.threads = parts, outputs, threads
        self.rows = sum(part.block.rows for part in parts)
        self.columns = parts[0].block.columns
        self.pass_work = sum(pass_work(part.block, outputs) for part in parts)

    @classmethod
    def of(cls, whole: Part, outputs: int, threads: int) -> Self:
        block = whole.block
        # Small data with many coefficients repays threads in its Hessian, if not in a pass.
        coefficients = block.columns * outputs
        hessian_work = block.rows * coefficients**2 * cost.MULTIPLY_ADD / 4
        lanes = lanes_for(min(hessian_work / 8, 8 * cost.CALL) + pass_work(block, outputs), threads)
        parts = [
            whole.span(index, *span) for index, span in enumerate(spans(block, outputs, lanes))
        ]
        return cls(parts, outputs, threads, whole)

    def elapsed(self, work: float) -> float:
        """What `work` over all parts costs once threads share it."""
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
        """The total of what `add(part, out)` adds to `out`, and what it returns for each part."""

        def lane(parts: Iterator[Part]) -> tuple[Array, list[Returned]]:
            out = aligned_zeros(*shape, dtype)
            return out, [add(part, out) for part in parts]

        size = math.prod(shape)
        # A lane must also repay clearing and adding its own copy of the sum.
        affordable = min(_SUMS_BYTES // (8 * size), int(work / (size * cost.VECTOR_ENTRY)))
        lanes = min(lanes_for(work, self.threads), max(affordable, 2))
        (total, results), *others = in_lanes(lane, self.parts, lanes, work)
        for out, more in others:
            total += out
            results += more
        return total, results

    def sample(self, size: float, class_boost: Array, seed: int) -> "Source":
        """A copy of about `size` rows, drawn by weight times `class_boost`, and reweighted."""

        def importance(part: Part) -> float:
            return float(part.weights @ class_boost[part.labels])

        def sample_part(item: tuple[Part, float]) -> Part:
            part, share = item
            boost = class_boost[part.labels]  # `take` would copy the labels to int64
            rows, weights = part.draw(part.weights, boost, max(share, 1), hash((seed, part.index)))
            return replace(part.take(rows), weights=weights)

        work = self.rows * 4 * cost.VECTOR_ENTRY
        totals = np.array(self.map(importance, work))
        shares = list(zip(self.parts, size * totals / totals.sum(), strict=True))
        parts = parallel_map(sample_part, shares, self.threads, work + self.pass_work / 8)
        return Source([part for part in parts if part.block.rows], self.outputs, self.threads)
