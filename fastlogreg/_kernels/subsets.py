"""Copies of some rows and columns."""

import numpy as np

from .arrays import Array
from .jit import kernel
from .sparse import Compressed
from .vector import prefetch

_ROWS_AHEAD = 8


@kernel
def copy_dense(X: Array, rows: Array, columns: Array, by_column: bool, out: Array) -> None:
    if by_column:
        for column in range(len(columns)):
            for row in range(len(rows)):
                out[row, column] = X[np.uint64(rows[row]), np.uint64(columns[column])]
        return
    for row in range(len(rows)):
        values = X[rows[row]]
        for column in range(len(columns)):
            out[row, column] = values[np.uint64(columns[column])]


@kernel
def copy_sparse(source: Compressed, rows: Array, places: Array, out: Compressed) -> None:
    """`places` has each column's new index, or -1. `out` needs room for one more entry."""
    at, base = np.uint64(0), source.indptr[0]
    for row in range(len(rows)):
        first, last = source.indptr[rows[row]] - base, source.indptr[rows[row] + 1] - base
        for entry in range(np.uint64(first), np.uint64(last)):
            place = places[np.uint64(source.indices[entry])]
            out.values[at], out.indices[at] = source.values[entry], place
            at += np.uint64(place >= 0)  # else it is overwritten: a branch could not be predicted
        out.indptr[row + 1] = at


@kernel
def copy_rows(rows: Compressed, starts: Array, ends: Array, values: Array, indices: Array) -> None:
    """Gather rows that begin at the entries `starts`, so that they end at ends[1:]."""
    for row in range(len(starts)):
        ahead = starts[row + _ROWS_AHEAD if row + _ROWS_AHEAD < len(starts) else row]
        for offset in (0, 8, 16):
            prefetch(rows.values, ahead + offset)
            prefetch(rows.indices, ahead + offset)
        shift = np.uint64(starts[row] - ends[row])
        for entry in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            values[entry], indices[entry] = rows.values[entry + shift], rows.indices[entry + shift]
