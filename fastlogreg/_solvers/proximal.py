"""Proximal Newton: each step minimises the quadratic model of the smooth part, plus the kinks.

On the top rungs the model's Hessian is a matrix. On the diagonal rung it is known by its products.
"""

import math

import numpy as np

from .._kernels.arrays import Array
from .._objective.cholesky import NO_CURVATURE
from .._objective.composite import Composite, faces, is_off_kinks
from .._objective.diagonal import Diagonal
from .._objective.free_hessian import FreeHessian
from .._objective.objective import Point
from .conjugate import Face, conjugate_gradients
from .method import Method, Step
from .quadratic import minimise_quadratic

_CHEAP_PASSES = 3  # a matrix that costs no more than this, and than its step, is built each time
_FACES = 4
_DAMPING = 0.1
_SHORTENINGS = 40
_NOISY_GAP = 1e-13


class Proximal(Method):
    objective: Composite
    _gap, _step_work = math.inf, 0.0

    def flatness(self) -> float:
        return 0.5

    def advance(self, point: Point) -> Step:
        ladder = self.ladder
        cheap = ladder.rung.work <= _CHEAP_PASSES * self.objective.pass_work + self._step_work
        if not isinstance(ladder.curvature, FreeHessian):
            size = np.vdot(point.gradient, ladder.curvature.solve(point.gradient))
            self._gap = size / (2 * point.value)
        built = self._gap < math.inf and ladder.review(point, self._gap)
        if not built and cheap and not ladder.is_fresh(point):
            ladder.build(point)
        return self.propose(point)

    def propose(self, point: Point) -> Step:
        curvature = self.ladder.curvature
        if isinstance(curvature, FreeHessian):
            end, decrement = self._from_matrix(point, curvature)
            self._gap = decrement / max(2 * point.value, math.ulp(0))
            decrement *= self.ladder.caution
        else:
            end, decrement = self._from_products(point)
        end, fall = self.objective.best_shift(end)
        return self._step(point, end - point.coef, decrement + 2 * fall, math.inf)

    def learn(self, old: Point, new: Point, length: float) -> None:
        curvature = self.ladder.curvature
        if (
            isinstance(curvature, FreeHessian)
            and old.smooth
            and new.smooth
            and self._gap > _NOISY_GAP
        ):
            curvature.learn(new.coef - old.coef, new.smooth.gradient - old.smooth.gradient)

    def _from_matrix(self, point: Point, hessian: FreeHessian) -> tuple[Array, float]:
        assert point.smooth is not None
        places, matrix = (hessian.columns, hessian.outputs), hessian.matrix
        # No coordinate can gain more than the whole objective, whatever its curvature says.
        least = point.gradient[places] ** 2 / max(4 * point.value, math.ulp(0)) + NO_CURVATURE
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), least))
        kinks, start = self.objective.kinks.take(hessian.columns), point.coef[places]
        end, fall, self._step_work = minimise_quadratic(
            matrix, start, point.smooth.gradient[places], kinks
        )
        self.objective.work += self._step_work
        coef = point.coef.copy()
        coef[places] = end
        return coef, 2 * abs(fall)

    def _from_products(self, point: Point) -> tuple[Array, float]:
        """Conjugate gradients on a face, a projection onto it, and again on the face reached."""
        assert point.smooth is not None
        objective, kinks = self.objective, self.objective.column_kinks
        x, slope, pull = point.coef, point.smooth.gradient, point.gradient
        fall, decrement, diagonal = 0.0, 0.0, self.ladder.curvature
        assert isinstance(diagonal, Diagonal)
        for _ in range(_FACES):
            moving = (is_off_kinks(x, kinks) & objective.free) | (pull != 0)
            low, high = faces(x, pull, kinks)
            # Affine scaling: a coefficient without curvature heads for its kink, and not far past.
            distance = np.where(pull > 0, x - low, high - x)
            damping = _DAMPING * np.abs(pull) / np.where(distance > 0, distance, np.inf)
            face = Face(moving, low - x, high - x, damping, diagonal.damped(damping))
            search = face.curvature.solve(-pull) * moving
            direction, expected = conjugate_gradients(self, point, pull, search, face)
            decrement = decrement or expected
            for _ in range(_SHORTENINGS):
                end = np.clip(unclipped := x + direction, low, high)
                if np.array_equal(end, unclipped):
                    return end, decrement
                change = objective.hessian_product(point.coef, step := end - x)
                if (gain := -np.vdot(step, pull + change / 2)) > 0:
                    break
                direction *= 0.3
            else:
                break
            x, slope, fall = end, slope + change, fall + gain
            if gain < 0.1 * fall:
                break
            pull = objective.subgradient(x, slope)[0]
        return x, decrement
