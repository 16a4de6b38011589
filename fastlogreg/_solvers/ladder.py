"""When to rebuild the approximation of the Hessian, and when to climb to a better one.

A build is due when the work spent since the last is comparable with its price, and the rate of
progress predicts enough work still to come to repay it. Work is counted, never timed, so fits
repeat.
"""

import math
from contextlib import suppress
from dataclasses import replace
from statistics import linear_regression

from .._objective.curvature import Curvature
from .._objective.grams import Sampling
from .._objective.hessian import Full
from .._objective.objective import NotFiniteError, Objective, Point
from .rungs import NEGLIGIBLE_WORK, Rung

_EVIDENCE = 3  # estimates of the gap from which a rate of progress is taken
_HORIZON = 30  # the most work that is predicted, in units of the work it is predicted from
_SINGLE_PIVOT = 1e-4  # below this, float32's rounding is a visible part of the curvature
_NEARLY_THERE = 1e-5  # after a smaller relative gain, the scores may hardly have moved


class Ladder:
    """Holds the current curvature of a fit, and replaces it on evidence."""

    curvature: Curvature
    is_confirming = False  # whether an estimate of the gap has met the tolerance
    rough = False
    _origin: Point  # where it was built

    def __init__(
        self, objective: Objective, rungs: list[Rung], tolerance: float, seed: int
    ) -> None:
        self._objective, self._tolerance, self._seed = objective, tolerance, seed
        self._step_to(rungs)
        self._single = objective.tolerates_single and not self.is_exact

    @property
    def rung(self) -> Rung:
        return self._rungs[0]

    @property
    def is_exact(self) -> bool:
        kind, objective, rows, _ = self.rung
        return kind is Full and objective is self._objective and rows == math.inf

    @property
    def is_small(self) -> bool:
        """Whether the best curvature costs next to nothing, so that the fit should end on it."""
        return self._rungs[-1].work <= NEGLIGIBLE_WORK

    @property
    def caution(self) -> float:
        """The factor by which an estimate on the current curvature may understate the gap."""
        return (1 if self.rough else self.curvature.caution) * self._doubt

    def is_fresh(self, point: Point) -> bool:
        return self._origin.coef is point.coef

    def review(self, point: Point, gap: float) -> bool:
        """Build at `point` if that is due, and return whether it was.

        `gap` is the latest estimate on the current curvature, without any caution.
        """
        self._progress.append((self._objective.work, math.log(gap) if 0 < gap < math.inf else 0.0))
        if self.is_fresh(point):
            return False
        remaining = self._remaining_work()
        if len(self._rungs) > 1 and self._climb_is_due(self._rungs[1], remaining):
            return self.climb(point)
        if due := self._rebuild_is_due(point, remaining):
            self.build(point)
        return due

    def _remaining_work(self) -> float:
        """The work to the tolerance, at the rate of the later half of the time on this rung."""
        works, logs = zip(*self._progress[-max(len(self._progress) // 2, _EVIDENCE) :], strict=True)
        to_go = logs[-1] - math.log(self._tolerance / self.caution)
        if works[0] == works[-1] or to_go <= 0:
            return 0.0
        rate = -linear_regression(works, logs).slope
        horizon = _HORIZON * (works[-1] - self._arrival)
        return float(to_go / rate if to_go < rate * horizon else horizon)

    def _climb_is_due(self, better: Rung, remaining: float) -> bool:
        work, price = self._objective.work, better.work
        if (better.kind, better.objective) == (self.rung.kind, self.rung.objective):
            # Slow progress is no evidence against the sample's size, so that grows with the fit.
            return work > 4 * price and work - self._built > price / 2 and remaining > 2 * price
        # The better rung will be built about three times. A worse outlook shortens the wait.
        waited = (work - self._arrival) * remaining > (2 * price) ** 2
        if better.kind.is_coarse:  # it may not help at all
            waited = work - self._arrival > 3 * price
        return len(self._progress) >= _EVIDENCE and remaining > 3 * price and waited

    def _rebuild_is_due(self, point: Point, remaining: float) -> bool:
        work, price = self._objective.work, self.rung.work
        stale = self._origin.value > point.value * (1 + self.curvature.shelf_life)
        # A few rows can make it stale unseen, so rebuild in any case whenever the work doubles.
        patience = 1.5 * price if stale else max(price, work / 2)
        return work - self._built >= patience and remaining > price + self._objective.pass_work

    def climb(self, point: Point) -> bool:
        """Go up a rung, or at the top rebuild. False if nothing better is left."""
        if len(self._rungs) > 1:
            self._step_to(self._rungs[1:])
        elif self.is_fresh(point) and not self._single:
            return False
        else:
            self._single = False
        self.build(point)
        return True

    def _step_to(self, rungs: list[Rung]) -> None:
        self._doubt = 1.0
        self._rungs, self._arrival = rungs, self._objective.work
        self._progress: list[tuple[float, float]] = []  # work and log gap, on this rung

    def stumble(self, point: Point) -> None:
        """A step was far too long. The curvature missed some rows, or they have woken since."""
        work = self._objective.work
        affordable = len(self._rungs) > 1 and work - self._arrival > 2 * self._rungs[1].work
        if affordable or self.rung.objective is not self._objective:
            self.climb(point)
        elif work - self._built >= self.rung.work / 2:
            self.build(point)

    def confirm(self, point: Point) -> bool:
        """Turn to the curvature and caution that may declare convergence; False if unchanged."""
        doubt, holds, self.is_confirming = self._doubt, False, True
        # Without a penalty only the exact Hessian can rule out separation, so it is worth more.
        budget = (
            self._objective.work * (0.25 if self._objective.has_optimum else 20) + NEGLIGIBLE_WORK
        )
        if len(self._rungs) > 1 and self._rungs[-1].work <= budget:
            self._step_to(self._rungs[-1:])
        else:
            holds = self.is_fresh(point) or self._still_holds(point)
        if not holds:
            self.build(point)
        self._doubt = self.curvature.final_doubt(self._objective, point.coef)
        return not holds or self._doubt > doubt

    def _still_holds(self, point: Point) -> bool:
        """Whether no row's curvature has changed by more than a small factor since the build."""
        objective = self.rung.objective
        return (
            not self._borrowed
            and self.rung.work > objective.pass_work
            and self._origin.value < point.value * (1 + _NEARLY_THERE)
            and objective.largest_change(point.coef - self._origin.coef) < 0.5
        )

    def begin(self, point: Point, borrowed: Curvature | None) -> None:
        """Curvature `borrowed` from a like fit guides the first steps, but declares nothing."""
        alike = borrowed is not None and type(borrowed) is self.rung.kind
        if not (borrowed := borrowed.for_penalty(self._objective) if borrowed and alike else None):
            self.build(point)
            return
        self.curvature, self._built = borrowed, self._objective.work
        self._origin, self._borrowed = replace(point, coef=point.coef.copy()), True

    def build(self, point: Point) -> None:
        with suppress(AttributeError):
            del self.curvature  # free its memory first
        self._origin, self._seed, self._borrowed = point, self._seed + 1, False
        self.curvature = self._new_curvature(point)
        self._objective.work += self.rung.work
        self._built = self._objective.work

    def _new_curvature(self, point: Point) -> Curvature:
        kind, objective, rows, work = self.rung
        if self._single and not self.rung.kind.is_coarse and work > NEGLIGIBLE_WORK:
            with suppress(NotFiniteError):
                curvature = kind(objective, point.coef, Sampling(rows, self._seed, single=True))
                if curvature.least_pivot > _SINGLE_PIVOT:
                    return curvature
            self._single = False
        return kind(objective, point.coef, Sampling(rows, self._seed))
