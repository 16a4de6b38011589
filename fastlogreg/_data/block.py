"""What every kind of storage offers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from .._kernels.arrays import NO_LABELS, NO_MATRIX, NO_VECTOR, Array, aligned_zeros, padded
from .._kernels.batches import Update
from .._kernels.gram import add_gram, add_group_sums
from .._kernels.losses import LINEAR, RECORD, Loss
from .._kernels.simd import VECTOR_BYTES
from .._kernels.sweep import Rows
from . import cost

_CENTRE_ROWS = 15
_GRAM_ROWS = 192


class Block(ABC):
    """Rows of X, less a centre, with a last column that is 1 for an intercept and else 0.

    Coefficients and gradients are `columns` by K; anything held for each row is K by `rows`.
    `single` allows products in float32.
    """

    rows: int
    columns: int  # with the last one
    multiplies_single = False  # whether `single` rounds the products of float64 coefficients too

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def sweep(self, loss: Loss, coef: Array, gradient: Array, single: bool = False) -> float:
        """The fused pass: the loss at `coef`, its gradient added to `gradient` unless empty."""

    @abstractmethod
    def pass_work(self, classes: int) -> float:
        """The work of both products; see `cost.py`."""

    @abstractmethod
    def gains_from_single(self, classes: int) -> bool:
        """Whether float32 makes a pass much faster."""

    @abstractmethod
    def span(self, start: int, stop: int) -> Self:
        """A view of consecutive rows."""

    @abstractmethod
    def take(self, rows: Array, row_major: bool = False) -> Self:
        """A copy of some rows."""

    def picked(self, rows: Array) -> Self:
        """Some rows: a view if passes over that are about as fast, else a copy."""
        return self.take(rows)

    @abstractmethod
    def subset(self, rows: Array, columns: Array) -> Self:
        """A copy of some rows in some rising columns, and the last column."""

    @property
    def density(self) -> float:
        """The share of its entries that it stores."""
        return min(self.nbytes / (8 * self.rows * self.columns), 1.0)

    @abstractmethod
    def squared(self) -> Self:
        """A view of the squares of the entries, for passes only."""

    @abstractmethod
    def centre_of(self, rows: Array) -> Array:
        """What to subtract from each column, judging by some rows."""

    @abstractmethod
    def shifted(self, centre: Array) -> Self:
        """The block less `centre`."""

    @abstractmethod
    def run_batches(self, loss: Loss, coef: Array, size: int, update: Update) -> None:
        """Step `coef` in place for each `size` rows of a block that was taken row-major.

        The arrays of `update` are shaped like `coef`. Without `scales`, which only a `scaled`
        block allows, each batch's gradient is added straight to `coef`.
        """

    @abstractmethod
    def as_csr(self) -> Any:
        """A SciPy matrix of all columns but the last."""

    @abstractmethod
    def gram_work(self, single: bool) -> float:
        """The work of one row in `add_gram`."""

    @abstractmethod
    def gram_tile(self, single: bool) -> Array:
        """Working memory for `add_gram`."""

    @abstractmethod
    def add_gram(self, chosen: Array, weights: Array, tile: Array, out: Array) -> None:
        """Add X[chosen].T @ diag(weights) @ X[chosen] to the upper triangle of `out`.

        That is `columns` by `gram_width`.
        """

    @abstractmethod
    def add_group_sums(self, groups: Array, factors: Array, out: Array) -> None:
        """Add each row times its factor to its group's row of `out`, which is padded."""

    @property
    def gram_width(self) -> int:
        return gram_width(self.columns)

    def scaled(self, factors: Array) -> "Block | None":
        """A copy with each column times its factor, if a row touches only some coefficients."""
        return None

    def trimmed(self) -> tuple[Self, Array | slice]:
        """A block with the same scores that needs only some columns' coefficients, and which."""
        return self, slice(None)

    def fastest_order(self) -> Array | None:
        """An order of the rows in which a pass is faster, if there is one."""
        return None

    def cuts(self, count: int) -> list[int]:
        """Rising row numbers from 0 to `rows` that make at most `count` runs of equal work."""
        return [self.rows * index // count for index in range(count + 1)]

    def forward(self, coef: Array) -> Array:
        """(X @ coef).T"""
        scores = np.empty((coef.shape[1], self.rows))
        self.sweep(Loss(RECORD, NO_LABELS, NO_VECTOR, scores), coef, NO_MATRIX)
        return scores

    def add_transposed(self, table: Array, out: Array) -> None:
        """out += X.T @ table.T"""
        self.sweep(Loss(LINEAR, NO_LABELS, NO_VECTOR, table), NO_MATRIX, out)


class StoredBlock(Block):
    """A block that is one matrix, which kernels read directly."""

    @abstractmethod
    def kernel_rows(self) -> Rows: ...

    @abstractmethod
    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        """The row, column and value of the first entry of X that is NaN or exceeds `limit`."""

    def gram_work(self, single: bool) -> float:
        multiply_add = cost.MULTIPLY_ADD * (0.6 if single else 1)
        return 10 + self.columns * (2 * cost.READ + (self.columns + 32) / 2 * multiply_add)

    def gram_tile(self, single: bool) -> Array:
        dtype = np.float32 if single else np.float64
        return aligned_zeros(min(_GRAM_ROWS, self.rows), self.gram_width, dtype)

    def add_gram(self, chosen: Array, weights: Array, tile: Array, out: Array) -> None:
        band = (4 if self.columns > 128 else 2) * VECTOR_BYTES // tile.itemsize
        add_gram(self.kernel_rows(), chosen, weights, self.columns, band, tile, out)

    def add_group_sums(self, groups: Array, factors: Array, out: Array) -> None:
        add_group_sums(self.kernel_rows(), groups, factors, np.zeros(padded(self.columns, 8)), out)


def gram_width(columns: int) -> int:
    # An odd multiple, since a stride of a power of two would crowd a few cache sets.
    unit = padded(1, 4)
    return (padded(columns, 4) // unit | 1) * unit


def typical_rows(weights: Array | None, count: int) -> Array:
    """A few weighted rows from all over the data, whose median serves as the centre."""
    rows = range(count) if weights is None or weights.min() > 0 else np.flatnonzero(weights)
    places = np.arange(1, _CENTRE_ROWS + 1) * 0.6180339887498949 % 1  # never periodic
    return np.array([rows[place] for place in (places * len(rows)).astype(int).tolist()])


def middle(sample: Array) -> Array:
    """The median of each column of an odd number of rows."""
    median: Array = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
    return median
