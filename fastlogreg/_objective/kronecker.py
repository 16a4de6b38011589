"""Softmax curvature from one Gram matrix, however many classes there are."""

import numpy as np
from scipy.linalg import solve_triangular

from .._data import cost
from .._data.source import Part
from .._data.threads import parallel_map
from .._kernels.arrays import Array
from .cholesky import NO_CURVATURE, Cholesky
from .curvature import Curvature, add_penalty
from .grams import Sampling, gram_work, grams
from .objective import Objective, centre_classes


class Kronecker(Curvature):
    """Class covariance (x) feature covariance, plus the penalty: exact where p is constant."""

    caution, shelf_life = 30.0, 0.3

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        source, classes = objective.source, objective.outputs
        curvature = objective.curvature(coef)

        def add_pairs(part: Part, out: Array) -> None:
            scaled = curvature(part) * np.sqrt(part.weights)
            out += scaled @ scaled.T

        def masses(table: Array, weights: Array) -> list[tuple[Array, float]]:
            return [(weights * np.maximum(1 - np.einsum("kn,kn->n", table, table), 1e-16), 1.0)]

        pairs = source.sum(add_pairs, (classes, classes), source.pass_work)[0]
        np.fill_diagonal(pairs, 0)
        laplacian = np.diag(pairs.sum(axis=1)) - pairs
        matrix = grams(objective, coef, masses, 1, sampling) / (classes - 1)
        self._unused = np.flatnonzero(matrix[0].diagonal() == 0)
        add_penalty(matrix, objective.ridge)
        cholesky = Cholesky(matrix, 1)
        self._note_pivots(cholesky, 1)
        self._flat = np.nonzero(cholesky.flat[0])

        def decompose(_: int) -> None:
            # In this basis the matrix is I, and the penalty's share of it is diagonal too.
            whiten = solve_triangular(cholesky.factors[0], np.eye(objective.columns), lower=True)
            root = whiten[:, :-1] * np.sqrt(np.ravel(objective.ridge))
            share, rotation = np.linalg.eigh(root @ root.T)
            strength, self._class_basis = np.linalg.eigh(laplacian)
            strength = np.maximum(
                strength * (classes - 1) / max(strength.sum(), NO_CURVATURE), 1e-14
            )
            share = share.clip(0, 1)[:, None]
            self._basis, self._inverse = whiten.T @ rotation, 1 / (strength * (1 - share) + share)
            self._inverse[:, 0] = 0  # the mean over classes

        # On a worker if it is long, so that this thread notices Ctrl-C.
        parallel_map(decompose, [0], 1, self._decomposition_work(objective))

    @staticmethod
    def _decomposition_work(objective: Objective) -> float:
        cubes = objective.columns**3 + objective.outputs**3
        return 3 * cubes * cost.LAPACK_MULTIPLY_ADD + 8 * cost.CALL

    @staticmethod
    def entries(objective: Objective) -> int:
        return 4 * (objective.columns**2 + objective.outputs**2)

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        source, classes = objective.source, objective.outputs
        pairs = source.rows * classes * (classes / 2 * cost.LAPACK_MULTIPLY_ADD + 2)
        gram = gram_work(objective, 1, 1, sampling)
        return source.elapsed(pairs) + gram + Kronecker._decomposition_work(objective)

    def solve(self, gradient: Array) -> Array:
        rotated = self._basis.T @ gradient @ self._class_basis
        step: Array = self._basis @ (rotated * self._inverse) @ self._class_basis.T
        step[self._unused[~gradient[self._unused].any(axis=1)]] = 0  # not rounding noise
        return centre_classes(step)
