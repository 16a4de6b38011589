"""The objective plus an L1 penalty and bounds.

A point's gradient is the subgradient nearest to 0, so the line search and the stop rule of smooth
objectives serve here too.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .._data.memory import MemorySource
from .._kernels.arrays import Array
from .._kernels.proximal import Kinks, least_subgradient, project, urges
from .objective import Objective, Point

_SMALL_COPY = 1 << 27  # bytes
_COPIED_SHARE = 0.1


def faces(x: Array, pull: Array, kinks: Kinks) -> tuple[Array, Array]:
    """The interval without a kink in which each x lies, or which it enters against `pull`."""
    side = np.where(x != 0, x, -pull) * (kinks.lasso > 0)
    low = np.where(side > 0, np.maximum(kinks.lower, 0), kinks.lower)
    return low, np.where(side < 0, np.minimum(kinks.upper, 0), kinks.upper)


def is_off_kinks(x: Array, kinks: Kinks) -> Array:
    return np.asarray((kinks.lower < x) & (x < kinks.upper) & ((x != 0) | (kinks.lasso == 0)))


@dataclass(eq=False)
class Composite(Objective):
    kinks: Kinks = field(kw_only=True)
    free: Array = field(kw_only=True)  # the coefficients that may move; shaped like them
    is_smooth = False

    @property
    def has_optimum(self) -> bool:
        lasso, lower, upper = (array[:-1] for array in self.kinks)
        return bool(((lasso > 0) | (upper - lower < np.inf) | (np.ravel(self.ridge) > 0)).all())

    @property
    def tolerates_single(self) -> bool:
        return False  # which side of a kink a coefficient belongs on can hang on the last digits

    @property
    def column_kinks(self) -> Kinks:
        """In the shape that broadcasts with the coefficients."""
        return Kinks(*(array[:, None] for array in self.kinks))

    def evaluate(self, coef: Array) -> Point:
        coef = coef.copy()
        project(coef, self.kinks)
        return self._with_kinks(super().evaluate(coef))

    def unpenalised(self, point: Point) -> Point:
        assert point.smooth is not None
        return super().unpenalised(point.smooth)

    def penalised(self, loss: Point) -> Point:
        return self._with_kinks(super().penalised(loss))

    def _with_kinks(self, smooth: Point) -> Point:
        least, lasso = self.subgradient(smooth.coef, smooth.gradient)
        return replace(smooth, value=smooth.value + lasso, gradient=least, smooth=smooth)

    def subgradient(self, coef: Array, gradient: Array) -> tuple[Array, float]:
        """From the smooth part's `gradient`; and the value of the L1 penalty."""
        least = np.empty_like(coef)
        return least, least_subgradient(coef, gradient, self.kinks, self.free, least)

    def best_shift(self, coef: Array) -> tuple[Array, float]:
        """`coef` with each column shifted over the classes to its least penalty, and the fall.

        No probability sees such a shift, so rounding in the Hessian of a large column can hide it.
        The best is the median of the kinks and of the minima of the parabolas between them.
        """
        rows = np.flatnonzero(self.free[:-1].all(axis=1) & coef[:-1].any(axis=1))
        if not (self.is_softmax and len(rows)):
            return coef, 0.0
        old, classes, shifted = coef[rows], self.outputs, coef.copy()
        lasso, lower, upper = (array[rows] for array in self.column_kinks)
        ridge = np.broadcast_to(self.ridge, (self.columns - 1, 1))[rows]
        pulls = lasso * np.arange(-classes, classes + 1, 2) - ridge * old.sum(axis=1, keepdims=True)
        minima = np.where(pulls == 0, 0, pulls / (classes * ridge))
        shift = np.sort(np.hstack([-old, minima]), axis=1)[:, [classes]]
        new = old + shift.clip(
            lower - old.min(axis=1, keepdims=True), upper - old.max(axis=1, keepdims=True)
        )
        falls = (lasso * (np.abs(old) - np.abs(new)) + ridge / 2 * (old - new) * (old + new)).sum(
            axis=1
        )
        shifted[rows[falls > 0]] = new[falls > 0]
        return shifted, float(falls[falls > 0].sum())

    def urges(self, point: Point, scales: Array) -> Array:
        assert point.smooth is not None
        out = np.empty(self.shape)
        urges(point.coef, point.smooth.gradient, self.kinks, scales, out)
        return out

    def restricted(self, point: Point, free: Array) -> tuple[Self, Point, Array | slice]:
        """The objective in which only `free` moves, `point` in it, and the columns that it keeps.

        The other columns are left out of a copy of the data, if that is small.
        """
        source, smooth = self.source, point.smooth
        assert smooth is not None
        used = (free | (point.coef != 0)).any(axis=1)
        used[-1] = True
        columns, share = np.flatnonzero(used), used.mean()
        if (
            not isinstance(source, MemorySource)
            or share > 0.7
            or len(columns) == 1
            or (share > _COPIED_SHARE and share * source.nbytes > _SMALL_COPY)
        ):
            held = replace(self, free=free, work=0.0)
            return held, held._with_kinks(smooth), slice(None)
        parts = source.map(lambda part: part.in_columns(columns[:-1]), source.pass_work)
        held = replace(
            self,
            source=MemorySource(parts, self.outputs, source.threads),
            factors=None if self.factors is None else self.factors[columns[:-1]],
            kinks=self.kinks.take(columns),
            free=free[columns],
            work=0.0,
        )
        smooth = replace(smooth, coef=smooth.coef[columns], gradient=smooth.gradient[columns])
        return held, held._with_kinks(smooth), columns
