"""Cholesky factors of positive semidefinite matrices, damped only as much as they need."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

from .._data import cost
from .._data.threads import parallel_map
from .._kernels.arrays import Array
from .._kernels.updates import solve_factored

NO_CURVATURE = 1e-290
# A pivot is the share of a variable's curvature that the earlier ones do not explain.
WEAK_PIVOT = 1e-8  # nearly collinear
LOST_PIVOT = 1e-11  # too few digits are left for a standard error
DAMPED_PIVOT = 1e-13  # little but damping is left
_DAMPINGS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2, 1.0)  # relative to the diagonal

# LAPACK's own routine: SciPy's wrapper holds the GIL, and NumPy's copies the matrix three times.
# Its integers have 32 or 64 bits, by the build. The wider serve both, being little-endian.
_INTEGER = ctypes.POINTER(ctypes.c_int64)
_dpotrf = ctypes.CFUNCTYPE(None, ctypes.c_char_p, _INTEGER, ctypes.c_void_p, _INTEGER, _INTEGER)(
    get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
)


def factor_work(size: int) -> float:
    return size**2 * (size / 6 * cost.LAPACK_MULTIPLY_ADD + 2 * cost.VECTOR_ENTRY) + cost.CALL / 2


def _factor(matrix: Array, diagonal: Array) -> None:
    (size, stride), failed = map(ctypes.c_int64, matrix.shape), ctypes.c_int64()
    original = matrix.copy()
    own_diagonal = matrix.reshape(-1)[:: stride.value + 1]
    for damping in _DAMPINGS:
        np.multiply(diagonal, 1 + damping, out=own_diagonal)
        _dpotrf(b"L", size, matrix.ctypes.data, stride, failed)  # lower, read by columns
        if not failed:
            return
        matrix[:] = original
    matrix[:], own_diagonal[:] = 0, np.sqrt(diagonal)


class Cholesky:
    """R with R' R = A, for a stack of matrices A. Units do not matter to it.

    It reads and overwrites only their upper triangles. Columns past the square are padding.
    """

    def __init__(self, matrices: Array, threads: int) -> None:
        self.factors, self._threads = np.ascontiguousarray(matrices, np.float64), threads
        roots = self.factors.diagonal(axis1=1, axis2=2)
        self.flat, diagonals = roots < NO_CURVATURE, np.maximum(roots, NO_CURVATURE)
        count, size = diagonals.shape
        work = count * factor_work(size)
        parallel_map(
            lambda at: _factor(self.factors[at], diagonals[at]), range(count), threads, work
        )
        self.pivots = roots**2 / diagonals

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

    def below(self, pivot: float) -> Array:
        """Whether each variable has less than that share of curvature of its own."""
        return np.asarray(self.flat | (self.pivots < pivot))
