"""From dense rows to CSR. NaN counts as an entry."""

import numpy as np

from .arrays import Array
from .jit import summing_kernel


@summing_kernel
def count_entries(X: Array, first: int, counts: Array) -> None:
    for row in range(len(counts)):
        entries, count = X[first + row], 0
        for column in range(len(entries)):
            count += entries[column] != 0
        counts[row] = count


@summing_kernel
def compress_rows(X: Array, first: int, indptr: Array, values: Array, indices: Array) -> None:
    for row in range(len(indptr) - 1):
        entries, at, end = X[first + row], np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for column in range(len(entries)):
            if at == end:
                break
            # A zero is written too, and then overwritten: a branch could not be predicted.
            values[at], indices[at] = entries[column], column
            at += np.uint64(entries[column] != 0)
