"""Cholesky factors of positive semidefinite matrices, damped only as much as they need."""

import numpy as np

from .._data import cost
from .._data.threads import parallel_map
from .._kernels.arrays import Array
from .._kernels.updates import solve_factored

NO_CURVATURE = 1e-290
_DAMPINGS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2, 1.0)  # relative to the diagonal


def factor_work(size: int) -> float:
    return size**2 * (size / 6 * cost.LAPACK_MULTIPLY_ADD + 6 * cost.VECTOR_ENTRY) + cost.CALL / 2


def _factor(matrix: Array, diagonal: Array) -> Array:
    for damping in _DAMPINGS:
        np.fill_diagonal(matrix, diagonal * (1 + damping))
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            continue
    return np.diag(np.sqrt(diagonal))


class Cholesky:
    """Factors of a stack of matrices, whose diagonals it overwrites. Units do not matter to it."""

    def __init__(self, matrices: Array, threads: int) -> None:
        diagonals = matrices.diagonal(axis1=1, axis2=2)
        self.flat = diagonals < NO_CURVATURE
        diagonals = np.maximum(diagonals, NO_CURVATURE)
        self.factors, self._threads = np.empty(matrices.shape), threads

        def factor(index: int) -> None:
            self.factors[index] = _factor(matrices[index], diagonals[index])

        count, size = diagonals.shape
        parallel_map(factor, range(count), threads, count * factor_work(size))
        # The share of each variable's curvature that the earlier ones do not explain.
        self.pivots = self.factors.diagonal(axis1=1, axis2=2) ** 2 / diagonals

    def solve(self, vectors: Array) -> Array:
        """One solution for each matrix and row of `vectors`."""
        solutions = np.array(vectors, order="C")
        count, lanes = len(solutions), min(len(solutions), self._threads)
        shares = [
            slice(count * lane // lanes, count * (lane + 1) // lanes) for lane in range(lanes)
        ]
        parallel_map(
            lambda share: solve_factored(self.factors[share], solutions[share]),
            shares,
            lanes,
            self.factors.size * cost.READ,
        )
        return solutions

    def lost_rank(self, threshold: float) -> int:
        return int(np.count_nonzero(self.flat | (self.pivots < threshold)))
