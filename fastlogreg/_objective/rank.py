"""The data as it looks when no huge row dominates: tells collinear columns from outliers."""

import numpy as np

from .._data.block import gram_width
from .._data.source import Part
from .._kernels.arrays import Array
from .cholesky import Cholesky
from .grams import Sampling, gram_work
from .objective import Objective

COLLINEAR_PIVOT = 1e-8


def _norms(part: Part) -> Array:
    """1 plus the squared norm of each row."""
    norms: Array = 1 + part.block.squared().forward(np.ones((part.block.columns, 1)))[0]
    return norms


def typical_norm(objective: Objective) -> float:
    """The geometric mean of the rows' squared norms."""
    source = objective.source
    logs = source.map(lambda part: part.weights @ np.log(_norms(part)), source.pass_work)
    return float(np.exp(sum(logs)))


def outlier_dominance(objective: Objective, coef: Array) -> float:
    """For softmax, the rows' mean squared norm under their curvature, over the typical one."""
    source, curvature = objective.source, objective.curvature(coef)

    def sums(part: Part) -> Array:
        table, norms = curvature(part), _norms(part)
        mass = part.weights * np.maximum(1 - np.einsum("kn,kn->n", table, table), 0)
        return np.array([mass @ norms, mass.sum(), part.weights @ np.log(norms)])

    moment, mass, log_typical = np.sum(source.map(sums, source.pass_work), axis=0)
    return float(moment / (mass * np.exp(log_typical))) if mass else 1.0


def collinear_columns(objective: Objective) -> int:
    """How many columns depend on the others. Large rows are scaled down, so none decides."""
    source, columns, typical = objective.source, objective.columns, typical_norm(objective)

    def add(part: Part, out: Array) -> None:
        block, weights = part.block, (part.weights > 0) / np.maximum(_norms(part), typical)
        block.add_gram(np.arange(block.rows), weights, block.gram_tile(False), out)

    work = gram_work(objective, 1, 1, Sampling()) * source.threads
    gram = source.sum(add, (columns, gram_width(columns)), work)[0][None]
    return Cholesky(gram, 1).lost_rank(COLLINEAR_PIVOT)
