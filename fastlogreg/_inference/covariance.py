"""The middle of the sandwich: the covariance of the rows' or the groups' gradients."""

from itertools import combinations_with_replacement

import numpy as np

from .._data.block import gram_width
from .._data.source import Part
from .._kernels.arrays import NO_MATRIX, Array, padded
from .._kernels.losses import CROSS_ENTROPY
from .._kernels.updates import mirror_upper
from .._objective.grams import Sampling, gram_work
from .._objective.objective import Objective

MAX_GROUP_ENTRIES = 1 << 29


def _residuals(part: Part, coef: Array) -> Array:
    """Outputs by rows, times the weights."""
    residuals = np.empty((coef.shape[1], part.block.rows))
    loss = part.loss(CROSS_ENTROPY, NO_MATRIX)._replace(residuals=residuals)
    part.block.sweep(loss, coef, NO_MATRIX)
    return residuals


def row_scatter(objective: Objective, coef: Array, outputs: Array) -> Array:
    """sum_i g_i g_i' for the rows' gradients g_i, in the variables of `identification.py`."""
    columns, count = objective.columns, len(outputs)
    pairs = list(combinations_with_replacement(range(count), 2))

    def add(part: Part, out: Array) -> None:
        residuals, block = _residuals(part, coef)[outputs], part.block
        by_sign = out.reshape(len(pairs), 2, columns, -1)  # a Gram matrix takes no negative weight
        for sums, (first, second) in zip(by_sign, pairs, strict=True):
            products = residuals[first] * residuals[second]
            for own, weights in zip(sums, (products, -products), strict=True):
                rows = np.flatnonzero(weights > 0)
                block.add_gram(rows, weights[rows], block.gram_tile(single=False), own)

    shape, source = (2 * len(pairs) * columns, gram_width(columns)), objective.source
    work = gram_work(objective, len(pairs), len(pairs), Sampling()) * source.threads
    sums = source.sum(add, shape, work)[0].reshape(2 * len(pairs), columns, -1)
    mirror_upper(sums)
    scatter = np.empty((count, columns, count, columns))
    for gram, (first, second) in zip(sums[::2] - sums[1::2], pairs, strict=True):
        scatter[first, :, second] = scatter[second, :, first] = gram[:, :columns]
    return np.roll(scatter, 1, axis=(1, 3)).reshape(count * columns, -1)


def group_scatter(
    objective: Objective, coef: Array, outputs: Array, groups: int
) -> tuple[Array, int]:
    """The same for the sums over each of so many `groups`, and how many of those have weight."""
    columns, width = objective.columns, padded(objective.columns + 1, 8)
    if groups * len(outputs) * width > MAX_GROUP_ENTRIES:
        raise ValueError(
            f"{groups:,} groups of {len(outputs) * columns:,} coefficients exceed the limit of "
            f'{MAX_GROUP_ENTRIES:,} sums. If each row is a group, use cov="robust" without groups.'
        )

    def add(part: Part, out: Array) -> None:
        by_output = out.reshape(len(outputs), groups, width)
        for sums, residuals in zip(by_output, _residuals(part, coef)[outputs], strict=True):
            part.block.add_group_sums(part.groups, residuals, sums)
        np.add.at(out[:, -1], part.groups, part.weights)

    source = objective.source
    sums = source.sum(add, (len(outputs) * groups, width), source.pass_work * 3)[0]
    by_output = sums.reshape(len(outputs), groups, width)[:, :, :columns]
    scatter = np.array([[first.T @ second for second in by_output] for first in by_output])
    scatter = np.roll(scatter.transpose(0, 2, 1, 3), 1, axis=(1, 3))
    return scatter.reshape(len(outputs) * columns, -1), int(np.count_nonzero(sums[:groups, -1]))
