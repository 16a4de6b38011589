"""The last steps S and changes of the gradient Y, and what they teach about the inverse Hessian.

With R the upper triangle of S' Y and D its diagonal, L-BFGS's two loops are four matrix products:
a = R^-1 S' v, r = P^-1 (v - Y a), and the result r + S R'^-1 (D a - Y' r).
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.blas import dtrsv

from .._data import cost
from .._data.threads import lanes_for, parallel_map
from .._kernels.arrays import Array
from .._objective.objective import Point

_RUN = 1 << 16  # coefficients at a time, so that temporaries stay in cache


class History:
    def __init__(self, length: int, size: int, dtype: DTypeLike, threads: int) -> None:
        self._steps, self._changes = np.empty((2, length, size), dtype)
        self._products = np.zeros((length, length))  # R, from the oldest pair on
        self._slots: list[int] = []  # the pairs' rows, likewise
        self._threads, self._sweep_work = threads, self._steps.nbytes / 8 * cost.READ
        lanes = lanes_for(self._sweep_work, threads)
        count = lanes * math.ceil(size / _RUN / lanes)
        self._runs = [
            slice(*ends) for ends in pairwise(size * at // count for at in range(count + 1))
        ]

    def __len__(self) -> int:
        return len(self._slots)

    def clear(self) -> None:
        self._slots = []

    def add(self, old: Point, new: Point) -> float:
        """Returns the step times the change. Unless that is positive, all is forgotten."""
        slots = self._slots
        if len(slots) == len(self._steps):
            self._products[:-1, :-1] = self._products[1:, 1:]
        slots.append(slots.pop(0) if len(slots) == len(self._steps) else len(slots))
        step, change = self._steps[slots[-1]], self._changes[slots[-1]]
        ends = [each.ravel() for each in (new.coef, old.coef, new.gradient, old.gradient)]

        def store(run: slice) -> Array:
            np.subtract(ends[0][run], ends[1][run], out=step[run])
            np.subtract(ends[2][run], ends[3][run], out=change[run])
            return np.asarray(self._steps[: len(slots), run] @ change[run])

        products = self._products[: len(slots), len(slots) - 1] = self._sum(store)
        if not 0 < products[-1] < math.inf:
            self.clear()
        return float(products[-1])

    def solve(self, vector: Array, precondition: Callable[[Array], Array]) -> Array:
        """The learnt inverse Hessian times `vector`, which is overwritten."""
        if not self._slots:
            return precondition(vector)
        upper = self._products[: len(self), : len(self)]
        weights = dtrsv(upper, self._dots(self._steps, vector))
        self._add(vector, -weights, self._changes)
        vector = precondition(vector)
        rest = upper.diagonal() * weights - self._dots(self._changes, vector)
        self._add(vector, dtrsv(upper, rest, trans=1), self._steps)
        return vector

    def _sum(self, function: Callable[[slice], Array]) -> Array:
        shares = parallel_map(function, self._runs, self._threads, self._sweep_work)
        return np.asarray(np.sum(shares, axis=0, dtype=float)[self._slots])

    def _dots(self, rows: Array, vector: Array) -> Array:
        flat, rows = vector.ravel(), rows[: len(self)]
        return self._sum(lambda run: rows[:, run] @ flat[run].astype(rows.dtype, copy=False))

    def _add(self, vector: Array, weights: Array, rows: Array) -> None:
        flat, by_row = vector.reshape(-1), np.empty(len(self), rows.dtype)
        by_row[self._slots] = weights

        def add(run: slice) -> None:
            flat[run] += by_row @ rows[: len(self), run]

        parallel_map(add, self._runs, self._threads, self._sweep_work)
