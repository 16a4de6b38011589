"""Gradient descent, on all rows or on mini-batches: v = momentum v - rate gradient; coef += v.

A given rate is used as it is. Otherwise each column's step is divided by its curvature, and the
rate comes from a line search, or for mini-batches from a bound on their curvature.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Array
from .._objective.batches import MiniBatches, column_scales, safe_rate
from .._objective.objective import NotFiniteError, Objective, Point
from .line_search import line_search
from .minimise import Settings, minimise
from .result import Result, Status

_ITERATIONS = 10_000
_STEPS, _LEAST_EPOCHS, _MOST_EPOCHS = 20_000, 5, 500
_FULL_RATE_STEPS = 10  # online, the rate falls as 1 / sqrt(steps) after about so many
_DIVERGED, _DIVERGED_ONLINE = 2.0, 20.0  # times the objective at the start, or at zero
_PROBES = (1e-2, 1e-4)  # step lengths; the safe one lies between 1 and 1 over the columns
_PATIENCE = 1000  # iterations above that: a descent may swing for long and still settle


class Plan(NamedTuple):
    rate: float | None
    batch: int | None
    momentum: float


@dataclass
class Experience:
    """What online learning carries from one call to the next. Arrays are replaced, not changed."""

    weight: float = 0.0
    rows: int = 0
    moments: Array | None = None
    velocity: Array | None = None


def gradient_descent(
    objective: Objective,
    settings: Settings,
    plan: Plan,
    start: Array | None,
    experience: Experience | None = None,
) -> Result:
    """Descend from `start` or from zero. With `experience`, learn online for one epoch."""
    stochastic = plan.batch is not None or experience is not None
    evaluate = objective.value_at if stochastic else objective.evaluate
    point = evaluate(np.zeros(objective.shape) if start is None else start)
    if not point.is_finite:
        raise NotFiniteError
    moments = objective.mean_squares()
    if experience is not None:
        if experience.moments is not None:
            share = objective.source.rows / (objective.source.rows + experience.rows)
            moments = share * moments + (1 - share) * experience.moments
        experience.moments = moments
    scales = column_scales(objective, moments)
    judge = _Judge(objective, settings, scales, point, plan, online=experience is not None)
    if stochastic and not plan.rate and experience is None:
        point = _within_reach(objective, point)
    if stochastic:
        points = _epochs(objective, point, settings, plan, scales, experience)
    else:
        steps = _textbook_steps if plan.rate else partial(_searched_steps, scales=scales)
        count = _ITERATIONS if settings.max_iter is None else settings.max_iter
        points = islice(steps(objective, point, plan), count)
    values = []
    for point in points:
        values.append(point.value)
        judge.watch(point)
        if not stochastic and judge.status(point) is Status.CONVERGED:
            break
    judge.watch_the_end(point)
    if point.gradient.size == 0:  # there were no epochs
        point = objective.evaluate(point.coef)
    if not stochastic:
        status = judge.status(point)
    elif (
        experience is None and not judge.can_gain(point) and judge.status(point) is Status.CONVERGED
    ):
        status = Status.CONVERGED
    else:
        status = Status.OUT_OF_EPOCHS
    return Result(point.coef, status, judge.gap(point), values)


def _within_reach(objective: Objective, start: Point) -> Point:
    """Safe steps are short, so shrink a start that raw columns put far beyond the model at zero."""
    at_zero = _value_at_zero(objective)
    while start.value > _DIVERGED * at_zero:
        start = objective.value_at(start.coef * min(at_zero / start.value, 0.5))
    return start


def _value_at_zero(objective: Objective) -> float:
    if objective.mean_offset is not None:
        return objective.value_at(np.zeros(objective.shape)).value
    return math.log(max(objective.outputs, 2))


def _textbook_steps(objective: Objective, point: Point, plan: Plan) -> Iterator[Point]:
    velocity = np.zeros(objective.shape)
    while plan.rate:
        velocity = plan.momentum * velocity - plan.rate * point.gradient
        yield (point := objective.evaluate(point.coef + velocity))


def _searched_steps(
    objective: Objective, point: Point, plan: Plan, scales: Array
) -> Iterator[Point]:
    rate, velocity = 1.0, np.zeros(objective.shape)
    while True:
        direction = plan.momentum * velocity - rate * scales * point.gradient
        found = line_search(objective, point, direction, flatness=0.9)
        if found and found[0].value <= point.value:
            point, length = found
            rate, velocity = rate * length, direction * length
            yield point
        elif plan.momentum and velocity.any():
            velocity = np.zeros(objective.shape)
        else:
            return


def _epochs(
    objective: Objective,
    point: Point,
    settings: Settings,
    plan: Plan,
    scales: Array,
    experience: Experience | None,
) -> Iterator[Point]:
    rows, past = objective.source.rows, experience or Experience()
    size = min(plan.batch or rows, rows)
    rng = np.random.default_rng([settings.seed, past.rows])
    epochs = 1 if experience else settings.max_iter
    if epochs is None:
        epochs = min(max(math.ceil(_STEPS * size / rows), _LEAST_EPOCHS), _MOST_EPOCHS)
    rate = plan.rate or safe_rate(objective, scales, size, rng) * (1 - plan.momentum)

    def rate_at(epoch: int, done: float) -> float:
        """An automatic rate falls, so that the noise of the batches dies away."""
        if plan.rate:
            return rate
        if experience:
            return rate / math.sqrt(1 + (past.rows + done * rows) / size / _FULL_RATE_STEPS)
        return rate * (1 - (epoch + done) / epochs)

    batches = MiniBatches(
        objective, size, np.ones_like(scales) if plan.rate else scales, plan.momentum
    )
    velocity = np.zeros(objective.shape) if past.velocity is None else past.velocity.copy()
    past.velocity = velocity if plan.momentum else None
    for epoch in range(epochs):
        coef = batches.epoch(point.coef, velocity, partial(rate_at, epoch), rng)
        judged = epoch == epochs - 1 or settings.report
        yield (point := objective.evaluate(coef) if judged else objective.value_at(coef))


class _Judge:
    """Tells divergence and convergence, of which gradient descent itself knows nothing."""

    def __init__(
        self,
        objective: Objective,
        settings: Settings,
        scales: Array,
        start: Point,
        plan: Plan,
        online: bool,
    ) -> None:
        self._objective, self._settings, self._scales = objective, settings, scales
        self._start, self._rate, self._bad_iterations = start, plan.rate, 0
        self._optimum: Result | None = None  # from the default solver, once it may be close
        worst = max(start.value, _value_at_zero(objective))
        self._ceiling = worst * (_DIVERGED_ONLINE if online else _DIVERGED) if plan.rate else np.inf

    def watch(self, point: Point) -> None:
        self._bad_iterations += point.value > self._ceiling
        if not point.is_finite or self._bad_iterations > _PATIENCE:
            self.watch_the_end(point)
        if self._settings.report:
            self._settings.report(self.gap(point))

    def watch_the_end(self, point: Point) -> None:
        if not (point.is_finite and point.value <= self._ceiling):
            raise ValueError(
                f"Gradient descent diverged with learning_rate={self._rate}: the objective rose "
                f"from {self._start.value:.3g} to {point.value:.3g}. Lower learning_rate, scale "
                "the columns, or leave learning_rate out for a safe one."
            )

    def gap(self, point: Point) -> float:
        """Exact if the optimum is known, else what the columns' own curvature suggests."""
        if self._optimum:
            return point.value / max(self._optimum.values[-1], math.ulp(0)) - 1
        decrement = float(np.vdot(point.gradient, self._scales * point.gradient))
        return decrement / max(2 * point.value, math.ulp(0))

    def can_gain(self, point: Point) -> bool:
        """Whether one more step shows the gap to exceed the tolerance, which saves a solve."""
        direction = -self._scales * point.gradient
        lower = point.value / (1 + self._settings.tolerance)
        trials = (self._objective.value_at(point.coef + t * direction) for t in _PROBES)
        return any(trial.value < lower for trial in trials)

    def status(self, point: Point) -> Status:
        tolerance = self._settings.tolerance
        # That suggestion overstates the gap by at most the number of columns.
        if self.gap(point) > tolerance * self._objective.columns:
            return Status.OUT_OF_ITERATIONS
        if self._optimum is None:
            closer = replace(self._settings, tolerance=tolerance / 100, max_iter=None, report=None)
            self._optimum = minimise(self._objective, closer)
        if self._optimum.status is not Status.CONVERGED:
            return self._optimum.status
        return Status.CONVERGED if self.gap(point) <= tolerance else Status.OUT_OF_ITERATIONS
