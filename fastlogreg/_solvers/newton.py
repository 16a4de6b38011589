"""Newton's method: solve H d = -g on the exact Hessian, factored or by conjugate gradients."""

import math

import numpy as np

from .._kernels.arrays import Array
from .._kernels.updates import add_multiple
from .._objective.objective import Objective, Point
from .ladder import Ladder
from .method import Method, Step

_MAX_PRODUCTS = 250
_SINGLE_PRODUCTS = 40  # a solve that needs more is too ill-conditioned for float32


class Newton(Method):
    flatness = 0.25  # a direction is dear, so make the most of it

    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        super().__init__(objective, ladder, tolerance)
        self._factors_each_step = ladder.is_exact

    def advance(self, point: Point) -> Step:
        ladder = self.ladder
        if not self._factors_each_step:
            size = np.vdot(point.gradient, ladder.curvature.solve(point.gradient))
            ladder.review(point, size / (2 * point.value))
        elif not ladder.is_fresh(point):
            ladder.build(point)
        return self.propose(point)

    def propose(self, point: Point) -> Step:
        direction, bound = self.ladder.curvature.solve_and_bound(-point.gradient)
        exact = self.ladder.is_exact and self.ladder.is_fresh(point)
        if exact or bound <= 2 * self.tolerance * point.value:
            decrement = abs(float(np.vdot(point.gradient, direction)))
        else:
            direction, decrement = self._conjugate_gradients(point, direction)
        return self._step(point, direction, decrement, bound)

    def _conjugate_gradients(self, point: Point, search: Array) -> tuple[Array, float]:
        """The direction and g' H^-1 g: what the iterations `found`, plus r' H^-1 r for the rest."""
        objective, curvature = self.objective, self.ladder.curvature
        enough = 2 * self.tolerance * point.value
        dtype = np.float32 if objective.single else np.float64
        residual, search = (
            np.negative(point.gradient, dtype=dtype),
            search.astype(dtype, copy=False),
        )
        direction = np.zeros_like(residual)
        size, found = float(np.vdot(residual, search)), 0.0
        rest = self.ladder.caution * abs(size)
        for _ in range(_SINGLE_PRODUCTS if objective.single else _MAX_PRODUCTS):
            product = objective.hessian_product(point.coef, search)
            bend = float(np.vdot(search, product))
            if not (0 < bend < math.inf and size > 0):
                direction = direction if found else search
                break
            length = size / bend
            add_multiple(direction, length, search)
            add_multiple(residual, -length, product)
            found += length * size
            following, bound = curvature.solve_and_bound(residual)
            previous, size = size, float(np.vdot(residual, following))
            rest = min(self.ladder.caution * abs(size), bound)
            # Solve only as exactly as the quadratic model deserves, which grows near the optimum.
            forcing = min(0.1, math.sqrt(found / point.value))
            if rest <= enough / 2 or (size <= forcing * found and found > enough):
                break
            add_multiple(following, size / previous, search)
            search = following
        else:
            objective.give_up_single()
        return direction.astype(np.float64, copy=False), found + rest
