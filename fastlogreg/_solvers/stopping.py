"""The stop rule of every solver: the relative gap (f - min f) / f is at most the tolerance.

The gap is estimated from the Newton decrement, which can mislead in two ways. Rounded or stale
curvature can hide a direction, so an estimate counts only in float64 and on current curvature.
And the quadratic model holds only for a step that moves no log-probability far: an outlier or a
separating direction gives a tiny decrement and a long step, with much or all still to come.
"""

import math

from .._kernels.arrays import Array
from .._objective.curvature import MAX_ENTRIES
from .._objective.hessian import Full
from .._objective.objective import Objective, Point
from .._objective.separation import diverges
from .conjugate import conjugate_gradients
from .line_search import moved
from .method import Method, Step
from .result import Status
from .witness import vouches_for

_SINGLE_GAP = 1e-7  # float32 products are good down to about here
_SINGLE_IDLE_ITERATIONS = 2  # unless rounding stops all progress sooner
_TRUSTED_CHANGE = 0.3  # along a separating direction, Newton's step is 1
_CERTAIN_SCORE = 30.0  # beyond it, a row's curvature is lost to rounding
_LONG_STEPS = 3  # more than quadratic convergence allows
_LEAPS = (1024.0, 128.0, 16.0)  # the first takes such a row's curvature to 0
_PROOF_PASSES, _PROOF_STEPS, _NEAR_PROOF = 8, 5, 100.0
_IDLE_ITERATIONS, _IDLE_GAIN = 100, 1e-12
_SEPARATED_LOSS = 1e-6  # of the lightest row's weight; a misclassified row costs ln 2


class StopRule:
    def __init__(self, method: Method, rough: bool, witness: Objective | None) -> None:
        """A `rough` fit, which only gives a start, takes any estimate at its word."""
        self._witness = None if method.objective.has_optimum else witness
        self._method, self._rough = method, rough
        self._plateau: Point | None = None  # where steps first stayed long and gained nothing
        self._long_steps, self._next_leap = 0, _LONG_STEPS
        self._record, self._idle = math.inf, 0
        self._proof_steps = _PROOF_STEPS

    def next_step(self, point: Point) -> tuple[Point, Step]:
        """The next step, whose gap meets the tolerance only if it is fit to declare that."""
        method, objective = self._method, self._method.objective
        if self._idle >= _SINGLE_IDLE_ITERATIONS and objective.single:
            point = objective.in_double(point)
        single = objective.single or point.single
        step = method.advance(point)
        if self._rough:
            return point, step
        if single and not (objective.single and step.gap > max(method.tolerance, _SINGLE_GAP)):
            point = objective.in_double(point)
            step = method.propose(point) if step.gap <= method.tolerance else step
        if step.gap <= method.tolerance and self._witness:
            if vouches_for(self._witness, objective, point, method.tolerance):
                return point, step._replace(proven=True)
            self._witness = None
        if step.gap > method.tolerance or step.proven:
            return point, step
        bound = math.inf if method.ladder.is_small else objective.ridge_gap(point)
        if bound <= method.tolerance:
            return point, step
        costly = method.ladder.rung.work > _PROOF_PASSES * objective.pass_work
        if costly and self._proof_steps and bound <= _NEAR_PROOF * method.tolerance:
            self._proof_steps -= 1
            return point, step._replace(gap=bound)  # a few more steps cost less than new curvature
        return point, method.propose(point) if method.ladder.confirm(point) else step

    def judge(self, point: Point, step: Step) -> Status | None:
        """How the fit ends with this step, or None, having readied the method to go on."""
        method, objective = self._method, self._method.objective
        tiny = (
            not objective.has_optimum and point.value < _SEPARATED_LOSS
        )  # spares most fits a pass
        if tiny and point.value < _SEPARATED_LOSS * objective.least_weight:
            return Status.SEPARATED
        if self._plateau and point.value < self._plateau.value * (1 - 2 * method.tolerance):
            self._plateau, self._long_steps, self._next_leap = None, 0, _LONG_STEPS
        if step.gap <= method.tolerance:
            if self._rough or step.proven:
                return Status.CONVERGED
            change = method.ladder.rung.objective.largest_change(step.direction, point.coef)
            if change >= _TRUSTED_CHANGE:
                self._plateau, self._long_steps = self._plateau or point, self._long_steps + 1
                method.forget()
            elif status := self._judge_at_rest(point):
                return status
        self._idle += 1
        if point.value < self._record * (1 - _IDLE_GAIN):
            self._record, self._idle = point.value, 0
        return self.stuck() if self._idle > _IDLE_ITERATIONS else None

    def _judge_at_rest(self, point: Point) -> Status | None:
        """The step is short and gains nothing, but the curvature may be blind to a direction."""
        method, objective, ladder = self._method, self._method.objective, self._method.ladder
        if objective.ridge_gap(point) <= method.tolerance:
            return Status.CONVERGED
        blind = ladder.curvature.is_blind(objective)
        if not objective.has_optimum and (status := self._judge_separation(point, blind)):
            return status
        if blind:
            ladder.climb(point)
            return None
        if objective.has_optimum or ladder.is_exact or not objective.is_smooth:
            return Status.CONVERGED
        return self._judge_on_coarse_curvature(point)

    def _judge_separation(self, point: Point, blind: bool) -> Status | None:
        """Outliers give the same signs, but the other rows then determine every coefficient."""
        objective, ladder = self._method.objective, self._method.ladder
        if ladder.is_exact:
            if blind:
                return Status.SEPARATED
            suspect = self._plateau and ladder.curvature.has_faded(objective)
        elif objective.is_smooth or Full.entries(objective) > MAX_ENTRIES:
            return Status.SEPARATED if self._plateau else None
        else:
            suspect = self._plateau or objective.largest_change(point.coef) > _CERTAIN_SCORE
        separated = suspect and diverges(objective, point.coef, suspected=bool(self._plateau))
        return Status.SEPARATED if separated else None

    def _judge_on_coarse_curvature(self, point: Point) -> Status:
        """That can hide a separating direction. Newton's own step follows it, while it curves."""
        method, objective = self._method, self._method.objective
        search = method.ladder.curvature.solve(-point.gradient)
        step = conjugate_gradients(method, point, point.gradient, search, thorough=True)[0]
        if objective.largest_change(step, point.coef) >= _TRUSTED_CHANGE:
            return Status.SEPARATED
        certain = objective.largest_change(point.coef) > _CERTAIN_SCORE
        return Status.PERHAPS_SEPARATED if certain else Status.CONVERGED

    def stuck(self) -> Status:
        """How a fit ends that cannot get any further."""
        separated = self._plateau and not self._method.objective.has_optimum
        return Status.SEPARATED if separated else Status.STALLED

    def leap(self, point: Point, direction: Array) -> Point | None:
        """If steps stay long and gain nothing, go far along one to see whether that ever ends."""
        if self._long_steps < self._next_leap:
            return None
        self._next_leap *= 3  # leaves time to come to rest, if the plateau has an end
        trials = (moved(self._method.objective, point, direction, length) for length in _LEAPS)
        return next((trial for trial in trials if trial.value <= point.value * (1 + 1e-15)), None)

    def final_point(self, point: Point, status: Status | None) -> Point:
        """Under separation, steps on the plateau only made the coefficients needlessly large."""
        return self._plateau if self._plateau and status is Status.SEPARATED else point
