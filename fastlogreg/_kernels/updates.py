"""Vector operations of the solvers, fused so that large coefficient arrays are read once."""

from .arrays import Array
from .jit import kernel
from .vector import LANES, lane_sum, load_within, splat, store_within


@kernel
def _add_multiple(target: Array, factor: float, source: Array) -> None:
    for at in range(0, len(target), LANES):
        store_within(target, at, load_within(target, at) + factor * load_within(source, at))


def add_multiple(target: Array, factor: float, source: Array) -> None:
    """target += factor * source, for contiguous arrays of one shape."""
    _add_multiple(target.reshape(-1), factor, source.reshape(-1))


@kernel
def solve_factored(factors: Array, vectors: Array) -> None:
    """Replace each vectors[i] by the x with L L' x = vectors[i], L = factors[i] lower triangular."""
    for index in range(len(factors)):
        lower, x = factors[index], vectors[index]
        for row in range(len(x)):
            known, total = lower[row, :row], splat(0)
            for at in range(0, row, LANES):
                total = total + load_within(known, at) * load_within(x[:row], at)
            x[row] = (x[row] - lane_sum(total)) / lower[row, row]
        for row in range(len(x) - 1, -1, -1):
            x[row] /= lower[row, row]
            _add_multiple(x[:row], -x[row], lower[row, :row])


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
