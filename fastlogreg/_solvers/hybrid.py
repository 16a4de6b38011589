"""L-BFGS, and conjugate gradients where that would crawl.

On a coarse rung of sparse data L-BFGS needs the fewest passes while the curvature still changes,
since no Newton step there deserves its solve. Conjugate gradients finish a fit that this leaves
open. They also take over near the end from a rung whose damping hides nearly collinear columns.
"""

from .._objective.objective import Objective, Point
from .ladder import Ladder
from .lbfgs import Lbfgs
from .method import Method, Step
from .newton import Newton

_LEAST_STEPS, _MOST_STEPS = 30, 60  # of L-BFGS, before it counts as crawling
_QUADRATIC_GAP = 1e-4


class Hybrid(Method):
    def __init__(
        self, objective: Objective, ladder: Ladder, tolerance: float, max_iter: int
    ) -> None:
        super().__init__(objective, ladder, tolerance)
        self._newton = Newton(objective, ladder, tolerance)
        self._lbfgs = Lbfgs(objective, ladder, tolerance)
        self._steps, self._gap = 0, 1.0
        # Dense columns are too correlated for it, and a few iterations go further as Newton's.
        self._prefers_newton = not objective.source.extent.is_sparse or max_iter < 3 * _MOST_STEPS

    @property
    def _current(self) -> Method:
        ladder = self.ladder
        if ladder.rung.kind.is_coarse:
            return self._newton if self._prefers_newton or ladder.is_confirming else self._lbfgs
        doubtful = ladder.is_confirming and ladder.curvature.is_damped(self.objective)
        return self._newton if doubtful else self._lbfgs

    def advance(self, point: Point) -> Step:
        self._prefers_newton |= self._steps >= (
            _LEAST_STEPS if self._gap < _QUADRATIC_GAP else _MOST_STEPS
        )
        if self._current is self._newton:
            self._lbfgs.forget()
            self._newton.renew_curvature(point)
            return self.propose(point)
        step = self._lbfgs.advance(point)
        self._steps, self._gap = self._steps + 1, step.gap / self.ladder.caution
        return step

    def propose(self, point: Point) -> Step:
        return self._current.propose(point)

    def flatness(self) -> float:
        return self._current.flatness()

    def learn(self, old: Point, new: Point, length: float) -> None:
        self._current.learn(old, new, length)

    def forget(self) -> bool:
        return self._current.forget()
