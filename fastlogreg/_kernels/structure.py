"""The check that makes a CSR matrix safe for the other kernels."""

import numpy as np

from .arrays import Array
from .jit import kernel

CLEAN, DUPLICATES, MALFORMED = range(3)


@kernel
def inspect_structure(indices: Array, indptr: Array, columns: int, last_row: Array) -> int:
    """CLEAN, DUPLICATES or MALFORMED.

    `last_row` is zeroed scratch for each column. If it is empty, duplicates count as clean.
    """
    descents, largest = 0, np.uint64(0)  # within rows; a negative index becomes a huge one
    for row in range(1, len(indptr)):
        start, stop = indptr[row - 1], indptr[row]
        if indptr[0] or not start <= stop <= len(indices):
            return MALFORMED
        if 0 < start < stop:
            descents -= indices[start] <= indices[start - 1]
    for entry in range(1, indptr[-1]):
        descents += indices[np.uint64(entry)] <= indices[np.uint64(entry - 1)]
    for entry in range(indptr[-1]):
        largest = max(largest, np.uint64(np.int64(indices[entry])))
    if largest >= np.uint64(columns):
        return MALFORMED
    for row in range(1, len(indptr) if descents and len(last_row) else 0):
        for entry in range(np.uint64(indptr[row - 1]), np.uint64(indptr[row])):
            if last_row[np.uint64(indices[entry])] == row:
                return DUPLICATES
            last_row[np.uint64(indices[entry])] = row
    return CLEAN
