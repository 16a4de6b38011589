"""X as its numbers and its category columns, before any model gives the levels their places."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._data.memory import spans
from .._kernels.arrays import Array
from .categories import Category, Kind
from .columns import column_labels
from .features import as_matrix, block_of
from .frames import (
    CATEGORY,
    NUMBER,
    OTHER,
    as_frame,
    column_at,
    column_kinds,
    describe,
    numbers,
    plain_floats,
)

LARGEST_VALUE = 1e150  # its square is still finite


@dataclass
class Table:
    numbers: Any  # an array or a CSR matrix, whose values nothing has looked at yet
    labels: list[Any] | None = None  # of a dataframe's columns
    categories: dict[int, Category] = field(default_factory=dict)  # by their column

    @classmethod
    def of(
        cls, X: Any, categorical: Collection[int] | None = None, only_scored: bool = False
    ) -> Self:
        """`categorical` lists the category columns, if a model has settled which they are."""
        if (frame := as_frame(X)) is None:
            if categorical:
                raise ValueError("The model has category columns, so X must be a dataframe.")
            return cls(as_matrix(X, only_scored))
        if not categorical and (floats := plain_floats(frame)) is not None:
            table = cls(as_matrix(floats), column_labels(frame))
        else:
            table = cls._by_kind(frame, categorical)
        return table if categorical is not None else table._with_blanks()

    @classmethod
    def _by_kind(cls, frame: Any, categorical: Collection[int] | None) -> Self:
        kinds = column_kinds(frame)
        found = [place for place, kind in enumerate(kinds) if kind == CATEGORY]
        chosen = set(found if categorical is None else categorical)
        _refuse_columns(frame, kinds, chosen)
        rest = [place for place in range(len(kinds)) if place not in chosen]
        matrix = numbers(frame, rest)
        if rest or not (chosen and len(frame)):
            matrix = as_matrix(matrix)
        places = [place for place in range(len(kinds)) if place in chosen]
        categories = {place: Category.of(column_at(frame, place)) for place in places}
        return cls(matrix, column_labels(frame), categories)

    def _with_blanks(self) -> Self:
        """Readers give a column without values as numbers, even if it is text in other batches."""
        if sparse.issparse(self.numbers):
            return self
        blank = np.isnan(self.numbers[0])
        if not blank.any():
            return self
        blank[blank] = np.isnan(self.numbers[:, blank]).all(axis=0)
        nothing = Category([None], np.zeros(self.rows, np.int32), Kind.BLANK)
        more = dict.fromkeys(self.numeric_columns[blank].tolist(), nothing)
        categories = dict(sorted((self.categories | more).items()))
        return replace(self, numbers=self.numbers[:, ~blank], categories=categories)

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def count(self) -> int:
        return int(self.numbers.shape[1]) + len(self.categories)

    @property
    def numeric_columns(self) -> Array:
        return np.delete(np.arange(self.count), list(self.categories))

    def arrays(self) -> list[Array]:
        matrix = self.numbers
        stored = (
            [matrix.data, matrix.indices, matrix.indptr] if sparse.issparse(matrix) else [matrix]
        )
        return stored + [category.codes for category in self.categories.values()]

    def take(self, rows: Array) -> Self:
        categories = {place: category.take(rows) for place, category in self.categories.items()}
        return replace(self, numbers=self.numbers[rows], categories=categories)

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> Self:
        """The rows of tables with the same columns."""

        def category(place: int) -> Category:
            pieces = [table.categories[place] for table in tables]
            levels = list(dict.fromkeys(level for piece in pieces for level in piece.levels))
            index = {level: code for code, level in enumerate(levels)}
            codes = np.concatenate([piece.places(index)[piece.codes] for piece in pieces])
            return Category(levels, codes, pieces[0].kind)

        categories = {place: category(place) for place in tables[0].categories}
        return cls(stacked([table.numbers for table in tables]), tables[0].labels, categories)

    def check_values(self) -> None:
        """Name the first entry that is not finite, or else the first that is too large."""
        if not self.numbers.shape[1]:
            return
        block = block_of(self.numbers, intercept=False)
        for limit in (float(np.finfo(float).max), LARGEST_VALUE):
            for start, stop in spans(block, 1, 1):
                if found := block.span(start, stop).first_beyond(limit):
                    row, column, value = found
                    column = int(self.numeric_columns[column])
                    raise ValueError(bad_value(value, start + row, column, self.labels))


def stacked(matrices: list[Any]) -> Any:
    if any(map(sparse.issparse, matrices)):
        return sparse.vstack([sparse.csr_array(each, dtype=float) for each in matrices], "csr")
    return np.concatenate(matrices)


def bad_value(value: float, row: int, column: int, labels: list[Any] | None) -> str:
    place = f"at row {row}, column {column}" + ("" if labels is None else f" ({labels[column]!r})")
    if np.isfinite(value):
        return f"X contains {value:g} {place}, which is too large. Rescale that column."
    what = "NaN" if np.isnan(value) else "infinity"
    return f"X contains {what} {place}. Impute or drop such values first."


def _refuse_columns(frame: Any, kinds: list[int], categorical: set[int]) -> None:
    unusable = [at for at, kind in enumerate(kinds) if kind != NUMBER and at not in categorical]
    if others := [place for place in unusable if kinds[place] == OTHER]:
        raise ValueError(
            "X has columns that are neither numbers, categories nor text: "
            f"{describe(frame, others)}. "
            "Turn a date or a duration into numbers, such as days since a start, or into "
            "categories, such as the weekday. Give a column of mixed values one type, or drop it."
        )
    if unusable:
        raise ValueError(
            f"X has categories or text where the fit had numbers: {describe(frame, unusable)}. "
            "Convert those columns to numbers."
        )
