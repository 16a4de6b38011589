"""Composite objectives with many coefficients, of which few leave their kinks.

Each round solves for those that have left and those that are closest to leaving. The fit has
converged once a round has, and the full gradient shows that no other coefficient would move.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._kernels.arrays import Array
from .._objective.cholesky import NO_CURVATURE
from .._objective.composite import Composite
from .._objective.objective import Point
from .result import Result, Status
from .shelf import Shelf

_LEAST_NEWCOMERS = 50
_MOSTLY_USED = 0.7
_ROUND_SHARE = 0.01  # of the gap that the newcomers suggest, to which a round is solved

# From an objective, its start, the tolerance, the most iterations and whether it may be rough.
Solve = Callable[[Composite, Point, float, int, bool], Result]


def minimise_on_working_sets(
    objective: Composite,
    point: Point,
    solve: Solve,
    tolerance: float,
    max_iter: int,
    rough: bool,
    shelf: Shelf | None,
) -> Result:
    shelf = shelf or Shelf()
    if (scales := shelf.scales) is None:
        scales = shelf.scales = (objective.mean_squares()[:, 0] / 4 + NO_CURVATURE) ** -0.5
    shelf.last = None
    values: list[Any] = []
    free, solved, result = np.zeros(objective.shape, bool), math.inf, None
    while True:
        urges = objective.urges(point, scales)
        urges[-1] = np.inf
        outside = urges[(urges > 0) & (urges < np.inf) & ~free]
        gap = float(outside @ outside) / max(2 * point.value, math.ulp(0))
        if result and solved <= tolerance and (gap <= tolerance if rough else not len(outside)):
            shelf.last = objective.unpenalised(point)
            return replace(result, coef=point.coef, values=values)
        if len(values) >= max_iter:
            return Result(point.coef, Status.OUT_OF_ITERATIONS, max(gap, solved), values)
        # Near the end the set only grows, or rounding could swap its members for ever.
        kept = free & (solved <= tolerance)
        free = kept | _working_set(urges, len(outside), int(np.count_nonzero(free)))
        complete = not (urges[~free] > 0).any()
        solved = (
            tolerance if complete and gap < 1e-3 else max(tolerance, min(_ROUND_SHARE * gap, 1e-2))
        )
        held, start, columns = objective.restricted(point, free)
        result = solve(held, start, solved, max_iter - len(values), rough or solved > tolerance)
        values += result.values
        coef = np.zeros(objective.shape)
        coef[columns] = result.coef
        point = objective.evaluate(coef)


def _working_set(urges: Array, violators: int, before: int) -> Array:
    flat = urges.ravel()
    off = int(np.count_nonzero(flat == np.inf))
    least = max(_LEAST_NEWCOMERS, math.isqrt(len(flat)))
    growth = 2 if off > _MOSTLY_USED * before else 1  # correlated columns leave most of a set idle
    count = off + min(max(growth * off, least), violators + _LEAST_NEWCOMERS + off // 8)
    free = np.zeros(len(flat), bool)
    free[np.argpartition(flat, -min(count, len(flat)))[-count:]] = True
    return np.asarray(free.reshape(urges.shape) & (urges > -np.inf))
