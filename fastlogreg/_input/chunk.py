"""Some rows with all that belongs to them: as the user gave them, and checked."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels.arrays import Array
from .offsets import checked_offset
from .table import Table
from .targets import Targets
from .weights import checked_weights


class Batch(NamedTuple):
    X: Any
    y: Any = None
    weight: Any = None
    offset: Any = None
    groups: Array | None = None  # coded 0, 1, ... over all the data
    place: str = ""  # for messages; empty if these are all the rows
    stamp: Any = None  # changes whenever the rows do; None if only a checksum can tell

    def sides(self) -> dict[str, Any]:
        """What was given beside X, by its field."""
        given = {"y": self.y, "weight": self.weight, "offset": self.offset, "groups": self.groups}
        return {name: side for name, side in given.items() if side is not None}


class Reading(NamedTuple):
    """How to understand a batch."""

    multilabel: bool = False  # whether a matrix y is an indicator
    categorical: Collection[int] | None = None  # see `Table.of`
    classes: Array | None = None  # if given, y may have no others
    ignored: Collection[Any] = ()  # the labels whose class weight is 0


@contextmanager
def located(place: str) -> Iterator[None]:
    """Says where the cause of an error lies."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not place:
            raise
        raise ValueError(f"In {place}: {error}") from None


def row_count(values: Any) -> int:
    return int(values.shape[0] if getattr(values, "shape", ()) else len(values))


@dataclass
class Chunk:
    """Its classes and levels are its own: other chunks of the data may have others."""

    table: Table
    targets: Targets
    weights: Array | None  # None for 1; may be the caller's array
    offset: Array | None = None  # see `checked_offset`
    groups: Array | None = None
    place: str = ""

    @classmethod
    def of(cls, batch: Batch, reading: Reading) -> Self:
        with located(batch.place):
            table = Table.of(batch.X, reading.categorical)
            targets = Targets.of(batch.y, table.rows, reading.multilabel, reading.classes)
            weights = checked_weights(batch.weight, table.rows)
            offset = checked_offset(batch.offset, table.rows)
            if batch.groups is not None and len(batch.groups) != table.rows:
                raise ValueError(f"groups has {len(batch.groups)} rows, but X has {table.rows}.")
            return cls(table, targets, weights, offset, batch.groups, batch.place)

    @property
    def rows(self) -> int:
        return self.table.rows

    def row_weights(self) -> Array:
        return np.ones(self.rows) if self.weights is None else self.weights

    def arrays(self) -> list[Array]:
        own = [array for array in (self.weights, self.offset, self.groups) if array is not None]
        return self.table.arrays() + self.targets.arrays() + own

    def __sizeof__(self) -> int:  # by which Dask decides what to move
        return sum(array.nbytes for array in self.arrays())

    def take(self, rows: Array) -> Self:
        weights, offset, groups = (
            each[rows] if each is not None and each.ndim else each
            for each in (self.weights, self.offset, self.groups)
        )
        return replace(
            self,
            table=self.table.take(rows),
            targets=self.targets.take(rows),
            weights=weights,
            offset=offset,
            groups=groups,
        )

    @classmethod
    def joined(cls, chunks: Sequence["Chunk"], classes: Array) -> Self:
        weighted = any(chunk.weights is not None for chunk in chunks)
        groups = [chunk.groups for chunk in chunks if chunk.groups is not None]
        offsets = [
            chunk.offset for chunk in chunks if chunk.offset is not None and chunk.offset.ndim
        ]
        return cls(
            Table.joined([chunk.table for chunk in chunks]),
            Targets.joined([chunk.targets.among(classes) for chunk in chunks]),
            np.concatenate([chunk.row_weights() for chunk in chunks]) if weighted else None,
            np.concatenate(offsets) if offsets else chunks[0].offset,
            np.concatenate(groups) if groups else None,
        )

    def check_values(self) -> None:
        with located(self.place):
            self.table.check_values()
