"""What the descent loop asks of an algorithm."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from .._kernels.arrays import Array
from .._objective.objective import Objective, Point
from .ladder import Ladder


class Step(NamedTuple):
    direction: Array
    gap: float  # the estimated relative distance of the objective from its minimum
    proven: bool = False  # the gap is a bound, which rests on no approximate curvature


class Method(ABC):
    def __init__(self, objective: Objective, ladder: Ladder, tolerance: float) -> None:
        self.objective, self.ladder, self.tolerance = objective, ladder, tolerance

    @abstractmethod
    def advance(self, point: Point) -> Step:
        """The next step, after replacing the curvature if that is due."""

    @abstractmethod
    def propose(self, point: Point) -> Step:
        """The next step, on the ladder's current curvature."""

    @abstractmethod
    def flatness(self) -> float:
        """The share of its first slope at which the line search may stop."""

    def learn(self, old: Point, new: Point, length: float) -> None:  # noqa: B027
        """Take note of a step that was made, at `length` times the proposed one."""

    def forget(self) -> bool:
        """Drop what was learnt, and return whether there was anything."""
        return False

    def _step(self, point: Point, direction: Array, decrement: float, bound: float) -> Step:
        """From an estimate of g' H^-1 g, which is twice the distance, and a bound on it."""
        scale = 2 * max(point.value, math.ulp(0))
        if bound <= self.tolerance * scale:
            return Step(direction, bound / scale, proven=True)
        if math.isnan(decrement) or self.ladder.curvature.overlooks(point.gradient):
            return Step(direction, math.inf)
        return Step(direction, decrement / scale)
