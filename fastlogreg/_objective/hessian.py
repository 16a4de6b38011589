"""The Hessian itself, whole or class by class, on all rows or on a sample.

For softmax the Hessian of the loss is the sum over pairs of classes k < l of
(e_k - e_l)(e_k - e_l)' (x) X' diag(w p_k p_l) X. Every term is positive semidefinite, so no sample
makes the sum indefinite, and each pair gets the rows that matter to it, however rare its classes.
"""

from itertools import combinations

import numpy as np

from .._kernels.arrays import Array
from .cholesky import NO_CURVATURE, Cholesky, factor_work
from .curvature import Curvature, add_penalty, class_masses
from .grams import Mass, Masses, Sampling, gram_work, grams, upper_grams
from .objective import Objective, centre_classes

_KEPT_ENTRIES = 1 << 20
_DAMPED_DOUBT = 100.0


class ClassBlocks(Curvature):
    """Each class's own block of the Hessian."""

    caution = 10.0

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        def masses(table: Array, weights: Array) -> Mass:
            return lambda k: (class_masses(table[k], weights, objective.is_softmax), 1.0)

        matrices = upper_grams(objective, coef, masses, objective.outputs, sampling)
        add_penalty(matrices, objective.ridge)
        self._cholesky = Cholesky(matrices, objective.source.threads)
        self._note_pivots(self._cholesky, objective.outputs)
        self._flat = np.nonzero(self._cholesky.flat.T)

    @staticmethod
    def entries(objective: Objective) -> int:
        return objective.outputs * objective.columns**2

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        classes = objective.outputs
        factoring = factor_work(objective.columns) * -(-classes // objective.source.threads)
        return gram_work(objective, classes, classes, sampling) + factoring

    def solve(self, gradient: Array) -> Array:
        return centre_classes(np.ascontiguousarray(self._cholesky.solve(gradient.T).T))


def pair_masses(table: Array, weights: Array) -> Mass:
    """w p_k p_l for each pair. A class's pairs share one sample, by their part in its curvature."""
    weighted = table * weights
    if len(table) == 1:
        return lambda _: (weighted[0], 1.0)
    totals = weighted @ table.T
    np.fill_diagonal(totals, 0)
    parts = totals / np.maximum(totals.sum(axis=1), NO_CURVATURE)
    shares = (np.maximum(parts, parts.T) + 1 / len(table)).tolist()
    pairs = list(combinations(range(len(table)), 2))

    def mass(index: int) -> tuple[Array, float]:
        first, second = pairs[index]
        return weighted[first] * table[second], shares[first][second]

    return mass


def pair_count(outputs: int) -> int:
    return max(outputs * (outputs - 1) // 2, 1)


def loss_hessian(
    objective: Objective,
    coef: Array,
    sampling: Sampling,
    order: Array,
    masses: Masses = pair_masses,
) -> Array:
    """The loss's Hessian for the outputs in `order`: outputs by columns by outputs by columns."""
    columns, outputs = objective.shape
    pairs = grams(objective, coef, masses, pair_count(outputs), sampling)
    if outputs == 1:
        return pairs[:, :, None, :]
    place = {output: index for index, output in enumerate(order.tolist())}
    hessian = np.zeros((len(order), columns, len(order), columns))
    for gram, pair in zip(pairs, combinations(range(outputs), 2), strict=True):
        kept = [place[output] for output in pair if output in place]
        for index in kept:
            hessian[index, :, index] += gram
        if len(kept) == 2:
            hessian[kept[0], :, kept[1]] = hessian[kept[1], :, kept[0]] = -gram
    return hessian


class Full(Curvature):
    """The whole Hessian. For softmax, in the differences from the heaviest class."""

    caution = 2.0

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        outputs = objective.outputs
        self._free = np.arange(outputs)
        if outputs > 1:
            self._free = self._free[self._free != objective.class_shares.argmax()]
        hessian = loss_hessian(objective, coef, sampling, self._free)
        self._loss_hessian = hessian.copy() if hessian.size <= _KEPT_ENTRIES else None
        self._factor(hessian, objective)

    def for_penalty(self, objective: Objective) -> Curvature | None:
        if self._loss_hessian is None or not objective.is_smooth:
            return None
        self._factor(self._loss_hessian.copy(), objective)
        return self

    def _factor(self, hessian: Array, objective: Objective) -> None:
        columns, outputs = objective.shape
        count = len(self._free)
        coupling = np.eye(count) - (1 / outputs if outputs > 1 else 0)
        np.einsum("kjlj->klj", hessian)[:, :, :-1] += coupling[:, :, None] * np.ravel(
            objective.ridge
        )
        self._cholesky = Cholesky(hessian.reshape(1, count * columns, count * columns), 1)
        self._note_pivots(self._cholesky, count)
        flat_outputs, flat_columns = np.nonzero(self._cholesky.flat.reshape(count, columns))
        self._flat = (flat_columns, self._free[flat_outputs])

    @staticmethod
    def entries(objective: Objective) -> int:
        return (max(objective.outputs - 1, 1) * objective.columns) ** 2

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        outputs = objective.outputs
        free = max(outputs - 1, 1)
        gram = gram_work(objective, pair_count(outputs), 1.2 * free, sampling)
        return gram + factor_work(free * objective.columns)

    def final_doubt(self, objective: Objective, coef: Array) -> float:
        """Along nearly collinear columns damping shortens each step, and so the decrement."""
        return _DAMPED_DOUBT if self.is_damped(objective) else 1.0

    def solve(self, gradient: Array) -> Array:
        step = np.zeros_like(gradient)
        flattened = gradient.T[self._free].reshape(1, -1)
        step.T[self._free] = self._cholesky.solve(flattened).reshape(-1, len(step))
        return centre_classes(step)
