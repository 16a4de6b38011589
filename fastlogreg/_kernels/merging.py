"""Merging the columns of a CSR matrix that only one row uses; see `_data/merging.py`."""

import math

import numpy as np

from .arrays import Array
from .jit import kernel
from .sparse import Compressed
from .vector import prefetch

EMPTY, PRIVATE, SHARED = -1, -2, -3  # what a column is, until it has its place
_AHEAD = np.uint64(24)


@kernel
def classify_columns(indices: Array, kinds: Array) -> None:
    """Turn `kinds`, all EMPTY at first, to PRIVATE for one stored entry and SHARED for more."""
    for entry in range(len(indices)):
        column = np.uint64(indices[entry])
        kinds[column] -= kinds[column] > SHARED


@kernel
def merge_private(rows: Compressed, places: Array, out: Compressed) -> int:
    """Write the merged matrix to `out`, and return its number of columns.

    `places` holds the kinds, and gets each used column's place in `out`. Row i has column i for
    its private entries, and the others follow in order of first use, so that they share the
    cache with no private one. `out` needs room for one spare entry.
    """
    columns, written, final = len(rows.indptr) - 1, 0, np.uint64(len(rows.indices) - 1)
    for row in range(len(rows.indptr) - 1):
        first = np.uint64(rows.indptr[row])
        last = np.uint64(rows.indptr[row + 1])
        private, squares = 0, 0.0
        for entry in range(first, last):
            prefetch(places, rows.indices[min(entry + _AHEAD, final)])
            column = np.uint64(rows.indices[entry])
            value = np.float64(rows.values[entry])
            place = places[column]
            # Arithmetic in place of branches, which could not be predicted.
            is_private, is_new = place == PRIVATE, place == SHARED
            place += is_private * (row - PRIVATE) + is_new * (columns - SHARED)
            places[column] = out.indices[written] = place
            out.values[written] = value
            columns, written = columns + is_new, written + 1 - is_private
            private, squares = private + is_private, squares + is_private * value * value
        out.indices[written], out.values[written] = row, math.sqrt(squares)
        written += private > 0
        out.indptr[row + 1] = written
    return columns


@kernel
def note_values(rows: Compressed, out: Array) -> None:
    """Give each used column one of its values: for a private column, the only one."""
    for entry in range(len(rows.indices)):
        out[np.uint64(rows.indices[entry])] = rows.values[entry]
