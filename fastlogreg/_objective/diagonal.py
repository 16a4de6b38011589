"""The cheapest curvature, and the only one for very many columns."""

import copy

import numpy as np

from .._data.source import Part
from .._kernels.arrays import Array
from .._kernels.updates import solve_diagonal
from .cholesky import NO_CURVATURE
from .curvature import Curvature, class_masses
from .grams import Sampling
from .objective import NotFiniteError, Objective, centre_classes
from .rank import typical_norm

_DWARFING = 1e16  # in squared norm


class Diagonal(Curvature):
    """For each class, the diagonal of its Hessian block once the columns are centred."""

    caution, shelf_life, is_coarse = 1e4, 0.3, True

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        curvature, (columns, outputs) = objective.curvature(coef), objective.shape

        def add(part: Part, out: Array) -> None:
            masses = class_masses(curvature(part), part.weights, objective.is_softmax)
            part.block.add_transposed(masses, out[:columns])
            part.block.squared().add_transposed(masses, out[columns:])

        source = objective.source
        sums = source.sum(add, (2 * columns, outputs), 2 * source.pass_work)[0]
        if not np.isfinite(sums.sum()):
            raise NotFiniteError
        first, second = sums[: columns - 1], sums[columns:-1]
        # Kinks tell apart the shifts over classes that no probability does.
        self._penalty = objective.least_ridge
        self._softmax = objective.is_softmax and objective.is_smooth
        # An intercept of infinite curvature stays at 0 and centres nothing.
        self._mass = np.maximum(sums[columns - 1], NO_CURVATURE if objective.intercept else np.inf)
        means = first / self._mass
        first *= means
        second *= 1 + 1e-13  # so that rounding leaves no variance below zero
        second -= first
        self._largest = float(second.max())
        second += objective.ridge
        self._flat = np.nonzero(second[: 0 if objective.least_ridge else None] < NO_CURVATURE)
        if not objective.least_ridge:
            second += NO_CURVATURE
        self._means = means.ravel()
        self._inverse = np.reciprocal(second).ravel()

    @staticmethod
    def entries(objective: Objective) -> int:
        return 0  # no more than the coefficients themselves

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        return 2.5 * objective.pass_work

    def final_doubt(self, objective: Objective, coef: Array) -> float:
        # It sees no correlation at all. But kinks end every direction that this could hide.
        return 1e2 if objective.has_optimum and not objective.is_smooth else 1e6

    def is_blind(self, objective: Objective) -> bool:
        """A few rows that dwarf the rest tie columns or classes together, which it cannot see."""
        return self._largest > _DWARFING and self._largest > _DWARFING * typical_norm(objective)

    def damped(self, damping: Array) -> "Diagonal":
        """With `damping`, shaped like the coefficients, added to the features' curvature."""
        damped = copy.copy(self)
        damped._inverse = 1 / (1 / self._inverse + damping[:-1].ravel())
        return damped

    def solve(self, gradient: Array) -> Array:
        return self.solve_and_bound(gradient)[0]

    def bound(self, gradient: Array) -> float:
        return self.solve_and_bound(gradient)[1]

    def solve_and_bound(self, gradient: Array) -> tuple[Array, float]:
        step, work = np.empty_like(gradient), np.zeros((3, gradient.shape[1]))
        work[0] = gradient[-1]
        norm = solve_diagonal(
            gradient[:-1].ravel(),
            self._means,
            self._inverse,
            work,
            self._softmax,
            step[:-1].ravel(),
        )
        step[-1] = work[0] / self._mass - work[1]
        if self._softmax:
            centre_classes(step[-1:])
        # Once the intercept is eliminated, the penalty alone bounds the curvature from below.
        bound = norm / self._penalty + work[0] @ (work[0] / self._mass) if self._penalty else np.inf
        return step, float(bound)
