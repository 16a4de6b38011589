"""Tile products for dense X.

A tile of rows is first staged in cache: converted, centred, padded, and given a last column
for the intercept. Both products then read the staged copy, whatever the dtype and strides of X.
Coefficients and gradients are class-major: K by padded columns.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Tile
from .jit import helper
from .matmul import add_dots, add_product
from .vector import LANES, Span, load, load_within, prefetch, span, splat, store

_AHEAD_BYTES = 4096  # on their way from memory at a time, where reads are not consecutive


class RowMajor(NamedTuple):
    """Some rows of X, staged as rows by columns."""

    X: Array
    first: int
    picks: Array  # the rows' places in X; if empty, they are the rows from `first` on
    centre: Array  # padded, and ending in minus the value of the intercept's column
    squared: bool  # stage the squares of the centred entries


class ColumnMajor(NamedTuple):
    """The same without `picks`, staged as columns by rows, which is how such an X is read."""

    X: Array
    first: int
    picks: Array
    centre: Array
    squared: bool


@helper
def _place(rows: RowMajor | ColumnMajor, row: int) -> np.uint64:
    return np.uint64(rows.picks[row] if len(rows.picks) else rows.first + row)


def load_row(rows: RowMajor | ColumnMajor, row: int, factor: float, out: Array) -> None:
    values = rows.X[_place(rows, row)]
    for column in range(0, len(values) + 1, LANES):
        store(out, column, (load_within(values, column) - load(rows.centre, column)) * factor)


@helper
def prefetch_row(rows: RowMajor, row: int) -> None:
    values, line = rows.X[_place(rows, row)], 64 // rows.X.itemsize
    for column in range(0, min(len(values) + line, _AHEAD_BYTES // rows.X.itemsize), line):
        prefetch(values, column)


@helper
def _square(features: Array) -> None:
    for row in range(len(features)):
        for column in range(0, features.shape[1], LANES):
            entry = load(features[row], column)
            store(features[row], column, entry * entry)


@helper
def _half_tile_ahead(rows: RowMajor, start: int, count: int) -> Span:
    return span(rows.X, rows.first + start, 0 if len(rows.picks) else count // 2)


@helper
def _clear_scores(tile: Tile) -> None:
    for k in range(len(tile.scores)):
        for row in range(0, tile.scores.shape[1], LANES):
            store(tile.scores[k], row, splat(0))


@helper
def _narrow_residuals(tile: Tile, count: int) -> None:
    """A float32 vector reaches past the last that the loss has written, so clear the rest."""
    if tile.residuals.itemsize < 8:  # else they are the scores' own memory
        for k in range(len(tile.scores)):
            for row in range(0, tile.scores.shape[1], LANES):
                store(
                    tile.residuals[k], row, load(tile.scores[k], row) if row < count else splat(0)
                )


def row_major_forward(rows: RowMajor, start: int, stop: int, coef: Array, tile: Tile) -> None:
    count, features = stop - start, rows.X.shape[1]
    for row in range(count):
        if stop + row < len(rows.picks):
            prefetch_row(rows, stop + row)
        values = rows.X[_place(rows, start + row)]
        staged = tile.features[np.uint64(row)]
        for column in range(0, features + 1, LANES):
            store(staged, column, load_within(values, column) - load(rows.centre, column))
    if rows.squared:
        _square(tile.features[:count])
    _clear_scores(tile)
    following = _half_tile_ahead(rows, stop, count)
    add_dots(tile.scores, coef, tile.features, len(coef), count, features + 1, following)


def row_major_backward(rows: RowMajor, start: int, stop: int, tile: Tile, out: Array) -> None:
    count, columns = stop - start, rows.X.shape[1] + 1
    _narrow_residuals(tile, count)
    following = _half_tile_ahead(rows, stop + count // 2, count)
    add_product(out, tile.residuals, tile.features, len(out), 0, columns, count, following)


def column_major_forward(rows: ColumnMajor, start: int, stop: int, coef: Array, tile: Tile) -> None:
    X, count, features = rows.X, stop - start, rows.X.shape[1]
    first, ahead = rows.first + start, (_AHEAD_BYTES // (count * X.itemsize) + 1) * len(X)
    for column in range(features + 1):
        # The intercept's column reads no values, so it is minus its centre.
        own = column < features
        values, centre = X[first : first + count * own, column * own], rows.centre[column]
        for row in range(0, count, LANES):
            prefetch(values, row + ahead)
            store(tile.features[column], row, load_within(values, row) - centre)
    if rows.squared:
        _square(tile.features)
    _clear_scores(tile)
    add_product(tile.scores, coef, tile.features, len(coef), 0, count, features + 1, span(X, 0, 0))


def column_major_backward(rows: ColumnMajor, start: int, stop: int, tile: Tile, out: Array) -> None:
    count, columns = stop - start, rows.X.shape[1] + 1
    _narrow_residuals(tile, count)
    add_dots(out, tile.residuals, tile.features, len(out), columns, count, span(out, 0, 0))
