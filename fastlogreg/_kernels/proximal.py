"""The terms of the objective that are not smooth: lasso * |x|, and lower <= x <= upper."""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .jit import helper, kernel, summing_kernel
from .updates import solve_upper

_SNAP = 4e-16  # x + (bound - x) may miss the bound by this share of it


class Kinks(NamedTuple):
    """An entry for each row of the coefficients, or for each variable of a quadratic."""

    lasso: Array
    lower: Array
    upper: Array

    def take(self, places: Array) -> "Kinks":
        return Kinks(*(array[places] for array in self))


@helper
def _slopes(x: float, slope: float, kinks: Kinks, at: int) -> tuple[float, float]:
    """The derivatives from the left and from the right, given that of the smooth part."""
    lasso = kinks.lasso[at]
    left = -np.inf if x <= kinks.lower[at] else slope + (lasso if x > 0 else -lasso)
    right = np.inf if x >= kinks.upper[at] else slope + (-lasso if x < 0 else lasso)
    return left, right


@kernel
def least_subgradient(coef: Array, gradient: Array, kinks: Kinks, free: Array, out: Array) -> float:
    """Write the subgradient nearest to 0, which is 0 at the optimum. Returns the lasso's value."""
    total = 0.0
    for row in range(len(coef)):
        for k in range(coef.shape[1]):
            left, right = _slopes(coef[row, k], gradient[row, k], kinks, row)
            least = right if right < 0 else left if left > 0 else 0.0
            out[row, k] = (least if free[row, k] else 0.0) + 0 * gradient[row, k]  # keeps NaN
            total += kinks.lasso[row] * abs(coef[row, k])
    return total


@kernel
def urges(coef: Array, gradient: Array, kinks: Kinks, scales: Array, out: Array) -> None:
    """How steeply each coefficient on a kink would leave it, below 0 if it would not; else inf."""
    for row in range(len(coef)):
        for k in range(coef.shape[1]):
            left, right = _slopes(coef[row, k], gradient[row, k], kinks, row)
            out[row, k] = np.inf if left == right else max(-right, left) * scales[row]


@kernel
def project(coef: Array, kinks: Kinks) -> None:
    for row in range(len(coef)):
        lower, upper = kinks.lower[row], kinks.upper[row]
        for k in range(coef.shape[1]):
            if coef[row, k] <= lower + _SNAP * min(abs(lower), 1e300):
                coef[row, k] = lower
            elif coef[row, k] >= upper - _SNAP * min(abs(upper), 1e300):
                coef[row, k] = upper


@helper
def coordinate_step(
    old: float, slope: float, bend: float, kinks: Kinks, at: int
) -> tuple[float, float]:
    """The minimum of a parabola plus the kinks of one variable, and how far it lies below `old`."""
    lasso = kinks.lasso[at]
    up, down = old - (slope + lasso) / bend, old - (slope - lasso) / bend
    new = min(max(up if up > 0 else down if down < 0 else 0.0, kinks.lower[at]), kinks.upper[at])
    step = new - old
    if old * new > 0:  # so that no digits are lost near the optimum
        return new, -step * (slope + math.copysign(lasso, old) + bend * step / 2)
    return new, -step * (slope + bend * step / 2) - lasso * (abs(new) - abs(old))


@summing_kernel
def descend_coordinates(matrix: Array, kinks: Kinks, sweeps: int, x: Array, slope: Array) -> float:
    """Minimise a quadratic with that Hessian in each variable in turn. Returns the fall.

    `slope` is the quadratic's gradient at `x`, and stays so. Ends once no kink is met or left.
    """
    fall = 0.0
    for _ in range(sweeps):
        settled = True
        for at in range(len(x)):
            old, lasso, lower, upper = x[at], kinks.lasso[at], kinks.lower[at], kinks.upper[at]
            new, gain = coordinate_step(old, slope[at], matrix[at, at], kinks, at)
            if new != old:
                step, x[at], fall = new - old, new, fall + gain
                crossed = lasso > 0 and old * new <= 0
                settled &= not (crossed or old in (lower, upper) or new in (lower, upper))
                for other in range(len(x)):
                    slope[other] += step * matrix[at, other]
        if settled:
            break
    return fall


@summing_kernel
def descend_face(
    factor: Array, low: Array, high: Array, x: Array, slope: Array, step: Array
) -> None:
    """Newton steps on a quadratic with the Hessian R' R, for the upper triangle R of `factor`.

    A variable that meets `low` or `high` stays there, and leaves the factor by rotations.
    """
    count = len(x)
    for _ in range(count):
        for at in range(count):
            step[at] = -slope[at]
        solve_upper(factor, step)
        length, blocking = 1.0, -1
        for at in range(count):
            room = (high[at] if step[at] > 0 else low[at]) - x[at]
            if abs(room) < length * abs(step[at]):
                length, blocking = room / step[at], at
        for at in range(count):
            x[at] = min(max(x[at] + length * step[at], low[at]), high[at])
            slope[at] *= 1 - length
        if blocking < 0:
            return
        x[blocking] = high[blocking] if step[blocking] > 0 else low[blocking]
        for at in range(count):
            step[at], factor[blocking, at], factor[at, blocking] = factor[blocking, at], 0.0, 0.0
        factor[blocking, blocking], slope[blocking] = 1.0, 0.0
        for at in range(blocking + 1, count):
            norm = math.hypot(factor[at, at], step[at])
            cosine, sine = factor[at, at] / norm, step[at] / norm
            row, rest = factor[at, at:], step[at:]
            for other in range(len(rest)):
                kept, moved = row[other], rest[other]
                row[other], rest[other] = cosine * kept + sine * moved, cosine * moved - sine * kept
