"""Rows that are read anew for each pass."""

from collections.abc import Callable, Iterator
from typing import Any

from .._kernels.arrays import Array
from . import cost
from .memory import MemorySource
from .pieces import Job, Partial, PiecewiseSource, joined
from .source import Part, Source
from .threads import overlapped


class StreamSource(PiecewiseSource):
    def __init__(
        self,
        read: Callable[[], Iterator[Any]],
        prepare: Callable[[Any, int], Part],
        rows: int,
        sample: MemorySource,
    ) -> None:
        """`prepare` turns each piece that `read` gives, with its number, into a part."""
        super().__init__(sample.extent.scaled(rows), sample.outputs, sample.threads)
        self._read, self._prepare, self._sample = read, prepare, sample
        self._read_work = rows * sample.nbytes / sample.rows * cost.STREAMED_BYTE

    def elapsed(self, work: float) -> float:
        return self._read_work + work / self.threads + cost.CALL * self.extent.parts

    def _visit(self, job: Job) -> Partial:
        def do(item: tuple[int, Any]) -> Partial:
            part = self._prepare(item[1], item[0])
            return job(MemorySource.of(part, self.outputs, self.threads))

        return joined(overlapped(do, enumerate(self._read())))

    @property
    def sample_rows(self) -> float:
        return self._sample.rows

    def sample(self, class_boost: Array, seed: int) -> Source:
        """It was drawn during the first read."""
        return self._sample
