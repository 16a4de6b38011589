"""Newton's method: solve H d = -g on the exact Hessian, factored or by conjugate gradients."""

import numpy as np

from .._objective.objective import Objective, Point
from .conjugate import conjugate_gradients
from .ladder import Ladder
from .method import Method, Step


class Newton(Method):
    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        super().__init__(objective, ladder, tolerance)
        self._factors_each_step = ladder.is_exact

    def flatness(self) -> float:
        return 0.25  # a direction is dear, so make the most of it

    def advance(self, point: Point) -> Step:
        self.renew_curvature(point)
        return self.propose(point)

    def renew_curvature(self, point: Point) -> None:
        ladder = self.ladder
        if not self._factors_each_step:
            size = np.vdot(point.gradient, ladder.curvature.solve(point.gradient))
            ladder.review(point, size / (2 * point.value))
        elif not ladder.is_fresh(point):
            ladder.build(point)

    def propose(self, point: Point) -> Step:
        ladder = self.ladder
        direction, bound = ladder.curvature.solve_and_bound(-point.gradient)
        exact = ladder.is_exact and ladder.is_fresh(point)
        exact = exact and not ladder.curvature.is_damped(self.objective)
        if exact or bound <= 2 * self.tolerance * point.value:
            decrement = abs(float(np.vdot(point.gradient, direction)))
        else:
            direction, decrement = conjugate_gradients(self, point, point.gradient, direction)
        return self._step(point, direction, decrement, bound)
