"""Softmax curvature from one Gram matrix, however many classes there are."""

import numpy as np
from scipy.linalg.lapack import dpotrs

from .._data import cost
from .._data.source import Part
from .._data.threads import parallel_map
from .._kernels.arrays import Array
from .cholesky import NO_CURVATURE, Cholesky, factor_work
from .curvature import Curvature, add_penalty
from .grams import Mass, Sampling, gram_work, upper_grams
from .objective import Objective, centre_classes

_MOST_GROUPS, _GROUP_RATIO = 4, 3.0


def _groups(strengths: Array) -> list[Array]:
    """The places of rising `strengths`, in a few runs of like size."""
    logs = np.log(strengths / strengths[0])
    width = max(np.log(_GROUP_RATIO), 1.001 * logs[-1] / _MOST_GROUPS)
    return np.split(np.arange(len(logs)), np.flatnonzero(np.diff(logs // width)) + 1)


def _row_masses(table: Array, weights: Array) -> Mass:
    return lambda _: (weights * np.maximum(1 - np.einsum("kn,kn->n", table, table), 1e-16), 1.0)


class Kronecker(Curvature):
    """Class covariance (x) feature covariance G, plus the penalty.

    Along each eigenvector of the first, that is strength * G + penalty. Like strengths share one
    Cholesky factor, which misjudges only the penalty and costs far less than G's eigenvectors.
    """

    caution, shelf_life = 30.0, 0.3

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        source, (columns, classes) = objective.source, objective.shape
        curvature = objective.curvature(coef)

        def add_pairs(part: Part, out: Array) -> None:
            scaled = curvature(part) * np.sqrt(part.weights)
            out += scaled @ scaled.T

        pairs = source.sum(add_pairs, (classes, classes), source.pass_work)[0]
        np.fill_diagonal(pairs, 0)
        gram = upper_grams(objective, coef, _row_masses, 1, sampling)[:, :, :columns]
        # On a worker if it is long, so that this thread notices Ctrl-C.
        laplacian = np.diag(pairs.sum(axis=1)) - pairs
        work = _eigenvector_work(classes)
        ((strengths, basis),) = parallel_map(np.linalg.eigh, [laplacian], 1, work)
        strengths, basis = strengths[1:], basis[:, 1:]  # the first is the mean over classes
        strengths = np.maximum(strengths / max(strengths.sum(), NO_CURVATURE), 1e-14)
        groups = _groups(strengths)
        typical = np.array([np.sqrt(strengths[own[0]] * strengths[own[-1]]) for own in groups])
        self._bases = [
            basis[:, own] * np.sqrt(strength / strengths[own])
            for own, strength in zip(groups, typical, strict=True)
        ]
        add_penalty(matrices := gram * typical[:, None, None], objective.ridge)
        self._cholesky = Cholesky(matrices, source.threads)
        self._note_pivots(self._cholesky, len(groups))
        self._flat = np.nonzero(self._cholesky.flat.any(axis=0))

    @staticmethod
    def entries(objective: Objective) -> int:
        return _MOST_GROUPS * (objective.columns**2 + objective.outputs**2)

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        source, classes = objective.source, objective.outputs
        pairs = source.rows * classes * (classes / 2 * cost.LAPACK_MULTIPLY_ADD + 2)
        gram = gram_work(objective, 1, 1, sampling)
        factoring = 2 * factor_work(objective.columns) + _eigenvector_work(classes)
        return source.elapsed(pairs) + gram + factoring

    def solve(self, gradient: Array) -> Array:
        step = np.zeros_like(gradient)
        for factor, basis in zip(self._cholesky.factors, self._bases, strict=True):
            step += dpotrs(factor.T, gradient @ basis, lower=True)[0] @ basis.T
        return centre_classes(step)


def _eigenvector_work(size: int) -> float:
    return 3 * size**3 * cost.LAPACK_MULTIPLY_ADD + 8 * cost.CALL
