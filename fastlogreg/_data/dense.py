"""Dense blocks: any real dtype and strides, never copied."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.arrays import NO_ROWS, Array, Tile, aligned_zeros, padded, read_only
from .._kernels.batches import Update, run_batches
from .._kernels.dense import ColumnMajor, RowMajor
from .._kernels.losses import Loss
from .._kernels.subsets import copy_dense
from .._kernels.sweep import sweep
from . import cost
from .block import StoredBlock, middle

_DOUBLE = np.dtype(np.float64)
_LEVEL_1_BYTES = 12 << 10  # leaves room for the rows being prefetched
_LEVEL_2_BYTES = 384 << 10
_LEVEL_3_BYTES = 8 << 20
_PICKED_ROW_BYTES = 256  # shorter rows are read much faster from a copy


@dataclass
class DenseBlock(StoredBlock):
    X: Array
    first: int
    picks: Array  # see `RowMajor`
    rows: int
    columns: int
    centre: Array  # padded; the last column is 0 less its centre, which is -1 for an intercept
    squares: bool = False
    multiplies_single = True

    @classmethod
    def of(cls, X: Array, intercept: bool) -> Self:
        rows, features = X.shape
        centre = np.zeros(padded(features + 1, 8))
        centre[features] = -float(intercept)
        return cls(read_only(X), 0, NO_ROWS, rows, features + 1, centre)

    @property
    def nbytes(self) -> int:
        return self.rows * (self.columns - 1) * self.X.itemsize

    def as_csr(self) -> Any:
        return csr_array(self.X[self._own] - self.centre[: self.columns - 1])

    @property
    def _own(self) -> Array | slice:
        return self.picks if len(self.picks) else slice(self.first, self.first + self.rows)

    def _places(self, rows: Array) -> Array:
        return self.picks[rows] if len(self.picks) else rows + self.first

    @property
    def is_column_major(self) -> bool:
        return not self.X.flags.c_contiguous and abs(self.X.strides[0]) < abs(self.X.strides[1])

    def kernel_rows(self) -> RowMajor | ColumnMajor:
        layout = ColumnMajor if self.is_column_major else RowMajor
        return layout(self.X, self.first, self.picks, self.centre, self.squares)

    def _tile(self, classes: int, dtype: np.dtype) -> Tile:
        width = padded(self.columns, dtype.itemsize)
        row_bytes = width * dtype.itemsize + 16 * classes
        if self.is_column_major:  # long runs down each column keep the reads fast
            height = max(_LEVEL_2_BYTES // row_bytes, min(_LEVEL_3_BYTES // row_bytes, 64))
        else:  # each class's gradient is loaded and stored once a tile: more rows repay that
            height = max(_LEVEL_1_BYTES // row_bytes, min(_LEVEL_2_BYTES // row_bytes, 8 * classes))
        height = padded(max(min(height, self.rows, 512), 1), 4 if self.is_column_major else 8)
        shape = (width, height) if self.is_column_major else (min(height, self.rows + 3), width)
        scores = aligned_zeros(classes, height)
        residuals = scores if dtype == np.float64 else aligned_zeros(classes, height, dtype)
        return Tile(aligned_zeros(*shape, dtype), residuals, scores)

    def _staged(self, matrix: Array, dtype: np.dtype = _DOUBLE) -> Array:
        """A class-major, padded copy of an array shaped like the coefficients."""
        staged = aligned_zeros(matrix.shape[1], padded(self.columns, dtype.itemsize), dtype)
        staged[:, : len(matrix)] = matrix.T
        return staged

    def sweep(self, loss: Loss, coef: Array, gradient: Array, single: bool = False) -> float:
        dtype = np.dtype(np.float32) if single else _DOUBLE
        staged = self._staged(coef, dtype)
        sums = aligned_zeros(gradient.shape[1], staged.shape[1])
        tile = self._tile(max(coef.shape[1], gradient.shape[1]), dtype)
        value = sweep(self.kernel_rows(), 0, self.rows, loss, staged, tile, sums)
        gradient += sums[:, : len(gradient)].T
        return value

    def run_batches(self, loss: Loss, coef: Array, size: int, update: Update) -> None:
        assert not self.is_column_major
        staged, scales, decays, velocity = map(self._staged, (coef, *update[2:]))
        sums = aligned_zeros(*staged.shape)
        tile = self._tile(len(staged), _DOUBLE)
        flat = Update(*update[:2], scales.ravel(), decays.ravel(), velocity.ravel())
        views = staged.ravel(), sums.ravel()
        run_batches(self.kernel_rows(), self.rows, size, loss, staged, tile, sums, views, flat)
        coef[:], update.velocity[:] = staged[:, : len(coef)].T, velocity[:, : len(coef)].T

    def pass_work(self, classes: int) -> float:
        return (
            self.rows
            * padded(self.columns, 8)
            * max(cost.READ, cost.STAGE + 2 * classes * cost.MULTIPLY_ADD)
        )

    def gains_from_single(self, classes: int) -> bool:
        return classes >= 8  # with fewer, reading X takes the time

    def span(self, start: int, stop: int) -> Self:
        return replace(
            self, first=self.first + start, picks=self.picks[start:stop], rows=stop - start
        )

    def picked(self, rows: Array) -> Self:
        if not self.X.flags.c_contiguous or self.X.strides[0] < _PICKED_ROW_BYTES:
            return self.take(rows)
        return replace(self, picks=self._places(rows), rows=len(rows))

    def take(self, rows: Array, row_major: bool = False) -> Self:
        rows, flags = self._places(rows), self.X.flags
        if flags.c_contiguous:
            X = self.X.take(rows, axis=0)
        elif flags.f_contiguous and not row_major:  # saves compiling for another layout
            X = self.X.T.take(rows, axis=1).T
        else:
            X = np.ascontiguousarray(self.X[rows])
        return replace(self, X=read_only(X), first=0, picks=NO_ROWS, rows=len(rows))

    def subset(self, rows: Array, columns: Array) -> Self:
        X = np.empty((len(rows), len(columns)), self.X.dtype)
        copy_dense(self.X, self._places(rows), columns, self.is_column_major, X)
        centre = np.zeros(padded(len(columns) + 1, 8))
        centre[: len(columns) + 1] = self.centre[np.append(columns, self.columns - 1)]
        return type(self)(read_only(X), 0, NO_ROWS, len(rows), len(columns) + 1, centre)

    def copy_columns(self, start: int, out: Array) -> None:
        """Fill `out` with the centred columns from `start` on."""
        columns = slice(start, start + out.shape[1])
        np.subtract(self.X[self._own, columns], self.centre[columns], out=out)

    def squared(self) -> Self:
        return replace(self, squares=True)

    def centre_of(self, rows: Array) -> Array:
        return middle(self.X[self._places(rows)])

    def shifted(self, centre: Array) -> Self:
        return replace(self, centre=np.concatenate([centre, self.centre[len(centre) :]]))

    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        X = self.X[self._own]
        beyond = ~(np.abs(X) <= np.float64(limit))
        row, column = divmod(int(beyond.argmax()), X.shape[1])
        return (row, column, float(X[row, column])) if beyond[row, column] else None
