"""The one loop of all solvers."""

import math
from collections.abc import Callable
from typing import Any

from .._objective.objective import Objective, Point
from .line_search import full_step, line_search
from .method import Method, Step
from .result import Result, Status
from .stopping import StopRule

_INVISIBLE_GAP = 1e-18  # neither values nor slopes can guide a line search
_STUMBLE = 0.05  # a step length that shows the curvature to be far too small somewhere


def descend(
    method: Method,
    point: Point,
    max_iter: int,
    rough: bool,
    report: Callable[[float], None] | None,
    sample: Objective | None = None,
) -> tuple[Result, Point]:
    """Iterate from `point` to the one returned, giving each estimated gap to `report`."""
    rule, status, gap = StopRule(method, rough, sample), None, math.inf
    values: list[Any] = []
    while status is None and len(values) < max_iter:
        point, step = rule.next_step(point)
        gap, status = step.gap, rule.judge(point, step)
        if report:
            report(gap)
        if status is Status.CONVERGED:
            point = _last_step(method, point, step)
        elif status is None:
            if far := rule.leap(point, step.direction):
                point = far
                method.ladder.build(point)
            elif following := _take_step(method, point, step):
                point = following
            else:
                status = rule.stuck()
        point = rule.final_point(point, status)
        values.append(point.value if point.values is None else point.values)
    coef = point.coef.astype(float, copy=False)
    return Result(coef, status or Status.OUT_OF_ITERATIONS, gap, values), point


def _last_step(method: Method, point: Point, step: Step) -> Point:
    """Its end, unless that loses the proof of convergence, which a warm start would need."""
    end = full_step(method.objective, point, step.direction) or point
    bound, allowed = method.ladder.curvature.bound, 2 * method.tolerance * point.value
    return point if step.proven and bound(point.gradient) <= allowed < bound(end.gradient) else end


def _take_step(method: Method, point: Point, step: Step) -> Point | None:
    """A lower point. Failing that the same, with better means to go on; None if there are none."""
    objective, ladder = method.objective, method.ladder
    if step.gap < _INVISIBLE_GAP and (following := full_step(objective, point, step.direction)):
        return following
    found = line_search(objective, point, step.direction, method.flatness())
    if found is None:
        if objective.single:
            return objective.in_double(point)
        return point if method.forget() | ladder.climb(point) else None
    lower, length = found
    if length < _STUMBLE:
        method.forget()
        ladder.stumble(lower)
    method.learn(point, lower, length)
    return lower
