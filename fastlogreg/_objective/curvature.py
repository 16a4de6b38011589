"""What every approximation of the Hessian offers."""

from abc import ABC, abstractmethod

import numpy as np

from .._kernels.arrays import Array
from .cholesky import DAMPED_PIVOT, LOST_PIVOT, WEAK_PIVOT, Cholesky
from .grams import Sampling
from .objective import Objective
from .rank import collinear_columns, outlier_dominance

MAX_ENTRIES = 1 << 25  # of the matrices of one approximation: 256 MB
_HARMLESS_DOMINANCE, _GREATEST_DOUBT = 100.0, 1e14


class Curvature(ABC):
    """An approximation P of the Hessian H at some coefficients."""

    caution: float  # how far g' P^-1 g may be taken to understate g' H^-1 g
    shelf_life = 1e-3  # the relative fall of the objective after which it counts as stale
    is_coarse = False  # whether it knows only the diagonal of most columns
    least_pivot = 1.0
    # Columns whose own curvature is faint, or outweighed by rounding or damping, for some class.
    _weak: Array = np.zeros(0, bool)
    _lost: Array = _weak
    _flat: tuple[Array, ...]  # indexes the coefficients without curvature

    @abstractmethod
    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None: ...

    @staticmethod
    def suits(objective: Objective) -> bool:
        """Whether it can help with such data at all."""
        return True

    @staticmethod
    @abstractmethod
    def entries(objective: Objective) -> int:
        """The size of its matrices."""

    @staticmethod
    @abstractmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        """The work of building it."""

    @abstractmethod
    def solve(self, gradient: Array) -> Array:
        """P^-1 gradient, in a new array. For softmax it sums to zero over the classes."""

    def is_damped(self, objective: Objective) -> bool:
        """Whether damping hides a direction that no penalty ends. Hessian products still see it."""
        return self.least_pivot < DAMPED_PIVOT and not objective.has_optimum

    def for_penalty(self, objective: Objective) -> "Curvature | None":
        """For the same rows under the penalty of `objective`, if that needs no pass."""
        return None

    def bound(self, gradient: Array) -> float:
        """An upper bound on g' H^-1 g that holds however correlated the columns are, if known."""
        return np.inf

    def solve_and_bound(self, gradient: Array) -> tuple[Array, float]:
        return self.solve(gradient), self.bound(gradient)

    def final_doubt(self, objective: Objective, coef: Array) -> float:
        """A further factor on `caution`, before it may declare convergence.

        An outlier ties some classes together, which only the whole Hessian sees.
        """
        dominance = outlier_dominance(objective, coef)
        return min(dominance, _GREATEST_DOUBT) if dominance > _HARMLESS_DOMINANCE else 1.0

    def is_blind(self, objective: Objective) -> bool:
        """Whether rounding hides the curvature along some direction that matters."""
        return bool(self._lost.any() and (self._lost & ~collinear_columns(objective)).any())

    def has_faded(self, objective: Objective) -> bool:
        """A keener `is_blind`: beside a lost direction, one that is merely faint counts too."""
        return bool(self._lost.any() and (self._weak & ~collinear_columns(objective)).any())

    def _note_pivots(self, cholesky: Cholesky, classes: int) -> None:
        self.least_pivot = float(cholesky.pivots.min())
        self._weak, self._lost = (
            np.asarray(cholesky.below(pivot).reshape(classes, -1).any(axis=0))
            for pivot in (WEAK_PIVOT, LOST_PIVOT)
        )

    def overlooks(self, gradient: Array) -> bool:
        """Whether the gradient points where P has no curvature at all."""
        return bool(gradient[self._flat].any())


def class_masses(curvature: Array, weights: Array, softmax: bool) -> Array:
    """w p (1 - p) for each output and row."""
    if not softmax:
        return curvature * weights
    masses: Array = (1 + 2.0**-52) - curvature  # allows for the rounding of p
    masses *= curvature
    masses *= weights
    return masses


def add_penalty(matrices: Array, ridge: float | Array) -> None:
    """Add to the diagonal of each matrix, except at the intercept."""
    features = np.arange(matrices.shape[-2] - 1)
    matrices[..., features, features] += np.ravel(ridge)
