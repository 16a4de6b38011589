"""Weighted Gram matrices, X' diag(w) X, from which every Hessian is assembled."""

import math

import numpy as np

from . import dense, sparse
from .arrays import Array
from .jit import by_type, kernel
from .matmul import add_product
from .sweep import Rows
from .vector import LANES, Span, load, load_within, prefetch, span, store

_ROWS_AHEAD = 6

load_row = by_type(
    {
        dense.RowMajor: dense.load_row,
        dense.ColumnMajor: dense.load_row,
        sparse.Compressed: sparse.load_row,
    }
)


def _stage_by_row(rows: dense.RowMajor, chosen: Array, weights: Array, tile: Array) -> Span:
    count = len(weights)
    scattered = len(rows.picks) > 0 or chosen[count - 1] - chosen[0] >= 2 * count
    for row in range(count):
        if scattered and row + _ROWS_AHEAD < len(chosen):
            dense.prefetch_row(rows, chosen[row + _ROWS_AHEAD])
        load_row(rows, chosen[row], math.sqrt(weights[row]), tile[row])
    return span(rows.X, rows.first + chosen[count - 1] + 1, 0 if scattered else count)


def _stage_by_column(rows: dense.ColumnMajor, chosen: Array, weights: Array, tile: Array) -> Span:
    """A vector of columns at a time, so that each is read downwards."""
    X = rows.X
    for column in range(0, X.shape[1] + 1, LANES):
        centre = load(rows.centre, column)
        for row in range(len(weights)):
            values = X[np.uint64(rows.first + chosen[row])]
            prefetch(values, column + LANES + row % LANES)
            entries = (load_within(values, column) - centre) * math.sqrt(weights[row])
            store(tile[np.uint64(row)], column, entries)
    return span(tile, 0, 0)


def _stage_sparse(rows: sparse.Compressed, chosen: Array, weights: Array, tile: Array) -> Span:
    for row in range(len(weights)):
        load_row(rows, chosen[row], math.sqrt(weights[row]), tile[row])
    return span(tile, 0, 0)


# Fills a tile from the first of the chosen rows, and returns what to prefetch for the next.
_stage = by_type(
    {
        dense.RowMajor: _stage_by_row,
        dense.ColumnMajor: _stage_by_column,
        sparse.Compressed: _stage_sparse,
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
        own = weights[start : start + len(tile)]
        address, size = _stage(rows, chosen[start:], own, tile)
        for left in range(0, columns, band):
            right = left + band if left + band < columns else columns
            ahead = address + size * left // columns, size * (right - left) // columns
            add_product(out, tile.T, tile, right, left, right, len(own), ahead)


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
