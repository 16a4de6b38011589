"""Confusion matrices. Empty `weights` mean 1, and then give integers."""

from typing import Any

import numpy as np
from scipy import sparse

from .._data.threads import lanes_for, parallel_map, thread_count
from .._kernels.arrays import Array, read_only
from .._kernels.counting import count_pairs

MAX_CLASSES = 30_000
_SMALL_LOW, _SMALL_COUNT = -1, 130
_PAIR_WORK = 2.0


def count(truth: Array, predicted: Array, weights: Array, size: int, low: int = 0) -> Array | None:
    """The matrix for integers from `low` on, or None if some lie outside it."""
    if size > MAX_CLASSES:
        raise ValueError(
            f"A confusion matrix of {size:,} classes would take {8 * size**2 / 1e9:,.0f} GB; the "
            f"limit is {MAX_CLASSES:,} classes. Are these labels, or identifiers?"
        )
    work = _PAIR_WORK * len(truth)
    lanes = max(min(lanes_for(work, thread_count(None)), len(truth) // size**2), 1)

    def lane(index: int) -> Array | None:
        rows = slice(len(truth) * index // lanes, len(truth) * (index + 1) // lanes)
        first, second, own = (read_only(array[rows]) for array in (truth, predicted, weights))
        table = np.zeros((size, size))
        return table if count_pairs(first, second, own, low, table) else None

    tables = [table for table in parallel_map(lane, range(lanes), lanes, work) if table is not None]
    if len(tables) < lanes:
        return None
    total: Array = sum(tables[1:], tables[0])
    return total if len(weights) else total.astype(np.int64)


def count_small_integers(truth: Any, predicted: Any, weights: Array) -> tuple[Array, Array] | None:
    """The classes and the matrix in one pass, for the commonest labels. None for any others."""
    arrays = (truth, predicted)
    if not all(type(a) is np.ndarray and a.ndim == 1 and a.dtype.isnative for a in arrays):
        return None
    if not all(a.dtype.kind in "biu" and a.dtype != np.uint64 for a in arrays):
        return None
    table = count(truth, predicted, weights, _SMALL_COUNT, _SMALL_LOW)
    if table is None or (len(weights) and weights.min() == 0):  # such rows' labels are classes too
        return None
    used = np.flatnonzero(table.any(axis=0) | table.any(axis=1))
    return (used + _SMALL_LOW).astype(np.result_type(*arrays)), table[np.ix_(used, used)]


def count_each_label(truth: Any, predicted: Any, weights: Array) -> tuple[Array, float]:
    """A 2 by 2 matrix for each column of two indicators, and the share of rows that are equal."""
    each = weights if len(weights) else np.ones(truth.shape[0])
    if sparse.issparse(truth) or sparse.issparse(predicted):
        truth, predicted = (sparse.csr_array(matrix, dtype=bool) for matrix in (truth, predicted))
    else:
        truth = truth.astype(bool, copy=False)
        predicted = predicted.astype(bool, copy=False)

    def total(matrix: Any) -> Array:
        return np.asarray(
            each @ matrix if sparse.issparse(matrix) else np.einsum("n,nk->k", each, matrix)
        )

    hits = total(truth * predicted)
    missed = total(truth > predicted)
    false = total(truth < predicted)
    rest = np.maximum(each.sum() - hits - missed - false, 0)
    rest[rest < 1e-13 * each.sum()] = 0  # what rounding left of nothing
    matrices = np.stack([rest, false, missed, hits], axis=1).reshape(-1, 2, 2)
    equal = float(np.average((truth != predicted).sum(axis=1) == 0, weights=each))
    return (matrices if len(weights) else matrices.astype(np.int64)), equal


def against_the_rest(matrix: Array) -> Array:
    """A 2 by 2 matrix for each class of a square one."""
    hits, support = matrix.diagonal(), matrix.sum(axis=1)
    false = np.maximum(matrix.sum(axis=0) - hits, 0)
    rest = np.maximum(support.sum() - support - false, 0)
    return np.stack([rest, false, support - hits, hits], axis=1).reshape(-1, 2, 2)
