"""Rows, wherever they live, as parts over which functions are mapped and summed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.arrays import NO_LABELS, NO_MATRIX, Array
from .._kernels.losses import CROSS_ENTROPY, Loss
from .._kernels.sampling import draw
from . import cost
from .block import Block
from .threads import Returned

SAMPLE_SHARE = 1 / 24


@dataclass
class Part:
    """Some rows, with what the objective remembers about them."""

    index: int
    block: Block
    labels: Array
    weights: Array
    targets: Array = field(default_factory=lambda: NO_MATRIX)  # outputs by rows; see `Loss`
    offset: Array = field(default_factory=lambda: NO_MATRIX)  # likewise
    groups: Array = field(default_factory=lambda: NO_LABELS)  # for clustered errors
    curvature: Array | None = None
    leverage: Array | None = None

    def loss(self, kind: int, table: Array, models: Array = NO_MATRIX) -> Loss:
        offset = self.offset if kind == CROSS_ENTROPY else NO_MATRIX
        return Loss(kind, self.labels, self.weights, table, self.targets, models, offset)

    def take(self, rows: Array, row_major: bool = False) -> "Part":
        """A copy of some rows."""
        return self._subset(self.index, self.block.take(rows, row_major), rows)

    def in_columns(self, columns: Array) -> "Part":
        """A copy of some columns, with the rows in any order."""
        block = self.block.subset(np.arange(self.block.rows), columns)
        part = Part(self.index, block, self.labels, self.weights, self.targets, self.offset)
        return part if (order := block.fastest_order()) is None else part.take(order)

    def span(self, index: int, start: int, stop: int) -> "Part":
        return self._subset(index, self.block.span(start, stop), slice(start, stop))

    def _subset(self, index: int, block: Block, rows: Array | slice) -> "Part":
        targets, offset = (
            np.ascontiguousarray(table[:, rows], np.float64) if len(table) else table
            for table in (self.targets, self.offset)
        )
        groups = self.groups[rows] if len(self.groups) else self.groups
        return Part(index, block, self.labels[rows], self.weights[rows], targets, offset, groups)

    def draw(self, mass: Array, boost: Array, size: float, seed: int) -> tuple[Array, Array]:
        """About `size` rows in proportion to mass * boost, with weights that stand for `mass`."""
        room = min(len(mass), 2 * math.ceil(size) + 2)
        rows, weights = np.empty(room, np.intp), np.empty(room)
        count = draw(mass, boost, float(size), seed, rows, weights)
        return rows[:count], weights[:count]

    def draw_sample(self, size: float, class_boost: Array, seed: int) -> tuple[Array, Array]:
        """About `size` rows, drawn by weight times `class_boost`, and their new weights."""
        boost = class_boost[self.labels]  # `take` would copy the labels to int64
        return self.draw(self.weights, boost, max(size, 1), hash((seed, self.index)))

    def picked(self, rows: Array) -> "Part":
        """See `Block.picked`."""
        return self._subset(self.index, self.block.picked(rows), rows)


class Extent(NamedTuple):
    """What the cost model knows of a source. Work is that of one thread; see `cost.py`."""

    rows: int
    columns: int
    parts: int
    pass_work: float
    gram_work: tuple[float, float]  # for one row, in float64 and in float32

    @property
    def is_sparse(self) -> bool:
        """Whether most columns rarely meet in a row."""
        return self.gram_work[0] < self.columns**2 * cost.MULTIPLY_ADD / 8

    def scaled(self, rows: int) -> "Extent":
        """That of so many rows of the same kind."""
        factor = rows / self.rows
        parts = math.ceil(self.parts * factor)
        return self._replace(rows=rows, parts=parts, pass_work=self.pass_work * factor)


class Source(ABC):
    """Threads, streams and clusters differ only here. Functions must not change their parts,
    unless those are `resident`, and must be fit to travel to another process."""

    resident = False  # whether the same parts come again, so that they can remember
    whole: Part | None = None  # all the parts as one, if they lie together
    gains_from_single = multiplies_single = False  # see `Block`

    def __init__(self, extent: Extent, outputs: int, threads: int) -> None:
        self.extent, self.outputs, self.threads = extent, outputs, threads
        self.rows, self.columns, self.pass_work = extent.rows, extent.columns, extent.pass_work

    @abstractmethod
    def elapsed(self, work: float) -> float:
        """What a visit to all parts costs that does so much `work`, once threads share it."""

    @abstractmethod
    def map(self, function: Callable[[Part], Returned], work: float) -> list[Returned]: ...

    @abstractmethod
    def sum(
        self,
        add: Callable[[Part, Array], Returned],
        shape: tuple[int, int],
        work: float,
        dtype: DTypeLike = np.float64,
    ) -> tuple[Array, list[Returned]]:
        """The total of what `add(part, out)` adds to `out`, and what it returns for each part."""

    @property
    @abstractmethod
    def sample_rows(self) -> float:
        """About how many rows `sample` gives; 0 if a pass over those would save nothing."""

    @abstractmethod
    def sample(self, class_boost: Array, seed: int) -> "Source":
        """Rows that stand for all, drawn by weight and with rare classes boosted."""
