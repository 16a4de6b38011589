"""What one look at every row tells: the columns, levels and classes, and their weights."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._input.categories import Category, Kind
from .._input.chunk import Chunk, located
from .._input.labels import places_in, united_classes
from .._input.layout import Layout, Levels
from .._input.offsets import offset_columns
from .._input.table import bad_value
from .._kernels.arrays import Array

_LABELS = "one column"
_DISTINCT_SHARE, _FEW_LEVELS = 0.9, 20
_MANY_LEVELS = 1 << 21  # from here on an identifier is refused before all rows are read


def _sorted(levels: list[Any]) -> list[Any] | None:
    with suppress(TypeError):
        return sorted(levels)
    return None


@dataclass
class _LevelCensus:
    weighted: dict[Any, bool]  # in the order in which they came
    kinds: set[Kind]
    has_own_order: bool

    @classmethod
    def of(cls, category: Category, weights: Array | None) -> Self:
        seen = (category.counts(weights) > 0).tolist()
        listed = [level for level in category.levels if level is not None]
        own_order = category.kind is Kind.ORDERED and listed != _sorted(listed)
        return cls(dict(zip(category.levels, seen, strict=True)), {category.kind}, own_order)

    def add(self, other: "_LevelCensus") -> None:
        for level, seen in other.weighted.items():
            self.weighted[level] = seen or self.weighted.get(level, False)
        self.kinds |= other.kinds
        self.has_own_order |= other.has_own_order

    def levels(self, with_reference: bool) -> Levels:
        values = [level for level in self.weighted if level is not None]
        if not self.has_own_order:
            values = _sorted(values) or values
        values += [None] * (None in self.weighted)
        seen = [self.weighted[value] for value in values]
        return Levels(values, seen, seen.index(True) if with_reference and any(seen) else None)


@dataclass
class Census:
    rows: int
    count: int  # of the columns
    labels: list[Any] | None
    categories: dict[int, _LevelCensus]
    classes: Array
    totals: Array  # the sample weight of each class; for multilabel, without and with each label
    form: str  # of y
    offset_columns: int | None
    place: str  # of the first rows

    @classmethod
    def of(cls, chunk: Chunk, ignored: Collection[Any] = ()) -> Self:
        """A level does not count as seen in the rows of `ignored` classes."""
        table, targets, weights = chunk.table, chunk.targets, chunk.weights
        totals = targets.totals(weights)
        if ignored and table.categories and targets.indicator is None:
            counted = np.array([label not in ignored for label in targets.classes.tolist()])
            shares = counted @ targets.soft if len(targets.soft) else counted[targets.codes]
            weights = chunk.row_weights() * shares
        categories = {at: _LevelCensus.of(each, weights) for at, each in table.categories.items()}
        form = f"{len(targets.classes)} columns" if targets.is_matrix else _LABELS
        return cls(
            table.rows,
            table.count,
            table.labels,
            categories,
            targets.classes,
            totals,
            form,
            offset_columns(chunk.offset),
            chunk.place,
        )

    @property
    def multilabel(self) -> bool:
        return self.totals.ndim == 2

    @property
    def has_matrix(self) -> bool:
        return self.form != _LABELS

    def add(self, other: "Census") -> None:
        with located(other.place):
            self._require_like(other)
            classes = united_classes(self.classes, other.classes)
        totals = np.zeros((*self.totals.shape[:-1], len(classes)))
        for census in (self, other):
            totals[..., places_in(classes, census.classes, "y")] += census.totals
        self.rows, self.classes, self.totals = self.rows + other.rows, classes, totals
        for column, category in self.categories.items():
            category.add(other.categories[column])
        self._refuse_identifiers(_MANY_LEVELS)

    def _require_like(self, other: "Census") -> None:
        require_same_columns(other.count, other.labels, self.count, self.labels, self.place)
        if other.form != self.form:
            raise ValueError(f"y has {other.form}, but {self.form} in {self.place}.")
        for column in sorted(self.categories.keys() ^ other.categories.keys()):
            text, numeric = (self, other) if column in self.categories else (other, self)
            name = repr((self.labels or [])[column])
            if text.categories[column].kinds == {Kind.BLANK}:
                raise ValueError(
                    f"The column {name} has numbers in {numeric.place}, but only missing values "
                    f"(NaN) in {text.place}. Impute or drop such values first."
                )
            raise ValueError(
                f"The column {name} has numbers in {numeric.place}, but categories or text in "
                f"{text.place}. Give it one type throughout, for example with the reader's dtype."
            )

    def _refuse_identifiers(self, least: int) -> None:
        for column, category in self.categories.items():
            distinct = len(category.weighted)
            if Kind.TEXT in category.kinds and distinct > max(least, _DISTINCT_SHARE * self.rows):
                raise ValueError(
                    f"The text column {(self.labels or [])[column]!r} has {distinct:,} distinct "
                    f"values in {self.rows:,} rows, such as {next(iter(category.weighted))!r}. "
                    "Drop it if it is an identifier, or convert it if it holds numbers or dates. "
                    "To fit it as it is, give it a category dtype."
                )

    def check(self) -> None:
        """What can be judged only once all rows are counted."""
        if not self.totals.any():
            raise ValueError("sample_weight is zero for every row.")
        for column, category in self.categories.items():
            if category.kinds == {Kind.BLANK}:
                raise ValueError(bad_value(np.nan, 0, column, self.labels))
        self._refuse_identifiers(_FEW_LEVELS)

    def layout(self, unpenalised: Collection[int] = (), intercept: bool = True) -> Layout:
        """The levels of each `unpenalised` column add up to a constant, and one is enough."""
        free = [column for column in self.categories if column in unpenalised]
        free = free if intercept else free[1:]
        levels = {column: each.levels(column in free) for column, each in self.categories.items()}
        return Layout(self.count, self.labels, levels)


def require_same_columns(
    count: int, labels: list[Any] | None, known_count: int, known: list[Any] | None, where: str
) -> None:
    if labels is not None and known is not None:
        new = [x for x in labels if x not in known][:10]
        lost = [x for x in known if x not in labels][:10]
        if new or lost:
            raise ValueError(f"X has other columns than in {where}: {new} are new, {lost} missing.")
    if count != known_count:
        raise ValueError(f"X has {count} columns, but {known_count} in {where}.")
    if labels != known:
        how = (
            "in another order" if labels and known else "with names" if labels else "without names"
        )
        raise ValueError(f"X has its columns {how}, unlike in {where}.")
