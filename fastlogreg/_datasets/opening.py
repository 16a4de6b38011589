"""From what the user passed to the dataset that suits it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .._input.chunk import Batch, Chunk, Reading, located, row_count
from .._input.features import KERNEL_DTYPES
from .._input.labels import encode_labels
from .._input.table import stacked
from .._input.targets import target_matrix
from .._input.weights import checked_weights
from .census import Census
from .cluster import ClusterDataset
from .dataset import Dataset, MemoryDataset
from .lazy import LocalPartitions, computed, current_client, is_lazy
from .stream import BATCH_BYTES, Stream, StreamDataset, batches


class _Slices(Stream):
    def __init__(self, X: np.memmap[Any, Any]) -> None:
        self._X = X

    def _batches(self, labelled: bool) -> Iterator[Batch]:
        rows = max(BATCH_BYTES // (8 * self._X.shape[1]), 1)
        for start in range(0, len(self._X), rows):
            place = f"the rows of X from {start} on"
            yield Batch(self._X[start : start + rows], place=place, stamp=place)


def as_stream(X: Any) -> Stream | None:
    """A memory-mapped array is read in place, unless it has to be converted."""
    if isinstance(X, np.memmap) and X.ndim == 2 and X.nbytes > BATCH_BYTES:
        return None if X.dtype in KERNEL_DTYPES and X.flags.aligned else _Slices(X)
    return X if isinstance(X, Stream) else None


def labels_of(source: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The labels and weights of all rows of a stream."""
    if not isinstance(source, Stream):
        raise ValueError("This requires y to be passed, but the target y is None.")
    pieces, weights, weighted = [], [], False
    for batch in batches(source, weight=sample_weight):
        with located(batch.place):
            rows = row_count(batch.y)
            matrix = target_matrix(batch.y, rows)
            own = checked_weights(batch.weight, rows)
            pieces.append(
                np.take(*encode_labels(batch.y, rows)) if matrix is None else matrix.copy()
            )
            weights.append(np.ones(rows) if own is None else own.copy())
            weighted |= own is not None
    return stacked(pieces), np.concatenate(weights) if weighted else None


def open_dataset(batch: Batch, reading: Reading, threads: int) -> Dataset:
    """`batch` holds the arguments of the call. This looks at every label, weight and level once."""
    X, sides = batch.X, batch.sides()
    if is_lazy(X):
        if batch.y is None:
            raise ValueError("A Dask collection requires y to be passed, but the target y is None.")
        if client := current_client():
            return ClusterDataset(client, X, sides, reading, threads)
        return StreamDataset.open(
            partial(batches, LocalPartitions(X, sides)), reading, by_user=False
        )
    sides = dict(zip(sides, computed(*sides.values()), strict=True))
    if stream := as_stream(X):
        return StreamDataset.open(partial(batches, stream, **sides), reading)
    whole = Chunk.of(Batch(X, **sides), reading)
    census = Census.of(whole, reading.ignored)
    census.check()
    return MemoryDataset(whole, census)
