"""L-BFGS whose initial inverse Hessian is the ladder's approximation.

Gradients are exact. The approximation absorbs scale and correlation, and the last few steps
correct what it gets wrong. Plain L-BFGS rescales it at each step, which would spoil the many
directions in which it is right for the sake of a few. Here it shrinks only while steps overshoot.
"""

import math

import numpy as np

from .._data import cost
from .._kernels.arrays import Array
from .._objective.objective import Objective, Point
from .history import History
from .ladder import Ladder
from .method import Method, Step

_LEAST_MEMORY, _MOST_MEMORY = 3, 20
_OVERSHOOT, _COARSE_OVERSHOOT = 2.0, 1.4  # along the last step, that the scale leaves
_QUADRATIC_GAP = 1e-3  # from here on, old steps still describe the curvature


class Lbfgs(Method):
    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        super().__init__(objective, ladder, tolerance)
        # Keep no more steps than can be read in a quarter of the time of a pass.
        self._pair_work = 2 * objective.columns * objective.outputs * cost.VECTOR_ENTRY
        memory = min(
            max(int(objective.pass_work / 4 / self._pair_work), _LEAST_MEMORY), _MOST_MEMORY
        )
        size, dtype = objective.columns * objective.outputs, objective.dtype
        self._history = History(memory, size, dtype, objective.source.threads)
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
        product, coarse = self._history.add(old, new), self.ladder.rung.kind.is_coarse
        if self._history and (coarse or length < 1 or self._scale < 1):
            change = new.gradient - old.gradient
            expected = float(np.vdot(change, self._solve(change)))
            allowed = product * (_COARSE_OVERSHOOT if coarse else _OVERSHOOT)
            self._scale = max(allowed / expected, 1e-3) if expected > allowed else 1.0

    def forget(self) -> bool:
        had_pairs = bool(self._history)
        self._history.clear()
        return had_pairs

    def _solve(self, vector: Array) -> Array:
        curvature = self.ladder.curvature
        self.objective.work += curvature.entries(self.objective) * cost.READ
        return curvature.solve(vector)

    def _scaled_solve(self, vector: Array) -> Array:
        solution = self._solve(vector)
        if self._scale < 1:
            solution *= self._scale
        return solution

    def propose(self, point: Point) -> Step:
        objective, curvature = self.objective, self.ladder.curvature
        if self.ladder.is_exact and self.ladder.is_fresh(point):
            self.forget()
            self._scale = 1.0
        direction = self._history.solve(-point.gradient, self._scaled_solve)
        objective.work += len(self._history) * self._pair_work + 2 * cost.CALL
        decrement = abs(float(np.vdot(point.gradient, direction))) / self._scale
        near = decrement <= 2 * self.tolerance * point.value
        bound = curvature.bound(point.gradient) if near else math.inf
        return self._step(point, direction, self.ladder.caution * decrement, bound)
