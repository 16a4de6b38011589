"""Vector operations of the solvers, fused so that large coefficient arrays are read once."""

import numpy as np

from .arrays import Array
from .jit import helper, kernel
from .vector import LANES, lane_sum, load_within, splat, store_within


@kernel
def _add_multiple(target: Array, factor: float, source: Array) -> None:
    for at in range(0, len(target), LANES):
        store_within(target, at, load_within(target, at) + factor * load_within(source, at))


def add_multiple(target: Array, factor: float, source: Array) -> None:
    """target += factor * source, for contiguous arrays of one shape."""
    _add_multiple(target.reshape(-1), factor, source.reshape(-1))


@kernel
def _dot(left: Array, right: Array) -> float:
    total = splat(0)
    for at in range(0, len(left), LANES):
        total = total + load_within(left, at) * load_within(right, at)
    return lane_sum(total)


def dot(left: Array, right: Array) -> float:
    """Summed in float64, whatever their precision."""
    exact = left.itemsize == 8
    return float(np.vdot(left, right)) if exact else _dot(left.reshape(-1), right.reshape(-1))


@helper
def solve_upper(factor: Array, x: Array) -> None:
    """Solve R' R y = x in place, for the R in the upper triangle of `factor`."""
    for row in range(len(x)):
        x[row] /= factor[row, row]
        _add_multiple(x[row + 1 :], -x[row], factor[row, row + 1 :])
    for row in range(len(x) - 1, -1, -1):
        entries = factor[row, row + 1 : len(x)]
        known = x[row + 1 :]
        total = splat(0)
        for at in range(0, len(known), LANES):
            total = total + load_within(entries, at) * load_within(known, at)
        x[row] = (x[row] - lane_sum(total)) / factor[row, row]


@kernel
def solve_factored(factors: Array, vectors: Array) -> None:
    for index in range(len(factors)):
        solve_upper(factors[index], vectors[index])


@kernel
def solve_diagonal(
    gradient: Array, means: Array, inverse: Array, work: Array, coupled: bool, out: Array
) -> float:
    """out = (gradient - means * work[0]) * inverse; returns the squared norm of the bracket.

    The arrays are flat, with as many classes as `work` has columns. work[1] gets each class's
    sum of means * out, and work[2] is scratch. With `coupled` classes, `out` is then centred.
    """
    norm, classes = splat(0), work.shape[1]
    if classes == 1:
        moment = splat(0)
        for at in range(0, len(out), LANES):
            mean = load_within(means, at)
            centred = load_within(gradient, at) - mean * work[0, 0]
            step = centred * load_within(inverse, at)
            store_within(out, at, step)
            norm, moment = norm + centred * centred, moment + mean * step
        work[1, 0] = lane_sum(moment)
        return lane_sum(norm)
    for first in range(0, len(out), classes):
        row, total = slice(first, first + classes), splat(0)
        for k in range(0, classes, LANES):
            mean = load_within(means[row], k)
            centred = load_within(gradient[row], k) - mean * load_within(work[0], k)
            step = centred * load_within(inverse[row], k)
            store_within(work[1], k, load_within(work[1], k) + mean * step)
            store_within(work[2], k, step)
            norm, total = norm + centred * centred, total + step
        shift = lane_sum(total) / classes if coupled else 0.0
        for k in range(0, classes, LANES):
            store_within(out[row], k, load_within(work[2], k) - shift)
    return lane_sum(norm)


@kernel
def mirror_upper(matrices: Array) -> None:
    """Copy each matrix's upper triangle to its lower one. Columns past the square are padding."""
    for index in range(len(matrices)):
        matrix = matrices[index]
        for first in range(0, len(matrix), 8):  # one cache line of each upper row at a time
            last = first + 8 if first + 8 < len(matrix) else len(matrix)
            for column in range(last):
                for row in range(first if first > column else column, last):
                    matrix[row, column] = matrix[column, row]
