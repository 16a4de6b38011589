"""Sparse blocks: CSR matrices whose structure has been checked."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.arrays import Array, Tile, aligned_zeros, padded, read_only
from .._kernels.batches import Update, run_batches
from .._kernels.gram import add_sparse_gram
from .._kernels.losses import Loss
from .._kernels.sparse import CACHED_COEFFICIENTS, Compressed
from .._kernels.subsets import copy_rows, copy_sparse
from .._kernels.sweep import sweep
from . import cost
from .block import StoredBlock, middle

_ROW_ENTRIES = 8  # a row costs as much as this many entries
_TILE_SCORES = 1024
_FAR_FROM_ZERO = 100.0  # in units of a column's spread


@dataclass
class SparseBlock(StoredBlock):
    values: Array
    indices: Array
    indptr: Array  # of the whole matrix, so it may not start at 0
    rows: int
    columns: int
    constant: float
    squares: bool = False

    @classmethod
    def of(cls, X: Any, intercept: bool) -> Self:
        values, indices, indptr = (
            read_only(np.ascontiguousarray(part))
            for part in (X.data[: X.nnz], X.indices[: X.nnz], X.indptr)
        )
        return cls(values, indices, indptr, X.shape[0], X.shape[1] + 1, float(intercept))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.indices.nbytes + self.indptr.nbytes

    def as_csr(self) -> Any:
        parts = (self.values, self.indices, self.indptr - self.indptr[0])
        return csr_array(parts, shape=(self.rows, self.columns - 1))

    def kernel_rows(self) -> Compressed:
        return Compressed(
            self.values, self.indices, self.indptr, self.columns - 1, self.constant, self.squares
        )

    def _tile(self, classes: int) -> Tile:
        height = padded(max(min(_TILE_SCORES // classes, self.rows), 1), 4)
        scores = aligned_zeros(classes, height)
        # The kernels of `sparse_rows.py` need room for whole vectors of 4-byte floats.
        by_row = aligned_zeros(height, padded(classes, 4) if classes > 1 or self.squares else 1)
        return Tile(by_row, scores, scores)

    def sweep(self, loss: Loss, coef: Array, gradient: Array, single: bool = False) -> float:
        tile = self._tile(max(coef.shape[1], gradient.shape[1]))
        coef = np.ascontiguousarray(coef)
        return sweep(self.kernel_rows(), 0, self.rows, loss, coef, tile, gradient)

    def run_batches(self, loss: Loss, coef: Array, size: int, update: Update) -> None:
        sums = np.zeros_like(coef) if len(update.scales) else coef
        tile = self._tile(coef.shape[1])
        flat = Update(*update[:2], *(array.ravel() for array in update[2:]))
        views = coef.ravel(), sums.ravel()
        run_batches(self.kernel_rows(), self.rows, size, loss, coef, tile, sums, views, flat)

    def scaled(self, factors: Array) -> Self:
        values = read_only(self.values * factors.take(self.indices))
        return replace(self, values=values, constant=self.constant * float(factors[-1]))

    @staticmethod
    def work_for(rows: int, entries: float, classes: int) -> float:
        return 2 * (entries + _ROW_ENTRIES * rows) * cost.SPARSE_ENTRY * (1 + classes / 10)

    def pass_work(self, classes: int) -> float:
        return self.work_for(self.rows, len(self.values), classes)

    def gains_from_single(self, classes: int) -> bool:
        return self.columns * classes > CACHED_COEFFICIENTS

    @property
    def _pair_work(self) -> float:
        """Of one row's pairs of entries. Rows differ in length, and a large matrix is slower."""
        entries = len(self.values) / max(self.rows, 1) + 1
        return 10 + entries**2 * cost.SPARSE_ENTRY * (0.6 if self.columns < 500 else 2)

    def gram_work(self, single: bool) -> float:
        return min(self._pair_work, super().gram_work(single))

    def add_gram(self, chosen: Array, weights: Array, tile: Array, out: Array) -> None:
        if self._pair_work < super().gram_work(tile.itemsize < 8):
            add_sparse_gram(self.kernel_rows(), chosen, weights, out)
        else:
            super().add_gram(chosen, weights, tile, out)

    def trimmed(self) -> tuple[Self, Array | slice]:
        entries = len(self.indices)
        if not 0 < entries < self.columns // 4:
            return self, slice(None)
        own_columns = read_only(np.arange(entries, dtype=self.indptr.dtype))
        return replace(self, indices=own_columns, columns=entries + 1), self.indices

    def fastest_order(self) -> Array:
        """By length, so that the processor can predict where each row ends."""
        return np.argsort(np.diff(self.indptr).clip(max=255).astype(np.uint8), kind="stable")

    def cuts(self, count: int) -> list[int]:
        def entries_before(row: int) -> int:
            return int(self.indptr[row] - self.indptr[0]) + _ROW_ENTRIES * row

        shares = (entries_before(self.rows) * index // count for index in range(count + 1))
        return sorted(
            {bisect_left(range(self.rows), share, key=entries_before) for share in shares}
        )

    def span(self, start: int, stop: int) -> Self:
        entries = slice(self.indptr[start] - self.indptr[0], self.indptr[stop] - self.indptr[0])
        return replace(
            self,
            values=self.values[entries],
            indices=self.indices[entries],
            indptr=self.indptr[start : stop + 1],
            rows=stop - start,
        )

    def take(self, rows: Array, row_major: bool = False) -> Self:
        starts, ends = self.indptr[rows], np.zeros(len(rows) + 1, np.int64)
        np.cumsum(self.indptr[rows + 1] - starts, out=ends[1:])
        values, indices = (np.empty(ends[-1], part.dtype) for part in (self.values, self.indices))
        copy_rows(self.kernel_rows(), starts - self.indptr[0], ends, values, indices)
        if ends[-1] <= np.iinfo(self.indptr.dtype).max:  # repeated rows may outgrow the type
            ends = ends.astype(self.indptr.dtype)
        return replace(
            self,
            values=read_only(values),
            indices=read_only(indices),
            indptr=read_only(ends),
            rows=len(rows),
        )

    def subset(self, rows: Array, columns: Array) -> Self:
        places = np.full(self.columns, -1, self.indices.dtype)
        places[columns] = np.arange(len(columns))
        room = int((self.indptr[rows + 1] - self.indptr[rows]).sum()) + 1
        values = np.empty(room, self.values.dtype)
        indices = np.empty(room, self.indices.dtype)
        indptr = np.zeros(len(rows) + 1, self.indptr.dtype)
        copy_sparse(self.kernel_rows(), rows, places, Compressed(values, indices, indptr, 0, 0.0))
        values = read_only(values[: indptr[-1]])
        indices = read_only(indices[: indptr[-1]])
        return type(self)(
            values, indices, read_only(indptr), len(rows), len(columns) + 1, self.constant
        )

    def squared(self) -> Self:
        return replace(self, squares=True)

    def centre_of(self, rows: Array) -> Array:
        """Only for columns far from zero, such as timestamps, since shifting fills a column."""
        centre = np.zeros(self.columns - 1)
        ends = self.indptr[np.stack([rows, rows + 1], axis=1)] - self.indptr[0]
        used = np.concatenate([self.indices[start:stop] for start, stop in ends.tolist()])
        used, counts = np.unique(used, return_counts=True)
        if len(stored := used[counts == len(rows)]):
            sample = self.as_csr()[rows][:, stored].toarray()
            median = middle(sample)
            far = np.abs(median) > _FAR_FROM_ZERO * middle(np.abs(sample - median))
            centre[stored[far]] = median[far]
        return centre

    def shifted(self, centre: Array) -> Self:
        if not centre.any():
            return self
        shift = csr_array(np.ones((self.rows, 1))) @ csr_array(centre[None])
        return self.of(self.as_csr() - shift, bool(self.constant))

    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        entries = np.flatnonzero(~(np.abs(self.values) <= np.float64(limit)))
        if len(entries) == 0:
            return None
        rows = np.searchsorted(self.indptr - self.indptr[0], entries, side="right") - 1
        first = np.lexsort((self.indices[entries], rows))[0]
        return (
            int(rows[first]),
            int(self.indices[entries[first]]),
            float(self.values[entries[first]]),
        )
