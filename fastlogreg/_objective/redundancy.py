"""Columns that repeat a combination of others, up to rounding.

A fit would use their rounding errors, such as those of one timestamp in two units, and its huge
coefficients would cancel in no prediction. So each gets a ridge. Where free columns can stand in,
that holds it at 0, as in R. Otherwise it is faint: for errors of the share e of the spread, a
ridge r lets them change the objective by e^2 / (rows r), and itself changes it by at most about r.
At r = e / sqrt(rows) both are what rounding does to any prediction from such a column.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data.source import Part
from .._kernels.arrays import Array
from .cholesky import NO_CURVATURE
from .composite import Composite
from .curvature import MAX_ENTRIES
from .grams import Sampling, gram_work
from .identification import Basis, plain_gram
from .objective import Objective

_EPSILON = 2.0**-52
_SUSPECT_PIVOT = 1e-6
_UNRESOLVED = 1e-8  # of a row's centred entries: no fit in float64 can use a smaller difference
_ROUNDING = 1e-13  # of the columns' centres
_HARMLESS_GAIN, _HARMLESS_ERROR = 1e-10, 1e-13  # in the objective; of a column's spread
_ROWS_PER_COLUMN, _MOST_PASSES, _TOGETHER, _FURTHEST = 4, 200, 8, 32


@dataclass
class Redundancy:
    held: Array  # columns, and for each its variance
    variances: Array
    faint: Array  # likewise, for each its ridge in an objective whose value is about 1
    ridges: Array

    @classmethod
    def of(cls, objective: Objective, centre: Array, seed: int) -> Self | None:
        """`centre` is what has been taken from each column."""
        if not _could_use_rounding(objective, centre):
            return None
        suspects, spreads, combinations = _suspects(objective, centre, seed)
        if not len(suspects):
            return None
        errors = _rounding_errors(objective, combinations, centre) / spreads
        held = np.isfinite(errors) & (_prices(objective)[suspects] == 0) & objective.is_smooth
        faint = np.isfinite(errors) & ~held & (errors > _HARMLESS_ERROR)
        ridges = errors / objective.source.rows**0.5 * spreads**2
        found = cls(suspects[held], spreads[held] ** 2, suspects[faint], ridges[faint])
        return found if (held | faint).any() else None

    def added_to(self, objective: Objective, value: float) -> Objective:
        """Curvature fades with the objective's `value`, and so must the faint ridges."""
        factors = np.zeros((objective.columns - 1, 1)) + objective.ridge
        factors[self.held, 0] += self.variances
        factors[self.faint, 0] += self.ridges * value
        return replace(objective, penalty=1.0, factors=factors, held=self.held)


def _could_use_rounding(objective: Objective, centre: Array) -> bool:
    """Whether the slope along some column's rounding errors could outweigh its penalty."""
    slope = _EPSILON / objective.source.rows**0.5
    if (slope * max(centre.max(), -centre.min())) ** 2 < _HARMLESS_GAIN * objective.least_ridge:
        return False
    slopes = slope * np.abs(centre)
    exposed = slopes**2 >= _HARMLESS_GAIN * np.ravel(objective.ridge)
    if isinstance(objective, Composite):
        exposed &= slopes >= objective.kinks.lasso[:-1] / 100
    return bool(exposed.any())


def _suspects(objective: Objective, centre: Array, seed: int) -> tuple[Array, Array, Array]:
    """The columns that others nearly explain, their spreads, and each less its explanation.

    Where their Gram matrix is too dear, only the columns furthest from zero are looked at.
    """
    columns, source = objective.columns, objective.source
    enough = source.sample_rows > _ROWS_PER_COLUMN * columns
    specimen = objective.sample(seed) if enough else objective
    chosen = np.arange(columns - 1)
    dear = gram_work(specimen, 1, 1, Sampling()) > _MOST_PASSES * objective.pass_work
    if dear or source.rows < columns or columns**2 > MAX_ENTRIES:
        chosen = np.sort(np.argsort(-np.abs(centre))[: min(_FURTHEST, source.rows // 2 or 1)])
    gram = plain_gram(specimen, chosen)
    # The columns that the optimum would rather use come first, and so are kept.
    prices = _prices(objective)[chosen] / np.sqrt(gram.diagonal()[1:] + NO_CURVATURE)
    order = np.append(0, 1 + np.argsort(prices, kind="stable"))
    gram = gram[np.ix_(order, order)]
    places, spreads = np.append(columns - 1, chosen)[order], np.sqrt(gram.diagonal())
    basis = Basis.of(gram, pivot=_SUSPECT_PIVOT)
    suspects = ~basis.kept & (spreads > 0)
    differences = np.eye(len(gram))[:, suspects]
    differences[basis.kept] = -basis.dependence[:, suspects[~basis.kept]]
    differences *= np.abs(differences) * spreads[:, None] > 1e-12 * spreads[suspects]
    combinations = np.zeros((columns, differences.shape[1]))
    combinations[places] = differences
    return places[suspects], spreads[suspects], combinations


def _prices(objective: Objective) -> Array:
    """Roughly what the penalty asks for a unit of each coefficient."""
    prices = np.sqrt(np.broadcast_to(np.ravel(objective.ridge), objective.columns - 1))
    if isinstance(objective, Composite):
        lasso, lower, upper = (each[:-1] for each in objective.kinks)
        prices = prices + lasso + 1e-100 * (np.isfinite(lower) | np.isfinite(upper))
    return np.asarray(prices)


def _rounding_errors(objective: Objective, combinations: Array, centre: Array) -> Array:
    """The typical size of each combination's scores; infinite unless rounding explains them all."""
    starts = range(0, combinations.shape[1], _TOGETHER)
    groups = [combinations[:, start : start + _TOGETHER].copy() for start in starts]

    def mean_squares(part: Part, group: Array) -> Array:
        sizes = np.sqrt(part.block.squared().forward(group**2))
        sizes += np.median(sizes, axis=1, keepdims=True)
        allowed = _UNRESOLVED * sizes + _ROUNDING * (np.abs(centre) @ np.abs(group[:-1]))[:, None]
        scores = np.abs(part.block.forward(group))
        vanish = (scores <= allowed).all(1, where=part.weights > 0)
        return np.where(vanish, (scores * part.weights * scores).sum(axis=1), np.inf)

    def in_part(part: Part) -> Array:
        return np.concatenate([mean_squares(part, group) for group in groups])

    source = objective.source
    measured = np.sqrt(np.sum(source.map(in_part, 2 * len(groups) * source.pass_work), axis=0))
    return np.asarray(measured + _EPSILON * np.abs(centre) @ np.abs(combinations[:-1]))
