"""What streams and clusters share: their rows come in pieces, each of which fits in memory."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.arrays import Array
from .memory import MemorySource
from .source import Part, Source
from .threads import Returned

Partial = tuple[Any, list[Any]]  # a sum, and what each part returned
Job = Callable[[MemorySource], Partial]


def joined(partials: Iterable[Partial]) -> Partial:
    total, results = 0, []
    for more, returned in partials:
        total += more
        results += returned
    return total, results


class PiecewiseSource(Source):
    @abstractmethod
    def _visit(self, job: Job) -> Partial:
        """Do `job` on every piece."""

    def map(self, function: Callable[[Part], Returned], work: float) -> list[Returned]:
        row_work = work / self.rows
        return self._visit(lambda piece: (0, piece.map(function, row_work * piece.rows)))[1]

    def sum(
        self,
        add: Callable[[Part, Array], Returned],
        shape: tuple[int, int],
        work: float,
        dtype: DTypeLike = np.float64,
    ) -> tuple[Array, list[Returned]]:
        row_work = work / self.rows
        return self._visit(lambda piece: piece.sum(add, shape, row_work * piece.rows, dtype))
