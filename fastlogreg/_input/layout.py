"""Where each column of X has its coefficients: one for a number, one for each level."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._data.block import Block
from .._data.mixed import MixedBlock
from .._kernels.arrays import Array
from .features import block_of
from .table import Table


@dataclass
class Levels:
    values: list[Any]  # None, for a missing value, is last
    seen: list[bool]  # whether each had weight
    reference: int | None = None  # the one held at 0

    @cached_property
    def index(self) -> dict[Any, int]:
        """The place of each level that was seen."""
        return {value: at for at, value in enumerate(self.values) if self.seen[at]}


def level_name(value: Any) -> str:
    return "<missing>" if value is None else str(value)


@dataclass
class Layout:
    count: int  # of the columns of X
    labels: list[Any] | None = None
    levels: dict[int, Levels] = field(default_factory=dict)  # by their column

    @property
    def width(self) -> int:
        return self.count + sum(len(levels.values) - 1 for levels in self.levels.values())

    @cached_property
    def sizes(self) -> Array:
        sizes = np.ones(self.count, np.intp)
        sizes[list(self.levels)] = [len(levels.values) for levels in self.levels.values()]
        return sizes

    @property
    def has_references(self) -> bool:
        return any(levels.reference is not None for levels in self.levels.values())

    def idle(self) -> Array:
        """The coefficients that no row touches: those of reference and unseen levels."""
        starts = (np.cumsum(self.sizes) - self.sizes).tolist() if self.levels else []
        places = [
            starts[column] + at
            for column, levels in self.levels.items()
            for at, seen in enumerate(levels.seen)
            if at == levels.reference or not seen
        ]
        return np.array(places, np.intp)

    def blaming_references(self, places: list[int]) -> list[int]:
        """With a column's reference level in place of all its others, which diverge if it does."""
        starts = np.cumsum(self.sizes) - self.sizes if places else []
        for column, levels in self.levels.items() if places else ():
            if levels.reference is not None:
                reference = int(starts[column]) + levels.reference
                others = {int(starts[column]) + at for at in levels.index.values()} - {reference}
                if len(others) > 1 and others <= set(places):
                    places = [reference, *(place for place in places if place not in others)]
        return places

    def names(self) -> list[str]:
        names = []
        for column in range(self.count):
            name = f"x{column}" if self.labels is None else str(self.labels[column])
            levels = self.levels.get(column)
            names += (
                [f"{name}={level_name(value)}" for value in levels.values] if levels else [name]
            )
        return names

    def block(self, table: Table, intercept: bool) -> Block:
        """A level that is the reference, or was not seen, gets no effect."""
        numbers = block_of(table.numbers, intercept)
        if not self.levels:
            return numbers
        starts = np.cumsum(self.sizes) - self.sizes
        codes = np.empty((table.rows, len(self.levels)), np.int32)
        for at, (column, levels) in enumerate(self.levels.items()):
            category = table.categories[column]
            places = category.places(levels.index)
            places = np.where(
                (places < 0) | (places == levels.reference), -1, places + starts[column]
            )
            codes[:, at] = places.astype(np.int32).take(category.codes)
        places = np.append(starts[table.numeric_columns], self.width)
        return MixedBlock(numbers, places, codes, intercept)

    def unseen(self, table: Table) -> Counter[tuple[Any, Any]]:
        """How many rows have each (column label, level) that was not seen."""
        found: Counter[tuple[Any, Any]] = Counter()
        for column, levels in self.levels.items():
            category = table.categories[column]
            if (unknown := category.places(levels.index) < 0).any():
                counts = category.counts()
                label = self.labels[column] if self.labels else column
                for code in np.flatnonzero(unknown & (counts > 0)).tolist():
                    found[label, category.levels[code]] = int(counts[code])
        return found

    def extended(self, later: "Layout") -> Self:
        """For online learning: the same places, with the levels that `later` has seen too."""
        extended = {}
        for column, levels in self.levels.items():
            more = later.levels[column].index
            if new := list(more.keys() - set(levels.values)):
                raise ValueError(
                    f"The column {(self.labels or [])[column]!r} has the new levels {new[:10]}. "
                    "partial_fit cannot add levels: list them all in a category dtype."
                )
            pairs = zip(levels.values, levels.seen, strict=True)
            extended[column] = replace(levels, seen=[old or value in more for value, old in pairs])
        return replace(self, levels=extended)
