"""The data as it looks when no huge row dominates: tells collinear columns from outliers."""

from collections.abc import Callable

import numpy as np

from .._data.block import gram_width
from .._data.source import Part
from .._kernels.arrays import Array
from .cholesky import WEAK_PIVOT, Cholesky
from .grams import Sampling, gram_work, row_norms
from .objective import Objective


def typical_norm(objective: Objective) -> float:
    """The geometric mean of the rows' squared norms."""
    source = objective.source
    logs = source.map(lambda part: part.weights @ np.log(row_norms(part)), source.pass_work)
    return float(np.exp(sum(logs)))


def outlier_dominance(objective: Objective, coef: Array) -> float:
    """For softmax, the rows' mean squared norm under their curvature, over the typical one."""
    source, curvature = objective.source, objective.curvature(coef)

    def sums(part: Part) -> Array:
        table, norms = curvature(part), row_norms(part)
        mass = part.weights * np.maximum(1 - np.einsum("kn,kn->n", table, table), 0)
        return np.array([mass @ norms, mass.sum(), part.weights @ np.log(norms)])

    moment, mass, log_typical = np.sum(source.map(sums, source.pass_work), axis=0)
    return float(moment / (mass * np.exp(log_typical))) if mass else 1.0


def upper_gram(objective: Objective, weights: Callable[[Part], Array], features: Array) -> Array:
    """Of some rising `features` and the last column: a stack of one upper triangle, padded."""
    source, columns = objective.source, len(features) + 1

    def add(part: Part, out: Array) -> None:
        block, rows = part.block, np.arange(part.block.rows)
        block = block if columns == block.columns else block.subset(rows, features)
        block.add_gram(rows, weights(part), block.gram_tile(False), out)

    work = gram_work(objective, 1, 1, Sampling(), columns / objective.columns) * source.threads
    return source.sum(add, (columns, gram_width(columns)), work)[0][None]


def collinear_columns(objective: Objective) -> Array:
    """Which columns depend on earlier ones. Large rows are scaled down, so none decides."""
    typical, features = typical_norm(objective), np.arange(objective.columns - 1)
    gram = upper_gram(
        objective, lambda part: (part.weights > 0) / np.maximum(row_norms(part), typical), features
    )
    gram[0, objective.held, objective.held] *= 2  # as the Hessian has no weak direction for them
    return np.asarray(Cholesky(gram, 1).below(WEAK_PIVOT)[0])
