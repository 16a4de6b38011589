"""The line search of every solver: the Wolfe conditions, made safe by convexity."""

import math
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Array
from .._objective.objective import Objective, Point

_SUFFICIENT_DECREASE = 1e-4
_LEAST_FLATTENING = 0.9  # of the slope, once a trial has gone too far
_TRIALS = 60  # enough to find the wall of an outlier of 1e150


def _rounding(point: Point) -> float:
    """The relative change in the objective's value that may be rounding alone."""
    return 1e-6 if point.single else 1e-12


def moved(objective: Objective, point: Point, direction: Array, length: float) -> Point:
    coef = direction * length
    coef += point.coef
    return objective.evaluate(coef)


def full_step(objective: Objective, point: Point, direction: Array) -> Point | None:
    """The end of `direction`, unless the objective is visibly higher there."""
    end = moved(objective, point, direction, 1.0)
    return end if end.value <= point.value * (1 + _rounding(point)) else None


class _Probe(NamedTuple):
    length: float
    value: float
    slope: float


def line_search(
    objective: Objective, point: Point, direction: Array, flatness: float
) -> tuple[Point, float] | None:
    """A lower point along `direction` and its step length, or None if none is found.

    Goes further while the slope is steeper than `flatness` times the first one.
    """
    initial = float(np.vdot(point.gradient, direction))
    if not -math.inf < initial < 0:
        return None
    noise = _rounding(point) * point.value
    length = min(1.0, -4 * point.value / initial)  # the objective cannot fall below zero
    best, low, high, failures = None, _Probe(0.0, point.value, initial), None, 0
    for _ in range(_TRIALS):
        trial = moved(objective, point, direction, length)
        probe = _Probe(length, trial.value, float(np.vdot(trial.gradient, direction)))
        rise = trial.value - point.value
        # Where values cannot tell two points apart, slopes still can.
        lower = (
            probe.slope < -0.8 * initial
            if abs(rise) <= noise
            else rise <= _SUFFICIENT_DECREASE * length * initial
        )
        if lower and trial.value <= low.value + noise:
            best, previous, low, failures = (trial, length), low, probe, 0
        else:
            high, flatness, failures = probe, _LEAST_FLATTENING, failures + 1
        if low.slope >= flatness * initial:
            break
        if high is None:
            length = _beyond(previous, low)
        else:
            length = low.length + (high.length - low.length) * _fraction(low, high, failures, noise)
            if not low.length < length < high.length:
                break
    return best


def _beyond(previous: _Probe, low: _Probe) -> float:
    """Past the zero of the slope's secant, which lies too near since curvature fades."""
    bend = (low.slope - previous.slope) / (low.length - previous.length)
    return low.length + min(-1.5 * low.slope / bend if bend > 0 else math.inf, 7 * low.length)


def _fraction(low: _Probe, high: _Probe, failures: int, noise: float) -> float:
    """Where between two probes to look next, after so many trials in a row that went too far.

    An outlier makes a wall: the line is straight up to it, then rises exponentially, then is
    straight again. The search must end on the wall, or no Hessian will ever know of it.
    """
    width, turn = high.length - low.length, high.slope - low.slope
    excess = high.value - low.value - low.slope * width  # over the tangent at `low`
    if not math.isfinite(excess + turn):
        return 1e-4**failures if failures else 1e-2
    if turn <= 0 or excess > 1.01 * turn * width + noise:  # not convex, as Firth's may be
        return 0.5
    power = max(turn * width / excess, 1.0) if excess > noise else 2.0  # excess ~ length^power
    corner = max(1 - 1 / power, 1e-8)  # where the two tangents meet
    if failures == 0:
        return corner
    if power < 2:
        parabola = -low.slope * width / (2 * excess)
        return min(corner, max(parabola, 0.01)) if failures == 1 and not low.length else corner
    minimum = (-low.slope / turn) ** (1 / (power - 1))
    return float(min(max(minimum, 0.5 if low.length else 1e-3), 1 - 1e-3 * 0.1**failures))
