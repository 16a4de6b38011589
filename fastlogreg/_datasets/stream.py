"""Rows that come batch by batch, as often as they are asked for."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from .._data.memory import MemorySource
from .._data.source import Source
from .._data.stream import StreamSource
from .._data.threads import Returned, overlapped
from .._input.chunk import Batch, Chunk, Reading, located, row_count
from .._input.features import block_of
from .._input.table import LARGEST_VALUE
from .census import Census
from .dataset import Dataset, MemoryDataset, Prepare
from .reservoir import Reservoir

BATCH_BYTES = 1 << 24  # of the batches that we cut ourselves


class Stream(ABC):
    """The base of the public sources."""

    @abstractmethod
    def _batches(self, labelled: bool) -> Iterator[Batch]:
        """One read. Unless `labelled`, only X is needed."""

    def _for_model(self, columns: list[Any] | None) -> "Stream":
        """The stream to predict from, for a model with those columns."""
        return self


def batches(stream: Stream, labelled: bool = True, **sides: Any) -> Iterator[Batch]:
    """The batches that have rows. `sides` are further fields, given for all rows at once."""
    start, sides = 0, {name: side for name, side in sides.items() if side is not None}
    for batch in stream._batches(labelled):
        with located(batch.place):
            stop = start + row_count(batch.X)
            if stop == start and not (batch.y is not None and row_count(batch.y)):
                continue
            if labelled and batch.y is None and "y" not in sides:
                raise ValueError("There are no labels. Name a target, or yield (X, y).")
            for name in sides:
                if getattr(batch, name) is not None:
                    raise ValueError(f"The source has its own {name}, so pass no other.")
        yield batch._replace(**{name: rows_of(side, start, stop) for name, side in sides.items()})
        start = stop
    if not start:
        raise ValueError(
            "The source has no rows. If it had some before: the callable of Batches must make a "
            "new iterator each time."
        )
    for name, side in sides.items():
        if not np.isscalar(side) and row_count(side) != start:
            raise ValueError(f"{name} has {row_count(side)} rows, but the source has {start}.")


def rows_of(values: Any, start: int, stop: int) -> Any:
    return values if np.isscalar(values) else getattr(values, "iloc", values)[start:stop]


def _checksum(chunk: Chunk) -> int:
    levels = [category.levels for category in chunk.table.categories.values()]
    total = hash(
        (*map(tuple, levels), *chunk.targets.classes.tolist(), *(chunk.table.labels or ()))
    )
    for array in chunk.arrays():
        total = zlib.crc32(array.ravel(order="K").view(np.uint8).data, total & 0xFFFFFFFF)
    return total


class StreamDataset(Dataset):
    """Made by `open`, whose read gives the census and the sample."""

    _sample: Chunk
    _checksummed = False

    def __init__(
        self, read: Callable[[], Iterator[Batch]], reading: Reading, by_user: bool
    ) -> None:
        self._read, self._reading, self._by_user = read, reading, by_user
        self._stamps: list[tuple[Any, str]] = []

    @classmethod
    def open(
        cls, read: Callable[[], Iterator[Batch]], reading: Reading, by_user: bool = True
    ) -> Dataset:
        """Reads once. Rows that fit in the reservoir are then fitted from memory.

        Batches that are made `by_user` may share their memory, or not come a second time.
        """
        data, reservoir = cls(read, reading, by_user), Reservoir()

        def note(item: tuple[Chunk, Any]) -> None:
            chunk, stamp = item
            census = Census.of(chunk, reading.ignored)
            if data._stamps:
                data.census.add(census)
            else:
                data.census = census
            data._stamps.append((stamp, chunk.place))
            _check_quickly(chunk)
            reservoir.add(chunk, data.census)

        for _ in overlapped(note, map(data._stamped, read())):
            pass
        data.census.check()
        data._sample = reservoir.drain(data.census.classes)
        if not reservoir.is_complete:
            return data
        if by_user and data._checksummed:
            data.check_values()  # so that a source that cannot be read twice fails at any size
        return MemoryDataset(data._sample, data.census, in_pieces=True)

    def _stamped(self, batch: Batch) -> tuple[Chunk, Any]:
        chunk = Chunk.of(batch, self._reading)
        if batch.stamp is not None:
            return chunk, batch.stamp
        if self._by_user:  # the next batch is read while this one is in use
            chunk = replace(
                chunk,
                table=replace(chunk.table, numbers=_copy(chunk.table.numbers)),
                targets=replace(chunk.targets, indicator=_copy(chunk.targets.indicator)),
                weights=_copy(chunk.weights),
                offset=_copy(chunk.offset),
            )
        self._checksummed = True
        return chunk, _checksum(chunk)

    def _chunks(self) -> Iterator[Chunk]:
        """A later read. Kernels rely on each chunk being the one that was counted."""
        for item, first in zip_longest(map(self._stamped, self._read()), self._stamps):
            if item is None or first is None or item[1] != first[0]:
                what = "is missing" if item is None else "is new" if first is None else "differs"
                raise ValueError(
                    f"The data changed between two reads: {first[1] if first else item[0].place} "
                    f"{what}. Each read must give the same rows in the same batches, so do not "
                    "shuffle, sample or write to the data during a fit, order a query's rows, and "
                    "persist a Dask dataframe after a merge or a shuffle."
                )
            yield self._typed(item[0])

    def _typed(self, chunk: Chunk) -> Chunk:
        if (
            chunk.table.count != self.census.count
            or chunk.table.categories.keys() != self.census.categories.keys()
        ):
            raise ValueError(
                f"The data changed between two reads: {chunk.place} has other columns."
            )
        return chunk

    def source(self, prepare: Prepare, outputs: int, threads: int) -> Source:
        sample = MemorySource.of(prepare(self._sample, 0), outputs, threads)
        return StreamSource(self._chunks, prepare, self.census.rows, sample)

    def on_specimen(self, function: Callable[[Chunk], Returned]) -> Returned:
        return function(self._sample)

    def check_values(self) -> None:
        for chunk in self._chunks():
            _check_quickly(chunk)


def _copy(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return np.array(values, order="K")
    return None if values is None else values.copy()


def _check_quickly(chunk: Chunk) -> None:
    """So that a bad value ends the first read, and not the second."""
    block = block_of(chunk.table.numbers, intercept=False)
    if not block.squared().forward(np.ones((block.columns, 1))).max() <= LARGEST_VALUE**2:
        chunk.check_values()
