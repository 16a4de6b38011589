"""X as the solvers see it, centred and perhaps merged, and the way back to the model's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.block import Block
from .._kernels.arrays import Array
from .features import real_array
from .layout import Layout
from .table import Table

IMPOSSIBLE_SCORE = 100.0  # negated, that of a class without rows
_UNLIKELY_SCORE = 5.0


@dataclass
class Design:
    layout: Layout
    intercept: bool
    centre: Array
    basis: Any = None  # the sparse map from merged columns' coefficients to the model's
    whole: Block | None = None  # all rows, if they are in memory

    def block(self, table: Table) -> Block:
        return self.whole or self.layout.block(table, self.intercept).shifted(self.centre)

    @property
    def solver_centre(self) -> Array:
        """That of the solvers' columns. One with a centre is never merged."""
        if self.basis is None:
            return self.centre
        far = np.flatnonzero(self.centre)
        return np.asarray(self.centre[far] @ self.basis[far])[:-1]

    def to_model(self, solution: Array) -> Array:
        """A new array, in the layout of `stack_coefficients`."""
        stacked: Array = solution.copy() if self.basis is None else self.basis @ solution
        stacked[-1] -= self.centre @ stacked[:-1]
        return stacked

    def from_model(self, stacked: Array) -> Array:
        solution = np.array(stacked, order="C")
        solution[self.layout.idle()] = 0
        solution[-1] = (solution[-1] + self.centre @ solution[:-1]) * self.intercept
        return solution if self.basis is None else np.ascontiguousarray(self.basis.T @ solution)


def stack_coefficients(coef: Any, intercept: Any) -> Array:
    """A model's coefficients in the layout of the kernels: columns, then intercept, by outputs."""
    matrix = np.atleast_2d(real_array(coef, "coef"))
    offsets = real_array(intercept, "intercept")
    if matrix.ndim != 2 or matrix.size == 0 or offsets.shape not in ((), (len(matrix),)):
        raise ValueError(
            "coef must be a matrix and intercept must have one entry for each of its rows, but "
            f"their shapes are {matrix.shape} and {offsets.shape}."
        )
    stacked = np.empty((matrix.shape[1] + 1, len(matrix)))
    stacked[:-1], stacked[-1] = matrix.T, offsets
    return stacked


def earlier_start(coef: Any, intercept: Any) -> Array:
    """A fitted model, stacked. A class that had no rows is made unlikely instead of impossible."""
    stacked = stack_coefficients(coef, intercept)
    constant = (np.abs(stacked[-1]) >= IMPOSSIBLE_SCORE) & ~stacked[:-1].any(axis=0)
    stacked[-1, constant] = np.sign(stacked[-1, constant]) * _UNLIKELY_SCORE
    return stacked


def given_start(coef: Any, intercept: Any, shape: tuple[int, int], fit_intercept: bool) -> Array:
    """`coef_init` and `intercept_init` for a `coef_` of that shape, stacked. None means zeros."""
    matrix = np.zeros(shape) if coef is None else np.atleast_2d(real_array(coef, "coef_init"))
    offsets = real_array(0 if intercept is None else intercept, "intercept_init")
    if matrix.shape != shape or offsets.shape not in ((), shape[:1]):
        raise ValueError(
            f"coef_init and intercept_init must have the shapes {shape} and {shape[:1]}, "
            f"not {matrix.shape} and {offsets.shape}."
        )
    if not (np.isfinite(matrix).all() and np.isfinite(offsets).all()):
        raise ValueError("coef_init and intercept_init must be finite.")
    if offsets.any() and not fit_intercept:
        raise ValueError("intercept_init must be 0 or None when fit_intercept is False.")
    return stack_coefficients(matrix, offsets)
