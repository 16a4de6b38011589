"""The line search of every solver: the Wolfe conditions, made safe by convexity."""

import math

import numpy as np

from .._kernels.arrays import Array
from .._objective.objective import Objective, Point

_SUFFICIENT_DECREASE = 1e-4
_TRIALS = 25


def rounding(point: Point) -> float:
    """The relative change in the objective's value that may be rounding alone."""
    return 1e-6 if point.single else 1e-12


def moved(objective: Objective, point: Point, direction: Array, length: float) -> Point:
    coef = direction * length
    coef += point.coef
    return objective.evaluate(coef)


def line_search(
    objective: Objective, point: Point, direction: Array, flatness: float
) -> tuple[Point, float] | None:
    """A lower point along `direction` and its step length, or None if none is found.

    Goes further while the slope is steeper than `flatness` times the first one.
    """
    initial = float(np.vdot(point.gradient, direction))
    if not -math.inf < initial < 0:
        return None
    noise = rounding(point) * point.value
    length = min(1.0, -4 * point.value / initial)  # the objective cannot fall below zero
    best, low, low_slope, high, shrink = None, 0.0, initial, math.inf, 0.5
    for _ in range(_TRIALS):
        trial = moved(objective, point, direction, length)
        slope, rise = float(np.vdot(trial.gradient, direction)), trial.value - point.value
        # Where values cannot tell two points apart, slopes still can.
        lower = rise <= _SUFFICIENT_DECREASE * length * initial or (
            rise <= noise and slope < -0.8 * initial
        )
        if best is not None and not (lower and trial.value <= best[0].value + noise):
            return best
        if not lower:
            # The minimum of the parabola through what is known, but ever bolder after failures.
            fraction = -initial * length / (2 * (rise - initial * length))
            fraction = fraction if fraction > 0 else 0.0  # NaN too
            high, length = length, length * max(min(fraction, shrink), shrink**2 / 25)
            shrink *= 0.5
            continue
        best = trial, length
        if slope >= flatness * initial or (high < math.inf and slope >= 0.9 * initial):
            return best
        # The zero of the slope's secant lies too near, since curvature fades along the way.
        reach = (length - low) * slope / (low_slope - slope) if slope > low_slope else math.inf
        low, low_slope = length, slope
        length = min(length + min(1.5 * reach, 7 * length), math.sqrt(length * high))
    return best
