"""The same L2 problem in fewer columns, for sparse data with many rare ones, such as n-grams.

The coefficients of columns that only one row uses end proportional to that row's values. So they
merge into one column that holds their norm, and empty columns drop out: X = M Q' for a Q with
orthonormal columns, and the optimum for X is Q times the optimum for M.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._kernels.arrays import read_only
from .._kernels.merging import EMPTY, PRIVATE, SHARED, classify_columns, merge_private, note_values
from .._kernels.sparse import CACHED_COEFFICIENTS, Compressed
from .block import Block
from .sparse import SparseBlock

_MOST_KEPT = 0.6  # of the columns, for the copy to pay


def merge_rare_columns(block: Block, outputs: int) -> tuple[Block, Any]:
    """M and Q, the intercept's column included; or `block` and None if little would be saved."""
    if not isinstance(block, SparseBlock) or block.columns * outputs < CACHED_COEFFICIENTS:
        return block, None
    places = np.full(block.columns, EMPTY, np.promote_types(block.indices.dtype, np.int32))
    classify_columns(block.indices, places)
    shared, private = places == SHARED, np.flatnonzero(places == PRIVATE)
    if np.count_nonzero(shared) + block.rows > _MOST_KEPT * block.columns:
        return block, None
    room, rows = len(block.values) + 1, block.kernel_rows()
    values, indices = np.empty(room), np.empty(room, places.dtype)
    indptr = np.zeros_like(block.indptr)
    columns = merge_private(rows, places, Compressed(values, indices, indptr, 0, 0.0))
    values = read_only(values[: indptr[-1]])
    indices = read_only(indices[: indptr[-1]])
    merged = replace(
        block, values=values, indices=indices, indptr=read_only(indptr), columns=columns + 1
    )

    factors, norms = np.zeros(block.columns), np.zeros(columns)
    note_values(rows, factors)
    note_values(merged.kernel_rows(), norms)
    divisors = norms[places[private]]
    scaled = factors[private] / np.where(divisors > 0, divisors, np.inf)
    factors[:] = shared
    factors[private], factors[-1], places[-1] = scaled, 1.0, columns
    entries = (factors, np.maximum(places, 0), np.arange(block.columns + 1, dtype=places.dtype))
    return merged, csr_array(entries, shape=(block.columns, columns + 1))
