"""A sample that rules out separation, which would otherwise take the Hessian of all rows.

Along a separating direction, Newton's step moves some score by 1 or more. A sample's Hessian
exceeds the true one by at most the factor that its rows are weighted up by. So unless it has no
curvature at all in that direction, its step still moves some score by 1 over that factor.
"""

import numpy as np

from .._objective.grams import Sampling
from .._objective.hessian import Full
from .._objective.objective import Objective, Point
from .rungs import exact_rung

_WORTHWHILE_PASSES = 2  # that the exact Hessian must cost
_LEAST_PIVOT = 1e-6
_MARGIN = 10  # for the boost of rare classes, which thins out the others


def vouches_for(sample: Objective, objective: Objective, point: Point, tolerance: float) -> bool:
    """Whether an optimum exists, and `point` is within `tolerance` of it."""
    exact = exact_rung(objective)
    if not (
        objective.is_smooth and exact and exact.work > _WORTHWHILE_PASSES * objective.pass_work
    ):
        return False
    curvature = Full(sample, point.coef, Sampling())
    if curvature.least_pivot < _LEAST_PIVOT or (curvature.overlooks(point.gradient)):
        return False
    step = curvature.solve(point.gradient)
    if not curvature.caution * np.vdot(step, point.gradient) <= 2 * tolerance * point.value:
        return False
    return objective.largest_change(step) * _MARGIN < sample.source.rows / objective.source.rows
