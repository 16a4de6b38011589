"""Copies of some rows and columns."""

import numpy as np

from .arrays import Array
from .jit import kernel
from .sparse import Compressed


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
