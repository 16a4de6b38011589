"""Which coefficients the data determine: the others are collinear, or diverge under separation.

Variables are the coefficients of all outputs but a reference, output by output, each with its
intercept first. So of several collinear columns the last is blamed, as in R.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import cho_solve

from .._kernels.arrays import Array
from .._kernels.updates import mirror_upper
from .cholesky import LOST_PIVOT, NO_CURVATURE
from .grams import Mass, Masses, Sampling
from .hessian import loss_hessian, pair_masses
from .objective import NotFiniteError, Objective
from .rank import typical_norm, upper_gram

_SAME_DEVIANCE = 1e-4
EXTINCT = 1e-4  # a product of two classes' probabilities; separated rows end far below it
_VISIBLE = 1e-6  # of the largest part of a direction, in units of the columns' spreads


def information(
    objective: Objective,
    coef: Array,
    outputs: Array,
    masses: Masses = pair_masses,
    cap: float = np.inf,
) -> Array:
    """The exact Hessian of the mean loss in the variables of those `outputs`."""
    hessian = loss_hessian(objective, coef, Sampling(cap=cap), outputs, masses)
    return np.roll(hessian, 1, axis=(1, 3)).reshape(len(outputs) * objective.columns, -1)


def plain_gram(objective: Objective, features: Array) -> Array:
    """The weighted mean products of the intercept's column and some rising `features`."""
    gram = upper_gram(objective, lambda part: part.weights, features)
    if not np.isfinite(gram[0].diagonal()).all():
        raise NotFiniteError
    mirror_upper(gram)
    return np.roll(gram[0, :, : len(features) + 1], 1, axis=(0, 1))


def as_variables(coef: Array, outputs: Array) -> Array:
    return np.roll(coef[:, outputs], 1, axis=0).T.ravel()


@dataclass
class Basis:
    """The variables that do not depend on earlier ones, under a positive semidefinite matrix."""

    kept: Array
    factor: Array  # the lower Cholesky factor of their matrix
    dependence: Array  # kept by others: the combination that each other variable equals

    @classmethod
    def of(cls, matrix: Array, among: Array | None = None, pivot: float = LOST_PIVOT) -> Self:
        """Of the variables `among` some, those with at least the share `pivot` of their own."""
        diagonal = matrix.diagonal()
        kept = (diagonal > NO_CURVATURE) & (True if among is None else among)
        own, factor = matrix[np.ix_(kept, kept)], None
        with suppress(np.linalg.LinAlgError):
            factor = np.linalg.cholesky(own)
        if factor is None or (factor.diagonal() ** 2 < pivot * diagonal[kept]).any():
            kept[kept], factor = _factor_in_order(own, pivot)
        return cls(kept, factor, cho_solve((factor, True), matrix[np.ix_(kept, ~kept)]))

    def folded(self, variables: Array) -> Array:
        """The same scores from the kept variables alone."""
        folded = np.zeros_like(variables)
        folded[self.kept] = variables[self.kept] + self.dependence @ variables[~self.kept]
        return folded

    def inverse(self) -> Array:
        return np.asarray(cho_solve((self.factor, True), np.eye(len(self.factor))))


def without_collinear(
    objective: Objective, basis: Basis, coef: Array, outputs: Array, total_weight: float
) -> Array:
    """The same scores with 0 for the collinear columns, if they are collinear enough for that."""
    if not as_variables(coef, outputs)[~basis.kept].any():
        return coef
    folded = np.zeros(coef.shape)
    variables = basis.folded(as_variables(coef, outputs))
    folded[:, outputs] = np.roll(variables.reshape(len(outputs), -1).T, -1, axis=0)
    change = objective.value_at(folded).value - objective.value_at(coef).value
    if not 2 * total_weight * abs(change) <= _SAME_DEVIANCE:
        columns = np.unique(np.flatnonzero(~basis.kept) % objective.columns) - 1
        raise ValueError(
            f"The columns of coef_ at {columns[columns >= 0][:10].tolist()} are so nearly "
            "collinear with earlier ones that float64 gives no reliable curvature, and yet they "
            "change the fit. Centre columns before taking powers or products, or drop those."
        )
    return folded


def _factor_in_order(matrix: Array, pivot: float) -> tuple[Array, Array]:
    """LAPACK's pivoting would choose by size instead."""
    columns, kept, rank = np.zeros(matrix.shape), np.zeros(len(matrix), bool), 0
    for at in range(len(matrix)):
        rest = matrix[at, at:] - columns[:rank, at] @ columns[:rank, at:]
        if rest[0] >= pivot * matrix[at, at]:
            columns[rank, at:], kept[at], rank = rest / rest[0] ** 0.5, True, rank + 1
    return kept, np.ascontiguousarray(columns[:rank, kept].T)


def _surviving_masses(extinct: float, table: Array, weights: Array) -> Mass:
    of_pair = pair_masses(table, weights)

    def surviving(index: int) -> tuple[Array, float]:
        mass, share = of_pair(index)
        return np.where(mass > extinct * weights, mass, 0), share

    return surviving


@dataclass
class Separation:
    """Separated rows have no curvature left, so what only they determine diverges."""

    of_all_rows: Basis
    of_the_rest: Basis
    diverging: Array  # by variable, in the units of X

    @classmethod
    def of(
        cls,
        objective: Objective,
        coef: Array,
        outputs: Array,
        centre: Array,
        free: Array | None = None,
        extinct: float = EXTINCT,
    ) -> Self:
        """Only the columns that are `free` of a penalty can diverge; `centre` is theirs."""
        cap = typical_norm(objective)  # or an outlier's rounding would hide the other rows
        plain = information(objective, np.zeros(objective.shape), outputs, plain_masses, cap)
        among = None if free is None else np.tile(np.append(True, free), len(outputs))
        whole = Basis.of(plain, among)
        surviving = partial(_surviving_masses, extinct)
        rest = Basis.of(information(objective, coef, outputs, surviving, cap), whole.kept)
        lost = whole.kept & ~rest.kept
        directions = np.eye(len(lost))[:, lost]
        directions[rest.kept] = -rest.dependence[:, lost[~rest.kept]]
        by_output = directions.reshape(len(outputs), objective.columns, -1 if lost.any() else 0)
        spreads = np.sqrt(plain.diagonal()).reshape(len(outputs), -1, 1)
        largest = np.abs(by_output * spreads).max(axis=(0, 1))
        by_output *= np.abs(by_output * spreads) > _VISIBLE * largest
        by_output[:, 0] -= centre @ by_output[:, 1:]
        diverging = (np.abs(by_output * spreads) > _VISIBLE * largest).any(axis=2)
        return cls(whole, rest, diverging.ravel())


def plain_masses(table: Array, weights: Array) -> Mass:
    """As if all classes were equally likely in every row, whatever its offset."""
    return pair_masses(np.full(table.shape, 0.25), weights)
