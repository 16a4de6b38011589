"""Weighted Gram matrices over a source, exact or from the rows that matter most."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from .._data import cost
from .._data.block import Block, gram_width
from .._data.source import Part
from .._kernels.arrays import NO_VECTOR, Array
from .._kernels.updates import mirror_upper
from .cholesky import NO_CURVATURE
from .objective import NotFiniteError, Objective

# From a part's curvature and weights: each Gram matrix's row weights and share of the sample.
Masses = Callable[[Array, Array], Iterable[tuple[Array, float]]]


class Sampling(NamedTuple):
    rows: float = np.inf  # for a Gram matrix with a share of 1
    seed: int = 0
    single: bool = False


def gram_work(
    objective: Objective, count: int, shares: float, sampling: Sampling, width: float = 1.0
) -> float:
    """The work of `count` Gram matrices whose shares of the sample add up to `shares`.

    Each is of the share `width` of the columns.
    """
    source, columns = objective.source, objective.columns * width
    rows = min(sampling.rows * shares, source.rows * count)
    row_work = source.extent.gram_work[sampling.single]
    if width < 1:
        row_work = row_work * width**2 + 2 * source.pass_work / source.rows / source.outputs
    choosing = count * source.rows * 6 * cost.VECTOR_ENTRY
    serial = count * (source.extent.parts * cost.CALL / 4 + 4 * columns**2 * cost.VECTOR_ENTRY)
    return source.elapsed(rows * row_work + choosing) + serial


def sum_over_draws(
    objective: Objective,
    coef: Array,
    masses: Masses,
    count: int,
    sampling: Sampling,
    add: Callable[[Block, int, Array, Array, Array], None],
    shape: tuple[int, int],
    elapsed: float,
) -> Array:
    """The sum of `add(block, index, rows, weights, out)` over the rows drawn for each mass."""
    source, curvature = objective.source, objective.curvature(coef)
    sampled, share_of_rows = sampling.rows < source.rows * count, sampling.rows / source.rows
    if sampled and objective.leverage_scales is None:
        objective.leverage_scales = _leverage_scales(objective)
    scales = objective.leverage_scales

    def add_part(part: Part, out: Array) -> None:
        size = min(share_of_rows, count) * part.block.rows
        if sampled and scales is not None and part.leverage is None:
            part.leverage = np.minimum(part.block.squared().forward(scales)[0], 1e100) + 0.5
        boost = NO_VECTOR if part.leverage is None else part.leverage
        for index, (mass, share) in enumerate(masses(curvature(part), part.weights)):
            seed = hash((sampling.seed, part.index, index))
            rows, weights = part.draw(mass, boost, size * share if sampled else len(mass), seed)
            add(part.block, index, rows, weights, out)

    return source.sum(add_part, shape, elapsed * source.threads)[0]


def grams(
    objective: Objective, coef: Array, masses: Masses, count: int, sampling: Sampling
) -> Array:
    """X' diag(mass) X for each of the `count` masses at `coef`: count by columns by columns."""
    columns = objective.columns

    def add(block: Block, index: int, rows: Array, weights: Array, out: Array) -> None:
        tile = block.gram_tile(sampling.single)
        block.add_gram(rows, weights, tile, out[index * columns : (index + 1) * columns])

    shape, work = (
        (count * columns, gram_width(columns)),
        gram_work(objective, count, count, sampling),
    )
    sums = sum_over_draws(objective, coef, masses, count, sampling, add, shape, work)
    mirror_upper(sums := sums.reshape(count, columns, -1))
    result: Array = sums[:, :, :columns]
    if not np.isfinite(result.diagonal(axis1=1, axis2=2)).all():
        raise NotFiniteError
    return result


def _leverage_scales(objective: Objective) -> Array:
    """What turns a row's squares into its squared standardised norm, with a mean of about 1.

    Sampling by this finds outliers and the few rows that use a rare column.
    """
    spread = objective.mean_squares()
    # A column that the penalty outweighs needs no rows of its own.
    inverse = np.divide(
        1, spread + 4 * objective.least_ridge, np.zeros_like(spread), where=spread > NO_CURVATURE
    )
    inverse /= max(np.vdot(inverse, spread), 1.0)
    objective.work += objective.pass_work
    return np.asarray(inverse)
