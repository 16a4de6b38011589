"""Columns that repeat a combination of others to eight digits or more.

A fit would use a difference that is only rounding, as between one timestamp in two units, and its
huge coefficients would cancel in no prediction. So such a column gets a ridge. Where free columns
can stand in, that holds it at 0, as in R. Otherwise it is faint: for errors of the share e of the
spread, a ridge r lets them change the objective by e^2 / (rows r), and itself changes it by about
r. At r = e / sqrt(rows) both are what rounding does to any prediction from such a column.

A difference may also be real, as between a start and an end. No Hessian resolves that, so it gets
no ridge, and steps of its own.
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
from .objective import Objective, Point, centre_classes

_EPSILON = 2.0**-52
_ROUNDINGS = 4  # of the columns' centres, that a difference may be and yet mean nothing
_SUSPECT_PIVOT = 1e-6
_UNRESOLVED, _UNRESOLVED_OF_CENTRE = 1e-8, 1e-13  # the most that any row may differ by
_INVISIBLE = 1e-13  # of a column's spread
_LOST_RIDGE = 1e-14  # of a column's squares
_BEYOND_CHANCE = 30  # a chi-square, and two more for each output
_PRICE_OF_A_BOUND = 1e-100  # more than none, and less than any penalty
_ROWS_PER_COLUMN, _MOST_PASSES, _TOGETHER, _FURTHEST = 4, 200, 8, 32


@dataclass
class Redundancy:
    """Each field has an entry for each redundant column, along its last axis."""

    columns: Array
    combinations: Array  # the coefficients whose scores are its difference from the others
    sizes: Array  # of those scores; 0 if the solvers cannot see them
    holds: Array  # its ridge, if free columns stand in for it
    faint: Array  # its ridge otherwise, in an objective whose value is about 1

    @classmethod
    def of(cls, objective: Objective, centre: Array, seed: int) -> Self | None:
        """`centre` is what has been taken from each column."""
        if not _penalty_may_be_lost(objective, centre):
            return None
        columns, spreads, combinations = _suspects(objective, centre, seed)
        if not len(columns):
            return None
        sizes = _sizes(objective, combinations, centre)
        rounding = _EPSILON * np.abs(centre) @ np.abs(combinations[:-1])
        free = (_prices(objective)[columns] == 0) & objective.is_smooth
        visible = sizes + rounding > _INVISIBLE * spreads
        faint = (sizes + rounding) * spreads / objective.source.rows**0.5
        faint = np.where(visible & ~free & (sizes <= _ROUNDINGS * rounding), faint, 0)
        kept = np.isfinite(sizes) & (free | visible)
        sizes = np.where(sizes > _INVISIBLE * spreads, sizes, 0)
        fields = columns, combinations, sizes, free * spreads**2, faint
        return cls(*(field[..., kept] for field in fields)) if kept.any() else None

    def added_to(self, objective: Objective, value: float) -> Objective:
        """Curvature fades with the objective's `value`, and so must the faint ridges."""
        factors = np.zeros((objective.columns - 1, 1)) + objective.ridge
        factors[self.columns, 0] += self.holds + self.faint * value
        return replace(objective, penalty=1.0, factors=factors, held=self.columns[self.holds > 0])

    def _bends(self, objective: Objective) -> Array:
        """About the loss's curvature along each combination, for each output."""
        shares = objective.class_shares
        return np.outer(self.sizes**2, shares if objective.is_softmax else shares.prod())

    def release(self, objective: Objective, point: Point) -> bool:
        """Drop the ridges of differences that tell about the classes. Returns whether any does."""
        bends, slopes = self._bends(objective), objective.unpenalised(point).gradient
        gains = ((self.combinations.T @ slopes) ** 2 / np.where(bends > 0, bends, np.inf)).sum(1)
        variance = sum(objective.source.map(lambda part: part.weights @ part.weights, 0))
        telling = gains > (_BEYOND_CHANCE + 2 * objective.outputs) * variance
        telling &= self.holds + self.faint > 0
        self.holds[telling] = self.faint[telling] = 0
        return bool(telling.any())

    def step(self, objective: Objective, point: Point) -> Array:
        """About Newton's, along the differences that have no ridge."""
        real = (self.holds + self.faint == 0) & (self.sizes > 0)
        directions = self.combinations[:, real]
        ridges = (objective.ridge * directions[:-1] ** 2).sum(axis=0)
        lengths = directions.T @ point.gradient / (self._bends(objective)[real] + ridges[:, None])
        return centre_classes(-directions @ lengths)


def _penalty_may_be_lost(objective: Objective, centre: Array) -> bool:
    """Whether it is too weak to settle such a difference, judging columns by their centres."""
    if _LOST_RIDGE * max(centre.max(), -centre.min()) ** 2 < objective.least_ridge:
        return False
    lost = _LOST_RIDGE * centre**2 >= np.ravel(objective.ridge)
    if isinstance(objective, Composite):
        lost &= _UNRESOLVED * np.abs(centre) >= objective.kinks.lasso[:-1]
    return bool(lost.any())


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
        prices = prices + lasso + _PRICE_OF_A_BOUND * (np.isfinite(lower) | np.isfinite(upper))
    return np.asarray(prices)


def _sizes(objective: Objective, combinations: Array, centre: Array) -> Array:
    """The root mean square of each combination's scores; infinite unless all are tiny."""
    starts = range(0, combinations.shape[1], _TOGETHER)
    groups = [combinations[:, start : start + _TOGETHER].copy() for start in starts]

    def mean_squares(part: Part, group: Array) -> Array:
        sizes = np.sqrt(part.block.squared().forward(group**2))
        sizes += np.median(sizes, axis=1, keepdims=True)
        distances = (np.abs(centre) @ np.abs(group[:-1]))[:, None]
        allowed = _UNRESOLVED * sizes + _UNRESOLVED_OF_CENTRE * distances
        scores = np.abs(part.block.forward(group))
        vanish = (scores <= allowed).all(1, where=part.weights > 0)
        return np.where(vanish, (scores * part.weights * scores).sum(axis=1), np.inf)

    def in_part(part: Part) -> Array:
        return np.concatenate([mean_squares(part, group) for group in groups])

    source = objective.source
    squares = np.sum(source.map(in_part, 2 * len(groups) * source.pass_work), axis=0)
    return np.asarray(np.sqrt(squares))
