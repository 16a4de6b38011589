"""Dask collections, as aligned pieces of rows. Imports Dask only once the user has."""

import sys
import uuid
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .._input.chunk import Batch, row_count
from .._input.table import stacked
from .stream import Stream, rows_of


def is_lazy(values: Any) -> bool:
    return type(values).__module__.startswith(("dask.array", "dask.dataframe"))


def current_client() -> Any:
    """The client that Dask would compute with, or None."""
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, sys.modules["distributed"].Client) else None


def _pieces(values: Any) -> list[Any]:
    """Not optimised: that gives X and y a shuffle each, whose rows come in different orders."""
    if not hasattr(values, "chunks"):
        return list(values.to_delayed(optimize_graph=False))
    if values.ndim not in (1, 2):
        raise ValueError(f"A Dask array must have 1 or 2 dimensions, not {values.ndim}.")
    if values.ndim == 2 and values.numblocks[1] > 1:
        values = values.rechunk({1: -1})
    return list(values.to_delayed(optimize_graph=False).ravel())


def computed(*values: Any) -> list[Any]:
    """With Dask collections brought into memory, from one graph so that their rows match."""
    if not any(map(is_lazy, values)):
        return list(values)
    import dask

    pieces = dask.compute(*split(*values))
    return [_concatenated(own) if own else each for each, own in zip(values, pieces, strict=True)]


def _concatenated(pieces: list[Any]) -> Any:
    return sys.modules["pandas"].concat(pieces) if hasattr(pieces[0], "iloc") else stacked(pieces)


def _lengths(values: Any, pieces: list[Any]) -> list[int]:
    import dask

    if hasattr(values, "chunks") and not np.isnan(values.shape[0]):
        return list(values.chunks[0])
    return list(dask.compute(*map(dask.delayed(row_count), pieces)))


def _rejoined(runs: list[tuple[int, int]], *pieces: Any) -> Any:
    return _concatenated([rows_of(piece, *run) for piece, run in zip(pieces, runs, strict=True)])


def _aligned(name: str, side: Any, pieces: list[Any], lengths: list[int]) -> list[Any]:
    """`side`, which has those `pieces` if it is lazy, in pieces of those `lengths`."""
    import dask

    runs = list(pairwise(accumulate(lengths, initial=0)))
    own = (
        _lengths(side, pieces)
        if pieces
        else [sum(lengths) if np.isscalar(side) else row_count(side)]
    )
    if sum(own) != sum(lengths):
        raise ValueError(f"{name} has {sum(own)} rows, but X has {sum(lengths)}.")
    if not pieces:  # naming them saves hashing
        return [
            dask.delayed(rows_of(side, *run), name=f"{name}-{uuid.uuid4().hex}", traverse=False)
            for run in runs
        ]
    if own == lengths:
        return pieces
    starts = np.cumsum([0, *own]).tolist()

    def rejoin(start: int, stop: int) -> Any:
        used = [at for at in range(len(own)) if starts[at] < stop and start < starts[at + 1]] or [0]
        cuts = [(max(start - starts[at], 0), stop - starts[at]) for at in used]
        return dask.delayed(_rejoined)(
            cuts if stop > start else [(0, 0)] * len(used), *(pieces[at] for at in used)
        )

    return [rejoin(*run) for run in runs]


def split(*values: Any) -> list[list[Any]]:
    """The delayed pieces of each value; none for one that is not lazy."""
    return [_pieces(each) if is_lazy(each) else [] for each in values]


def aligned_pieces(
    X: Any, sides: dict[str, Any], held: list[list[Any]] | None = None
) -> list[list[Any]]:
    """For each piece of X: it and the same rows of all `sides`, as delayed values.

    `held` stands in for what `split` gives.
    """
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}.")
    pieces, *others = held or split(X, *sides.values())
    lengths = _lengths(X, pieces) if sides else []
    columns = [
        pieces,
        *(_aligned(*side, own, lengths) for side, own in zip(sides.items(), others, strict=True)),
    ]
    return [list(piece) for piece in zip(*columns, strict=True)]


def as_batch(names: list[str], number: int, piece: list[Any]) -> Batch:
    """From the values of one of `aligned_pieces`."""
    batch = Batch(piece[0], place=f"partition {number}", **dict(zip(names, piece[1:], strict=True)))
    for name, side in zip(names, piece[1:], strict=True):
        paired = hasattr(side, "iloc") and hasattr(batch.X, "iloc")
        if (
            paired
            and not side.index.equals(rows := batch.X.index)
            and side.index.sort_values().equals(rows.sort_values())
        ):
            raise ValueError(
                f"In partition {number}, X and {name} have the same index in different orders, as "
                "a shuffle or a merge leaves them. Persist the dataframe before selecting them."
            )
    return batch


class LocalPartitions(Stream):
    """Dask collections as a stream, on the local scheduler."""

    def __init__(self, X: Any, sides: dict[str, Any]) -> None:
        self._names, self._pieces = list(sides), aligned_pieces(X, sides)

    def _batches(self, labelled: bool) -> Iterator[Batch]:
        import dask

        for number, piece in enumerate(self._pieces):
            yield as_batch(self._names, number, list(dask.compute(*piece)))


def lazy_rows(
    function: Callable[[Batch], Any],
    X: Any,
    sides: dict[str, Any],
    shape: tuple[int, ...],
    dtype: Any,
) -> Any:
    """The Dask array of `function` on each piece, where each row gives an array of `shape`."""
    import dask
    import dask.array

    names, meta = list(sides), np.empty((0, *shape), dtype)

    def apply(number: int, *piece: Any) -> Any:
        return function(as_batch(names, number, list(piece))) if row_count(piece[0]) else meta

    pieces, task = aligned_pieces(X, sides), dask.delayed(apply)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(pieces)
    arrays = [
        dask.array.from_delayed(task(number, *piece), (length, *shape), meta=meta)
        for number, (piece, length) in enumerate(zip(pieces, lengths, strict=True))
    ]
    return dask.array.concatenate(arrays)
