"""Columns that repeat a combination of earlier ones, up to rounding.

Without a penalty a fit would use their rounding errors, such as those of one timestamp in two
units, and its huge coefficients would cancel in no prediction. So they are held at 0, as in R.
"""

from dataclasses import replace

import numpy as np

from .._data.source import Part
from .._kernels.arrays import Array
from .curvature import MAX_ENTRIES
from .grams import Sampling, gram_work
from .identification import Basis, plain_gram
from .objective import Objective

_SUSPECT_PIVOT = 1e-6
_UNRESOLVED = 1e-8  # of a row's centred entries: no fit in float64 can use a smaller difference
_ROUNDING = 1e-13  # of the columns' centres
_ROWS_PER_COLUMN, _MOST_PASSES, _TOGETHER = 4, 200, 8


def holding_redundant_columns(objective: Objective, centre: Array, seed: int) -> Objective:
    """With a ridge on each redundant column, which costs nothing since the others stand in."""
    columns, source = objective.columns, objective.source
    if objective.least_ridge or not objective.is_smooth or columns**2 > MAX_ENTRIES:
        return objective
    specimen = (
        objective.sample(seed) if source.sample_rows > _ROWS_PER_COLUMN * columns else objective
    )
    costly = gram_work(specimen, 1, 1, Sampling()) > _MOST_PASSES * objective.pass_work
    if costly or source.rows < columns:
        return objective
    ridge, gram = np.broadcast_to(objective.ridge, (columns - 1, 1)), plain_gram(specimen)
    free = np.append(True, ridge[:, 0] == 0) & (gram.diagonal() > 0)
    basis = Basis.of(gram, free, _SUSPECT_PIVOT)
    if not (suspects := free & ~basis.kept).any():
        return objective
    differences, spreads = np.eye(columns)[:, suspects], np.sqrt(gram.diagonal())
    differences[basis.kept] = -basis.dependence[:, suspects[~basis.kept]]
    differences *= np.abs(differences) * spreads[:, None] > 1e-12 * spreads[suspects]
    suspects[suspects] = _vanish(objective, np.roll(differences, -1, axis=0), centre)
    if not suspects.any():
        return objective
    factors = ridge + (suspects * spreads**2)[1:, None]
    return replace(objective, penalty=1.0, factors=factors, held=np.flatnonzero(suspects[1:]))


def _vanish(objective: Objective, combinations: Array, centre: Array) -> Array:
    """Whether each combination of the columns is within rounding of 0 in every row."""
    starts = range(0, combinations.shape[1], _TOGETHER)
    groups = [combinations[:, start : start + _TOGETHER].copy() for start in starts]

    def vanish(part: Part, group: Array) -> Array:
        sizes = np.sqrt(part.block.squared().forward(group**2))
        sizes += np.median(sizes, axis=1, keepdims=True)
        allowed = _UNRESOLVED * sizes + _ROUNDING * (np.abs(centre) @ np.abs(group[:-1]))[:, None]
        return np.asarray(
            (np.abs(part.block.forward(group)) <= allowed).all(1, where=part.weights > 0)
        )

    def in_part(part: Part) -> Array:
        return np.concatenate([vanish(part, group) for group in groups])

    source = objective.source
    return np.asarray(np.all(source.map(in_part, 2 * len(groups) * source.pass_work), axis=0))
