"""Dask collections on the workers of a cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._data.cluster import Cluster, ClusterSource
from .._data.memory import MemorySource
from .._data.source import Source
from .._data.threads import Returned
from .._input.chunk import Chunk, Reading, row_count
from .census import Census
from .dataset import Dataset, Prepare
from .lazy import aligned_pieces, as_batch, split


def _chunk(names: list[str], reading: Reading, number: int, piece: list[Any]) -> Chunk | None:
    if piece[0] is None or isinstance(piece[0], Chunk):
        return piece[0]
    return Chunk.of(as_batch(names, number, piece), reading) if row_count(piece[0]) else None


def _persisted(client: Any, lists: list[list[Any]]) -> list[list[Any]]:
    """A future for each delayed value."""
    from distributed import futures_of

    held = iter(client.persist([each for own in lists for each in own], optimize_graph=False))
    return [[futures_of(next(held))[0] for _ in own] for own in lists]


class ClusterDataset(Dataset):
    def __init__(
        self, client: Any, X: Any, sides: dict[str, Any], reading: Reading, threads: int
    ) -> None:
        import dask

        self._chunk = partial(_chunk, list(sides), reading)
        held = _persisted(client, split(X, *sides.values()))  # a delayed future does not keep it
        pieces = aligned_pieces(X, sides, [list(map(dask.delayed, own)) for own in held])
        # A dense array is used as it lies. Anything else is checked and converted only once.
        if not isinstance(X._meta, np.ndarray):
            convert = dask.delayed(self._chunk)
            pieces = [[convert(number, piece)] for number, piece in enumerate(pieces)]
        self._cluster = Cluster(client, _persisted(client, pieces), threads)
        self._lanes = sum(min(count, threads) for count in client.nthreads().values())

        counted = self._each(lambda chunk: Census.of(chunk, reading.ignored))
        if not counted:
            raise ValueError("X has no rows.")
        self._heaviest = max(counted, key=lambda number: counted[number].totals.sum())
        self._parts, (self.census, *others) = len(counted), counted.values()
        for other in others:
            self.census.add(other)
        self.census.check()

    def _each(self, function: Callable[[Chunk], Returned]) -> dict[int, Returned]:
        read = self._chunk

        def task(number: int, piece: list[Any], threads: int) -> tuple[int, list[Any]]:
            chunk = read(number, piece)
            return 0, [(number, function(chunk))] if chunk else []

        return dict(sorted(self._cluster.run(task)[1], key=lambda item: item[0]))

    def source(self, prepare: Prepare, outputs: int, threads: int) -> Source:
        read = self._chunk

        def open_piece(number: int, piece: list[Any], threads: int) -> MemorySource | None:
            chunk = read(number, piece)
            return MemorySource.of(prepare(chunk, number), outputs, threads) if chunk else None

        extent = self.on_specimen(
            lambda chunk: MemorySource.of(prepare(chunk, 0), outputs, 1).extent
        )
        lanes = max(min(self._lanes, extent.parts * self._parts), 1)
        return ClusterSource(
            self._cluster, open_piece, extent.scaled(self.census.rows), outputs, lanes
        )

    def on_specimen(self, function: Callable[[Chunk], Returned]) -> Returned:
        read, number = self._chunk, self._heaviest

        def task(_: int, piece: list[Any], threads: int) -> tuple[int, list[Any]]:
            chunk = read(number, piece)
            assert chunk is not None
            return 0, [function(chunk)]

        alone = Cluster(self._cluster.client, [self._cluster.pieces[number]], 1)
        results: list[Returned] = alone.run(task)[1]
        return results[0]

    def check_values(self) -> None:
        self._each(Chunk.check_values)
