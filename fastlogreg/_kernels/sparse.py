"""Tile products for CSR matrices.

Coefficients and gradients are feature-major, columns by K, so that a stored entry touches one
run of memory. Their last row is the intercept.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Tile
from .sparse_rows import gather_row, scatter_row

CACHED_COEFFICIENTS = 1 << 17  # as many as stay in a core's cache


class Compressed(NamedTuple):
    """Rows of a CSR matrix. Row i has the entries from indptr[i] - indptr[0] on."""

    values: Array
    indices: Array
    indptr: Array
    columns: int
    constant: float  # the value of the last column: 1 with an intercept, else 0
    squared: bool = False  # whether the products take the squares of the values


def load_row(rows: Compressed, row: int, factor: float, out: Array) -> None:
    for column in range(rows.columns):
        out[column] = 0.0
    for entry in range(rows.indptr[row] - rows.indptr[0], rows.indptr[row + 1] - rows.indptr[0]):
        out[rows.indices[entry]] = rows.values[entry] * factor
    out[rows.columns] = rows.constant * factor


def forward(rows: Compressed, start: int, stop: int, coef: Array, tile: Tile) -> None:
    if len(coef) == 0:
        return
    ends, base, classes = rows.indptr[start : stop + 1], rows.indptr[0], len(tile.scores)
    for row in range(stop - start):
        first = np.uint64(ends[row] - base)
        last = np.uint64(ends[row + 1] - base)
        if classes == 1 and not rows.squared:
            a = b = c = 0.0  # sums that take turns, so that none waits for the one before
            for entry in range(first, last):
                a, b, c = b, c, a + rows.values[entry] * coef[np.uint64(rows.indices[entry]), 0]
            tile.features[row, 0] = a + b + c
        else:
            own = tile.features[row]
            gather_row(rows.values, rows.indices, first, last, rows.squared, coef, own)
    for k in range(classes):
        intercept = rows.constant * coef[rows.columns, k]
        for row in range(stop - start):
            tile.scores[k, row] = tile.features[row, k] + intercept


def backward(rows: Compressed, start: int, stop: int, tile: Tile, out: Array) -> None:
    ends, base, classes = rows.indptr[start : stop + 1], rows.indptr[0], len(tile.scores)
    for k in range(classes):
        total = 0.0
        for row in range(stop - start):
            tile.features[row, k] = tile.scores[k, row]
            total += tile.scores[k, row]
        out[rows.columns, k] += rows.constant * total
    for row in range(stop - start):
        first = np.uint64(ends[row] - base)
        last = np.uint64(ends[row + 1] - base)
        residual = tile.scores[0, row]
        if classes > 1:
            own = tile.features[row]
            scatter_row(rows.values, rows.indices, first, last, rows.squared, out, own)
        elif rows.squared:
            for entry in range(first, last):
                value = np.float64(rows.values[entry])
                out[np.uint64(rows.indices[entry]), 0] += value * value * residual
        else:
            for entry in range(first, last):
                out[np.uint64(rows.indices[entry]), 0] += rows.values[entry] * residual
