"""Weighted Gram matrices over a source, exact or from the rows that matter most."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._data import cost
from .._data.block import Block, gram_width
from .._data.source import Part
from .._data.threads import parallel_map
from .._kernels.arrays import NO_VECTOR, Array, aligned_zeros
from .._kernels.updates import mirror_upper
from .cholesky import NO_CURVATURE
from .objective import NotFiniteError, Objective

Mass = Callable[[int], tuple[Array, float]]  # a Gram matrix's row weights and share of the sample
Masses = Callable[[Array, Array], Mass]  # from the rows' curvature and weights
Draw = Callable[[int], tuple[Array, Array]]  # a Gram matrix's rows and their weights


class Sampling(NamedTuple):
    rows: float = np.inf  # for a Gram matrix with a share of 1
    seed: int = 0
    single: bool = False
    cap: float = np.inf  # rows of a larger squared norm are scaled down to it


def row_norms(part: Part) -> Array:
    """1 plus the squared norm of each row."""
    norms: Array = 1 + part.block.squared().forward(np.ones((part.block.columns, 1)))[0]
    return norms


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


def _drawing(
    objective: Objective, masses: Masses, count: int, sampling: Sampling
) -> Callable[[Part, Array], Draw]:
    """From a part and its curvature to the rows that each of the `count` masses draws in it."""
    source = objective.source
    sampled, share_of_rows = sampling.rows < source.rows * count, sampling.rows / source.rows
    if sampled and objective.leverage_scales is None:
        objective.leverage_scales = _leverage_scales(objective)
    scales = objective.leverage_scales

    def leverage(part: Part) -> Array:
        assert scales is not None
        return np.asarray(np.minimum(part.block.squared().forward(scales)[0], 1e100) + 0.5)

    def in_part(part: Part, curvature: Array) -> Draw:
        if sampled and part.leverage is None:
            own = (
                source.map(leverage, source.pass_work) if part is source.whole else [leverage(part)]
            )
            part.leverage = np.concatenate(own)
        size = min(share_of_rows, count) * part.block.rows
        weights = part.weights
        if sampling.cap < np.inf:
            weights = weights * np.minimum(sampling.cap / row_norms(part), 1)
        mass_of = masses(curvature, weights)
        boost = NO_VECTOR if part.leverage is None else part.leverage

        def draw(index: int) -> tuple[Array, Array]:
            mass, share = mass_of(index)
            seed = hash((sampling.seed, part.index, index))
            return part.draw(mass, boost, size * share if sampled else len(mass), seed)

        return draw

    return in_part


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
    curvature = objective.curvature(coef)
    drawing = _drawing(objective, masses, count, sampling)

    def add_part(part: Part, out: Array) -> None:
        draw = drawing(part, curvature(part))
        for index in range(count):
            add(part.block, index, *draw(index), out)

    return objective.source.sum(add_part, shape, elapsed * objective.source.threads)[0]


def _threads_share_matrices(objective: Objective, count: int) -> bool:
    """And not rows. Then none needs a copy of all matrices, but the curvature is joined."""
    source, outputs = objective.source, objective.outputs
    if source.whole is None or count < 2 * source.threads or outputs > objective.remembered_outputs:
        return False
    saved = (source.extent.parts - 1) * count * (cost.CALL + objective.columns**2 * cost.READ)
    return saved > source.rows * outputs * 4 * cost.VECTOR_ENTRY


def upper_grams(
    objective: Objective, coef: Array, masses: Masses, count: int, sampling: Sampling
) -> Array:
    """The upper triangle of X' diag(mass) X for each of the `count` masses at `coef`, padded."""
    source, columns = objective.source, objective.columns
    shape = (count * columns, gram_width(columns))
    elapsed = gram_work(objective, count, count, sampling)

    def add(block: Block, index: int, rows: Array, weights: Array, out: Array) -> None:
        tile = block.gram_tile(sampling.single)
        block.add_gram(rows, weights, tile, out[index * columns : (index + 1) * columns])

    if (whole := source.whole) and _threads_share_matrices(objective, count):
        curvature = np.concatenate(source.map(objective.curvature(coef), 0), axis=1)
        draw = _drawing(objective, masses, count, sampling)(whole, curvature)
        sums, work = aligned_zeros(*shape), elapsed * source.threads
        parallel_map(
            lambda at: add(whole.block, at, *draw(at), sums), range(count), source.threads, work
        )
    else:
        sums = sum_over_draws(objective, coef, masses, count, sampling, add, shape, elapsed)
    sums = sums.reshape(count, columns, -1)
    if not np.isfinite(sums.diagonal(axis1=1, axis2=2)).all():
        raise NotFiniteError
    return sums


def grams(
    objective: Objective, coef: Array, masses: Masses, count: int, sampling: Sampling
) -> Array:
    """The same as whole matrices: count by columns by columns."""
    mirror_upper(sums := upper_grams(objective, coef, masses, count, sampling))
    return sums[:, :, : objective.columns]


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
