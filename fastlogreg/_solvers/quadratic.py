"""The minimum of a quadratic plus an L1 penalty within bounds, from its Hessian matrix.

Coordinate descent finds which variables leave their kinks, but crawls on correlated columns. So
it takes turns with Newton's method on the variables that are off them.
"""

import numpy as np

from .._data import cost
from .._kernels.arrays import Array
from .._kernels.proximal import Kinks, descend_coordinates, descend_face
from .._objective.cholesky import Cholesky, factor_work
from .._objective.composite import faces, is_off_kinks

_ROUNDS = 200
_SWEEPS = 30
_SMALL_GAIN = 0.01  # of the fall so far


def minimise_quadratic(
    matrix: Array, start: Array, gradient: Array, kinks: Kinks
) -> tuple[Array, float, float]:
    """The minimiser, how far below `start` it lies, and the work that it took."""
    x, slope, fall, work = start.copy(), gradient.copy(), 0.0, 0.0
    for round_ in range(_ROUNDS):
        before = is_off_kinks(x, kinks)
        gain = descend_coordinates(matrix, kinks, _SWEEPS, x, slope)
        off = is_off_kinks(x, kinks)
        work += matrix.size * 4 * cost.READ + 2 * cost.CALL
        if round_ and np.array_equal(before, off):  # the face's minimum is the minimum
            return x, fall + gain, work
        if len(face := np.flatnonzero(off)):
            gain += _newton(matrix, face, kinks.take(face), x, slope)
            work += factor_work(len(face))
        fall += gain
        if round_ and gain <= _SMALL_GAIN * fall:
            break
    return x, fall, work


def _newton(matrix: Array, face: Array, kinks: Kinks, x: Array, slope: Array) -> float:
    """Moves `x` and `slope`, and returns the fall."""
    old, pull = x[face], slope[face] + kinks.lasso * np.sign(x[face])
    factor = Cholesky(matrix[face].take(face, axis=1)[None], 1).factors[0]
    new, step = old.copy(), np.zeros(len(x))
    descend_face(factor, *faces(old, pull, kinks), new, pull.copy(), np.empty(len(face)))
    step[face] = new - old
    change = matrix @ step
    fall = -float(step[face] @ (pull + change[face] / 2))
    if not fall > 0:  # rounding, along a direction without curvature
        return 0.0
    x[face] = new
    slope += change
    return fall
