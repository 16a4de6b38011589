"""Firth's objective for a binary model: the loss less half the log-determinant of its Hessian H.

Its gradient adds h (p - 1/2) to each row's residual, for the leverage h = w p (1 - p) x' H^-1 x.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from .._data.source import Part
from .._kernels.arrays import Array
from .identification import Basis, information, plain_masses, without_collinear
from .objective import Objective, Point

_LEVERAGE_ENTRIES = 1 << 17
_BINARY = np.zeros(1, np.intp)


@dataclass(eq=False)
class Firth(Objective):
    total_weight: float = field(kw_only=True)

    @property
    def has_optimum(self) -> bool:
        return True

    def without_penalty(self) -> Objective:
        return Objective(**{each.name: getattr(self, each.name) for each in fields(Objective)})

    @cached_property
    def _greatest(self) -> Basis:
        """Of the Hessian where every p is 1/2, which no other exceeds."""
        return Basis.of(information(self, np.zeros(self.shape), _BINARY, plain_masses))

    def without_collinear(self, coef: Array) -> Array:
        return without_collinear(self, self._greatest, coef, _BINARY, self.total_weight)

    def evaluate(self, coef: Array) -> Point:
        loss, greatest = super().evaluate(coef), self._greatest
        if not loss.is_finite:
            return loss
        kept = np.flatnonzero(greatest.kept)
        try:
            factor = np.linalg.cholesky(information(self, coef, _BINARY)[np.ix_(kept, kept)])
        except np.linalg.LinAlgError:
            return replace(loss, value=np.inf)
        whitening = np.zeros((self.columns, len(kept)))
        whitening[kept - 1] = solve_triangular(factor, np.eye(len(kept)), lower=True).T
        curvature, height = self.curvature(coef), _LEVERAGE_ENTRIES // self.columns + 64

        def add(part: Part, out: Array) -> None:
            block, norms = part.block, np.empty(part.block.rows)
            for start in range(0, block.rows, height):
                whitened = block.span(start, min(start + height, block.rows)).forward(whitening)
                norms[start : start + height] = np.einsum("kn,kn->n", whitened, whitened)
            scores = block.forward(coef) + (part.offset if len(part.offset) else 0)
            block.add_transposed(
                norms * part.weights * curvature(part) * np.tanh(scores / 2) / 2, out
            )

        work = self.source.pass_work * (2 + self.columns / 8)
        pull = self.source.sum(add, self.shape, work)[0] if len(kept) else 0.0
        self.work += 2 * self.source.elapsed(work)
        penalty = np.log(greatest.factor.diagonal() / factor.diagonal()).sum()
        value = loss.value + penalty / self.total_weight
        gradient = loss.gradient + pull / self.total_weight
        return replace(loss, value=float(value), gradient=gradient)
