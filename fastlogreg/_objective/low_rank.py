"""The diagonal, and the strongest few directions in which dense columns are correlated.

Scaled to a unit diagonal, the centred Hessian is taken as Z Z' + diag(rest). Z is Nystrom's
approximation from its products with a few random vectors, after one power iteration.
"""

import numpy as np
from scipy.linalg import solve_triangular

from .._data import cost
from .._data.source import Part
from .._kernels.arrays import Array
from .._kernels.losses import QUADRATIC
from .cholesky import Cholesky
from .curvature import class_masses
from .diagonal import Diagonal
from .grams import Sampling
from .objective import Objective, centre_classes

RANK = 32
_LEAST_COLUMNS = 16 * RANK
_LEAST_REST = 1e-4


class LowRank(Diagonal):
    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        super().__init__(objective, coef, sampling)
        source, outputs, curvature = objective.source, objective.outputs, objective.curvature(coef)
        inverse = self._inverse.reshape(-1, outputs)
        self._scales = np.sqrt(inverse)
        # The classes share one correlation: that of their summed curvature.
        scales = (1 / inverse).sum(axis=1, keepdims=True) ** -0.5
        shares = self._mass / self._mass.sum() if objective.intercept else np.zeros(outputs)
        means, uncoupled = self._means.reshape(-1, outputs) @ shares, np.ones((2, RANK))

        def times(vectors: Array) -> Array:
            direction = np.vstack([vectors * scales, -means @ (vectors * scales)])

            def add(part: Part, out: Array) -> None:
                mass = class_masses(curvature(part), np.ones(1), objective.is_softmax).sum(axis=0)
                loss = part.loss(QUADRATIC, np.tile(mass, (RANK, 1)), uncoupled)
                part.block.sweep(loss, direction, out, objective.single)

            sums = source.sum(add, direction.shape, _product_work(objective))[0]
            return np.asarray(sums[:-1] * scales)

        sketch = np.random.default_rng(sampling.seed).standard_normal((len(inverse), RANK))
        sketch = np.linalg.qr(times(sketch))[0]
        product = times(sketch)
        factors = _whitened(product, sketch.T @ product + 1e-6 * np.eye(RANK))
        self._rest = np.maximum(1 - (factors**2).sum(axis=1, keepdims=True), _LEAST_REST)
        relative = factors / self._rest
        self._basis = _whitened(relative, np.eye(RANK) + factors.T @ relative)  # Woodbury's

    @staticmethod
    def suits(objective: Objective) -> bool:
        many = objective.columns >= _LEAST_COLUMNS and not objective.source.extent.is_sparse
        return many and objective.has_optimum  # else a column without curvature takes vast steps

    @staticmethod
    def entries(objective: Objective) -> int:
        return 4 * RANK * objective.columns

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        algebra = 8 * objective.columns * RANK**2 * cost.LAPACK_MULTIPLY_ADD
        products = 2 * objective.source.elapsed(_product_work(objective))
        return Diagonal.work(objective, sampling) + products + algebra

    def solve_and_bound(self, gradient: Array) -> tuple[Array, float]:
        bound, means = super().solve_and_bound(gradient)[1], self._means.reshape(self._scales.shape)
        scaled = (gradient[:-1] - means * gradient[-1]) * self._scales
        step = np.empty_like(gradient)
        step[:-1] = (scaled / self._rest - self._basis @ (self._basis.T @ scaled)) * self._scales
        step[-1] = gradient[-1] / self._mass - np.einsum("jk,jk->k", means, step[:-1])
        return centre_classes(step) if self._softmax else step, bound


def _product_work(objective: Objective) -> float:
    return objective.source.rows * objective.columns * (cost.STAGE + 2 * RANK * cost.MULTIPLY_ADD)


def _whitened(vectors: Array, matrix: Array) -> Array:
    """`vectors` R^-1, for R' R = `matrix`."""
    upper = Cholesky(matrix[None], 1).factors[0]
    return np.asarray(solve_triangular(upper, vectors.T, trans="T", check_finite=False).T)
