"""Weighted Gram matrices, X' diag(w) X, from which every Hessian is assembled."""

import math
from typing import Any

import numpy as np

from . import dense, sparse
from .arrays import Array
from .jit import by_type, kernel
from .matmul import add_product
from .sweep import Rows
from .vector import LANES, load, span, store

_ROWS_AHEAD = 6

load_row = by_type(
    {
        dense.RowMajor: dense.load_row,
        dense.ColumnMajor: dense.load_row,
        sparse.Compressed: sparse.load_row,
    }
)


def _next_rows(rows: dense.RowMajor, first: int, count: int) -> Any:
    return span(rows.X, rows.first + first, 0 if len(rows.picks) else count)


def _no_rows(rows: Rows, first: int, count: int) -> Any:
    return span(rows[0], 0, 0)


def _no_prefetch(rows: Rows, row: int) -> None:
    pass


_rows_ahead = by_type(
    {dense.RowMajor: _next_rows, dense.ColumnMajor: _no_rows, sparse.Compressed: _no_rows}
)
_prefetch_row = by_type(
    {
        dense.RowMajor: dense.prefetch_row,
        dense.ColumnMajor: _no_prefetch,
        sparse.Compressed: _no_prefetch,
    }
)


@kernel
def add_gram(
    rows: Rows, chosen: Array, weights: Array, columns: int, band: int, tile: Array, out: Array
) -> None:
    """Add the weighted Gram matrix of the `chosen` rows to the upper triangle of `out`.

    Works on `band` columns at a time, so entries just below the diagonal change too.
    """
    for start in range(0, len(chosen), len(tile)):
        count = len(tile) if start + len(tile) < len(chosen) else len(chosen) - start
        for row in range(count):
            if start + row + _ROWS_AHEAD < len(chosen):
                _prefetch_row(rows, chosen[start + row + _ROWS_AHEAD])
            load_row(rows, chosen[start + row], math.sqrt(weights[start + row]), tile[row])
        # If the rows are nearly consecutive, each band prefetches its share of the next ones.
        last, bands = chosen[start + count - 1], (columns + band - 1) // band
        share = (count + bands - 1) // bands if last - chosen[start] < 2 * count else 0
        for left in range(0, columns, band):
            right = left + band if left + band < columns else columns
            ahead = _rows_ahead(rows, last + 1 + left // band * share, share)
            add_product(out, tile.T, tile, right, left, right, count, ahead)


@kernel
def add_sparse_gram(rows: sparse.Compressed, chosen: Array, weights: Array, out: Array) -> None:
    """The same from each pair of a row's entries, for rows with few."""
    base, last = rows.indptr[0], rows.columns
    for at in range(len(chosen)):
        start, stop = rows.indptr[chosen[at]] - base, rows.indptr[chosen[at] + 1] - base
        values, indices = rows.values[start:stop], rows.indices[start:stop]
        for first in range(len(values)):
            column, weighted = np.uint64(indices[first]), values[first] * weights[at]
            for second in range(first, len(values)):
                other = np.uint64(indices[np.uint64(second)])
                out[min(column, other), max(column, other)] += weighted * values[np.uint64(second)]
            out[column, last] += weighted * rows.constant
        out[last, last] += weights[at] * rows.constant**2


@kernel
def add_group_sums(rows: Rows, groups: Array, factors: Array, scratch: Array, out: Array) -> None:
    for row in range(len(groups)):
        load_row(rows, row, factors[row], scratch)
        sums = out[groups[row]]
        for column in range(0, len(scratch), LANES):
            store(sums, column, load(sums, column) + load(scratch, column))
