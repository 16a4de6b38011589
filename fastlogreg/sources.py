"""Data larger than memory, to pass in place of X."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._datasets.parquet import read_parquet
from ._datasets.stream import Stream
from ._input.chunk import Batch


@dataclass(frozen=True)
class Parquet(Stream):
    """Parquet files, read a few megabytes at a time.

    Parameters
    ----------
    path : a file, a folder or a glob pattern
    target : the column of labels, or a list of columns for a y with several. Not needed to predict
    columns : the features. None means all that have no other role, but a stored pandas index
    weight : the column of sample weights
    offset : the column of offsets, or for more than two classes a list of columns
    """

    path: str | os.PathLike[str]
    target: str | Sequence[str] | None = None
    columns: Sequence[str] | None = None
    weight: str | None = None
    offset: str | Sequence[str] | None = None

    def _batches(self, labelled: bool) -> Iterator[Batch]:
        sides = {"y": self.target, "weight": self.weight, "offset": self.offset}
        return read_parquet(os.fspath(self.path), self.columns, sides, labelled)

    def _for_model(self, columns: list[Any] | None) -> Stream:
        return replace(self, columns=columns) if self.columns is None else self


@dataclass(frozen=True)
class Batches(Stream):
    """Rows from any reader.

    Parameters
    ----------
    read : a callable that returns a new iterator of `(X, y)` or `(X, y, weight)`, with the same
        rows each time. To predict, X alone will do.
    """

    read: Callable[[], Iterable[Any]]

    def __post_init__(self) -> None:
        if not callable(self.read):
            raise TypeError(
                "Batches needs a callable that returns a new iterator, since a fit reads the data "
                f"several times. Got {type(self.read).__name__}."
            )

    def _batches(self, labelled: bool) -> Iterator[Batch]:
        for number, item in enumerate(self.read()):
            fields = tuple(item) if isinstance(item, tuple | list) else (item,)
            if not 1 <= len(fields) <= 3:
                raise ValueError(
                    f"Batch {number} has {len(fields)} items, but must be (X, y) or (X, y, weight)."
                )
            yield Batch(*fields)._replace(place=f"batch {number}")
