"""Rows that stay on the workers of a Dask cluster. A pass is one task for each worker."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels.arrays import Array
from . import cost
from .memory import MemorySource
from .pieces import Job, Partial, PiecewiseSource, joined
from .source import SAMPLE_SHARE, Extent, Part, Source
from .threads import in_lanes, one_blas_thread

# From a piece's number, its value and the threads that it may use.
Task = Callable[[int, Any, int], Partial]


def _on_worker(pickled: bytes, threads: int, numbers: list[int], pieces: list[Any]) -> Partial:
    from distributed import get_worker

    task: Task = pickle.loads(pickled)
    threads = min(threads, get_worker().state.nthreads)
    lanes = min(threads, len(pieces))

    def lane(items: Iterator[tuple[int, Any]]) -> Partial:
        return joined(task(number, piece, threads // lanes) for number, piece in items)

    with one_blas_thread(), np.errstate(all="ignore"):
        return joined(in_lanes(lane, list(zip(numbers, pieces, strict=True)), lanes, 0))


@dataclass
class Cluster:
    """Pieces that the scheduler computes again if their worker is lost."""

    client: Any
    pieces: list[list[Any]]  # futures; the first of each piece is the largest
    threads: int  # the most on one worker

    def submit(self, task: Task) -> list[Any]:
        """A future for each worker's share. Shares are found anew, since pieces may have moved."""
        import cloudpickle

        holders = self.client.who_has([piece[0] for piece in self.pieces])
        shares: dict[str | int, list[int]] = defaultdict(list)
        for number, piece in enumerate(self.pieces):
            places = sorted(holders.get(piece[0].key, ())) or [number]  # lost: a task of its own
            shares[min(places, key=lambda place: len(shares.get(place, ())))].append(number)
        pickled = cloudpickle.dumps(task)
        return [
            self.client.submit(
                _on_worker,
                pickled,
                self.threads,
                numbers,
                [self.pieces[number] for number in numbers],
                pure=False,
                **({"workers": [at], "allow_other_workers": True} if isinstance(at, str) else {}),
            )
            for at, numbers in shares.items()
        ]

    def run(self, task: Task) -> Partial:
        return joined(self.client.gather(self.submit(task)))


class ClusterSource(PiecewiseSource):
    def __init__(
        self,
        cluster: Cluster,
        open_piece: Callable[[int, Any, int], MemorySource | None],
        extent: Extent,
        outputs: int,
        lanes: int,
    ) -> None:
        """`open_piece` has the arguments of a `Task`; `lanes` counts all the workers' threads."""
        super().__init__(extent, outputs, cluster.threads)
        self._cluster, self._open, self._lanes = cluster, open_piece, lanes

    def __getstate__(self) -> dict[str, Any]:
        """A job may refer to its source, but takes only the sizes along."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def elapsed(self, work: float) -> float:
        return cost.ROUND_TRIP + (work + cost.CALL * self.extent.parts) / self._lanes

    def _task(self, job: Job) -> Task:
        open_piece = self._open

        def task(number: int, piece: Any, threads: int) -> Partial:
            source = open_piece(number, piece, threads)
            return job(source) if source else (0, [])

        return task

    def _visit(self, job: Job) -> Partial:
        return self._cluster.run(self._task(job))

    @property
    def sample_rows(self) -> float:
        return self.rows * SAMPLE_SHARE * (self.pass_work / self._lanes > cost.ROUND_TRIP)

    def sample(self, class_boost: Array, seed: int) -> Source:
        from distributed import wait

        size, outputs = self.sample_rows, self.outputs

        def sample_part(part: Part) -> Part:
            # By its share of the weight. Under the boost, the shares of all parts add up to 2.
            share = float(part.weights @ class_boost[part.labels]) / 2
            rows, weights = part.draw_sample(size * share, class_boost, seed)
            return replace(part.take(rows), weights=weights)

        def open_sample(number: int, piece: Any, threads: int) -> MemorySource | None:
            parts = [part for part in piece[0][1] if part.block.rows]
            return MemorySource(parts, outputs, threads) if parts else None

        task = self._task(lambda piece: (0, piece.map(sample_part, piece.pass_work / 4)))
        futures = self._cluster.submit(task)
        wait(futures)
        cluster = Cluster(self._cluster.client, [[future] for future in futures], self.threads)
        extent = self.extent.scaled(int(size))._replace(parts=self.extent.parts)
        return ClusterSource(cluster, open_sample, extent, outputs, self._lanes)
