"""Tile products for dense X.

A tile of rows is first staged in cache: converted, centred, padded, and given a last column
for the intercept. Both products then read the staged copy, whatever the dtype and strides of X.
Coefficients and gradients are class-major: K by padded columns.
"""

from typing import NamedTuple

from .arrays import Array, Tile
from .jit import helper
from .matmul import add_dots, add_product
from .vector import LANES, load, load_within, prefetch, span, splat, store


class RowMajor(NamedTuple):
    """Rows of X from `first` on, staged as rows by columns."""

    X: Array
    first: int
    centre: Array  # padded, and ending in minus the value of the intercept's column
    squared: bool  # stage the squares of the centred entries


class ColumnMajor(NamedTuple):
    """The same, staged as columns by rows, which is how such an X is read fastest."""

    X: Array
    first: int
    centre: Array
    squared: bool


def load_row(rows: RowMajor | ColumnMajor, row: int, factor: float, out: Array) -> None:
    values = rows.X[rows.first + row]
    for column in range(0, len(values) + 1, LANES):
        store(out, column, (load_within(values, column) - load(rows.centre, column)) * factor)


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
    X, count, columns = rows.X, stop - start, rows.X.shape[1] + 1
    for row in range(count):
        values, staged = X[rows.first + start + row], tile.features[row]
        for column in range(0, columns, LANES):
            entry = load_within(values, column) - load(rows.centre, column)
            store(staged, column, entry * entry if rows.squared else entry)
    _clear_scores(tile)
    ahead = span(X, rows.first + stop, count // 2)
    add_dots(tile.scores, coef, tile.features, len(coef), count, columns, ahead)


def row_major_backward(rows: RowMajor, start: int, stop: int, tile: Tile, out: Array) -> None:
    count, columns = stop - start, rows.X.shape[1] + 1
    _narrow_residuals(tile, count)
    ahead = span(rows.X, rows.first + stop + count // 2, count // 2)
    add_product(out, tile.residuals, tile.features, len(out), 0, columns, count, ahead)


def column_major_forward(rows: ColumnMajor, start: int, stop: int, coef: Array, tile: Tile) -> None:
    X, count, columns = rows.X, stop - start, rows.X.shape[1] + 1
    first = rows.first + start
    for column in range(columns):
        # The intercept's column reads no values, so it is minus its centre.
        values = X[first : first + (count if column < X.shape[1] else 0), column % X.shape[1]]
        for row in range(0, count, LANES):
            prefetch(values, row + 2 * len(X))
            entry = load_within(values, row) - rows.centre[column]
            store(tile.features[column], row, entry * entry if rows.squared else entry)
    _clear_scores(tile)
    add_product(tile.scores, coef, tile.features, len(coef), 0, count, columns, span(coef, 0, 0))


def column_major_backward(rows: ColumnMajor, start: int, stop: int, tile: Tile, out: Array) -> None:
    count, columns = stop - start, rows.X.shape[1] + 1
    _narrow_residuals(tile, count)
    add_dots(out, tile.residuals, tile.features, len(out), columns, count, span(out, 0, 0))
