"""L-BFGS on a good approximation of the Hessian, and conjugate gradients on a poor one.

That is the diagonal, and near the end one whose damping hides nearly collinear columns.
"""

from .._objective.objective import Objective, Point
from .ladder import Ladder
from .lbfgs import Lbfgs
from .method import Method, Step
from .newton import Newton


class Hybrid(Method):
    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        super().__init__(objective, ladder, tolerance)
        self._newton = Newton(objective, ladder, tolerance)
        self._lbfgs = Lbfgs(objective, ladder, tolerance)

    @property
    def _current(self) -> Method:
        ladder = self.ladder
        doubtful = ladder.is_confirming and ladder.curvature.is_damped(self.objective)
        return self._newton if ladder.rung.is_coarse or doubtful else self._lbfgs

    def advance(self, point: Point) -> Step:
        if self._current is self._lbfgs:
            return self._lbfgs.advance(point)
        self._newton.renew_curvature(point)
        return self.propose(point)

    def propose(self, point: Point) -> Step:
        return self._current.propose(point)

    def flatness(self) -> float:
        return self._current.flatness()

    def learn(self, old: Point, new: Point, length: float) -> None:
        self._current.learn(old, new, length)

    def forget(self) -> bool:
        return self._current.forget()
