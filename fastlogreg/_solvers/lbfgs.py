"""L-BFGS whose initial inverse Hessian is the ladder's approximation.

Gradients are exact. The approximation absorbs scale and correlation, and the last few steps
correct what it gets wrong. Plain L-BFGS rescales it at each step, which would spoil the many
directions in which it is right for the sake of a few. Here it shrinks only while steps overshoot.
"""

import math
from collections import deque

import numpy as np

from .._data import cost
from .._kernels.arrays import Array
from .._kernels.updates import add_multiple
from .._objective.objective import Objective, Point
from .ladder import Ladder
from .method import Method, Step

_LEAST_MEMORY, _MOST_MEMORY = 5, 20
_QUADRATIC_GAP = 1e-3  # from here on, old steps still describe the curvature


class Lbfgs(Method):
    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        super().__init__(objective, ladder, tolerance)
        # Keep no more steps than can be read in the time of a pass.
        self._pair_work = 2 * objective.columns * objective.outputs * cost.VECTOR_ENTRY
        memory = min(max(int(objective.pass_work / self._pair_work), _LEAST_MEMORY), _MOST_MEMORY)
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=memory)
        self._scale = 1.0

    def flatness(self) -> float:
        return 0.9

    def advance(self, point: Point) -> Step:
        step = self.propose(point)
        gap = step.gap / self.ladder.caution
        if step.proven or not self.ladder.review(point, gap):
            return step
        if gap > _QUADRATIC_GAP:
            self.forget()
        return self.propose(point)

    def learn(self, old: Point, new: Point, length: float) -> None:
        step, change = new.coef - old.coef, new.gradient - old.gradient
        product = float(np.vdot(step, change))
        if 0 < product < math.inf:
            self._pairs.append((step, change, product))
            if length < 1 or self._scale < 1:
                expected = float(np.vdot(change, self._solve(change)))
                self._scale = max(2 * product / expected, 1e-3) if expected > 2 * product else 1.0

    def forget(self) -> bool:
        had_pairs = bool(self._pairs)
        self._pairs.clear()
        return had_pairs

    def _solve(self, vector: Array) -> Array:
        curvature = self.ladder.curvature
        self.objective.work += curvature.entries(self.objective) * cost.READ
        return curvature.solve(vector)

    def propose(self, point: Point) -> Step:
        objective, curvature = self.objective, self.ladder.curvature
        if self.ladder.is_exact and self.ladder.is_fresh(point):
            self.forget()
            self._scale = 1.0
        direction, weights = -point.gradient, []
        for step, change, product in reversed(self._pairs):
            weights.append(float(np.vdot(step, direction)) / product)
            add_multiple(direction, -weights[-1], change)
        direction = self._solve(direction)
        if self._scale < 1:
            direction *= self._scale
        for step, change, product in self._pairs:
            add_multiple(
                direction, weights.pop() - float(np.vdot(change, direction)) / product, step
            )
        objective.work += len(self._pairs) * self._pair_work + 2 * cost.CALL
        decrement = abs(float(np.vdot(point.gradient, direction))) / self._scale
        near = decrement <= 2 * self.tolerance * point.value
        bound = curvature.bound(point.gradient) if near else math.inf
        return self._step(point, direction, self.ladder.caution * decrement, bound)
