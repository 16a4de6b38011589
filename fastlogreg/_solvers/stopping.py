"""The stop rule of every solver: the relative gap (f - min f) / f is at most the tolerance.

The gap is estimated from the Newton decrement, which can mislead in two ways. Rounded or stale
curvature can hide a direction, so an estimate counts only in float64 and on current curvature.
And the quadratic model holds only for a step that moves no log-probability far: an outlier or a
separating direction gives a tiny decrement and a long step, with much or all still to come.
"""

from .._kernels.arrays import Array
from .._objective.hessian import Full
from .._objective.objective import Point
from .line_search import moved
from .method import Method, Step
from .result import Status

_SINGLE_GAP = 1e-7  # float32 products are good down to about here
_TRUSTED_CHANGE = 0.3  # along a separating direction, Newton's step is 1
_LONG_STEPS = 3  # in a row of iterations, more than quadratic convergence allows
_LEAP = 256.0
_SEPARATED_LOSS = 1e-6  # of the lightest row's weight; a misclassified row costs ln 2


class StopRule:
    def __init__(self, method: Method, rough: bool) -> None:
        """A `rough` fit, which only gives a start, takes any estimate at its word."""
        self._method, self._rough = method, rough
        self._long_steps = 0
        self._before_leap: Point | None = None

    def next_step(self, point: Point) -> tuple[Point, Step]:
        """The next step, whose gap meets the tolerance only if it is fit to declare that."""
        method, objective = self._method, self._method.objective
        single = objective.single or point.single
        step = method.advance(point)
        if self._rough:
            return point, step
        if single and not (objective.single and step.gap > max(method.tolerance, _SINGLE_GAP)):
            point = objective.in_double(point)
            step = method.propose(point) if step.gap <= method.tolerance else step
        if step.gap <= method.tolerance and not step.proven and method.ladder.confirm(point):
            step = method.propose(point)
        return point, step

    def verdict(self, point: Point, step: Step) -> Status | None:
        """How the fit ends with this step, or None if it goes on."""
        method, objective, ladder = self._method, self._method.objective, self._method.ladder
        if not objective.penalty and point.value < _SEPARATED_LOSS * objective.least_weight:
            return Status.SEPARATED
        if step.gap > method.tolerance:
            return None
        if self._rough or step.proven:
            return Status.CONVERGED
        leapt = self._before_leap
        if leapt is not None and point.value >= leapt.value * (1 - 2 * method.tolerance):
            return Status.CONVERGED if objective.penalty else Status.SEPARATED
        if ladder.rung.objective.largest_change(step.direction, point.coef) >= _TRUSTED_CHANGE:
            self._long_steps += 1
            return None
        if not objective.penalty and ladder.is_exact:
            assert isinstance(ladder.curvature, Full)
            if ladder.curvature.has_lost_rank(objective, point.coef):
                return Status.SEPARATED
        return Status.CONVERGED

    def leap(self, point: Point, direction: Array) -> Point | None:
        """If steps stay long and gain nothing, go far along one to see whether that ever ends."""
        if self._long_steps < _LONG_STEPS:
            return None
        method, length = self._method, _LEAP
        self._long_steps, self._before_leap = 0, point
        while length >= 1:
            trial = moved(method.objective, point, direction, length)
            if trial.value <= point.value * (1 + method.tolerance):
                return trial
            length /= 4
        return point

    def final_point(self, point: Point, status: Status) -> Point:
        """Under separation the leap gained nothing, and its coefficients are needlessly large."""
        leapt = self._before_leap
        useless = leapt is not None and point.value >= leapt.value * (
            1 - 2 * self._method.tolerance
        )
        return leapt if leapt is not None and useless and status is Status.SEPARATED else point
