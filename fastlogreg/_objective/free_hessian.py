"""The Hessian in the free coefficients of a composite objective, as a matrix.

For softmax it is assembled by pairs of classes as in `hessian.py`, each pair on only the columns
in which one of the two is free.
"""

from itertools import combinations

import numpy as np

from .._data import cost
from .._data.block import Block
from .._kernels.arrays import Array, aligned_zeros
from .._kernels.updates import mirror_upper
from .cholesky import factor_work
from .composite import Composite
from .curvature import Curvature
from .grams import Sampling, gram_work, grams, sum_over_draws
from .hessian import pair_count, pair_masses
from .objective import NotFiniteError, Objective
from .rank import outlier_dominance

_ROUNDING_SHARE = 1e-6
_FACTORINGS = 6  # in the steps that one matrix serves
_FACTORINGS_OF_A_FIT = 50
_COPIED_ENTRIES = 1 << 19


def _free(objective: Objective) -> Array:
    assert isinstance(objective, Composite)
    return objective.free


def _factoring_work(objective: Objective, count: int) -> float:
    """Columns that rarely meet in a row are nearly orthogonal, so the diagonal does about as well.

    The matrix then saves few steps, and has to repay the factorings of a whole fit.
    """
    rarely_meet = objective.source.extent.is_sparse
    dear = (work := factor_work(count)) > 4 * objective.pass_work
    return work * (_FACTORINGS_OF_A_FIT if rarely_meet and dear else _FACTORINGS)


class FreeHessian(Curvature):
    caution = 2.0

    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        self.free = free = _free(objective)
        self.outputs, self.columns = np.nonzero(free.T)  # of each variable; class by class
        used, pairs = free.any(axis=1), pair_count(objective.outputs)
        if free[:-1].all() and pairs == 1:
            self.matrix = grams(objective, coef, pair_masses, 1, sampling)[0]
            self.matrix = np.ascontiguousarray(self.matrix[np.ix_(used, used)])
        else:
            self.matrix = _from_subsets(objective, coef, sampling)
        self._ridge = np.zeros(len(self.matrix))
        self.for_penalty(objective)

    def for_penalty(self, objective: Objective) -> Curvature | None:
        if objective.is_smooth or not np.array_equal(self.free, _free(objective)):
            return None
        ridge = np.zeros((objective.columns, 1))
        ridge[:-1] = objective.ridge
        self.matrix[np.diag_indices(len(self.matrix))] += ridge[self.columns, 0] - self._ridge
        self._ridge = ridge[self.columns, 0]
        return self

    @staticmethod
    def entries(objective: Objective) -> int:
        return int(np.count_nonzero(_free(objective))) ** 2

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        count, outputs = int(np.count_nonzero(_free(objective))), objective.outputs
        share = min(count * min(outputs, 2) / outputs / objective.columns, 1.0)
        shares = 1.2 * max(outputs - 1, 1)
        gram = gram_work(objective, pair_count(outputs), shares, sampling, share)
        return gram + _factoring_work(objective, count) + count**2 * 4 * cost.VECTOR_ENTRY

    def final_doubt(self, objective: Objective, coef: Array) -> float:
        """Where an outlier ties classes together, its rounding outweighs their joint curvature."""
        if not objective.is_softmax:
            return 1.0
        return float(np.clip(outlier_dominance(objective, coef) * _ROUNDING_SHARE, 1.0, 1e8))

    def overlooks(self, gradient: Array) -> bool:
        return False  # its user gives every direction some curvature

    def solve(self, gradient: Array) -> Array:
        raise NotImplementedError("a step must respect the kinks")

    def learn(self, step: Array, change: Array) -> None:
        """The BFGS update for a `step` and the `change` of the smooth gradient along it."""
        step, change = step[self.columns, self.outputs], change[self.columns, self.outputs]
        expected = self.matrix @ step
        actual, predicted = float(step @ change), float(step @ expected)
        if 0 < 0.1 * predicted < actual < 10 * predicted:
            pair = np.stack([change, expected])
            self.matrix += pair.T @ (pair / [[actual], [-predicted]])


def _from_subsets(objective: Objective, coef: Array, sampling: Sampling) -> Array:
    free = _free(objective)
    ends = np.cumsum([0, *free.sum(axis=0).tolist()])
    pairs: list[tuple[int, ...]] = list(combinations(range(objective.outputs), 2)) or [(0,)]
    used = free.copy()
    used[-1] = True  # a block always has the intercept's column

    def add(block: Block, index: int, rows: Array, weights: Array, out: Array) -> None:
        pair = pairs[index]
        columns = np.flatnonzero(used[:, pair].any(axis=1))
        if len(columns) == 1:
            columns = np.array([0, *columns])
        gram = None
        height = max(_COPIED_ENTRIES // int(len(columns) * block.density + 1), 256)
        for start in range(0, len(rows), height):
            subset = block.subset(rows[start : start + height], columns[:-1])
            gram = aligned_zeros(len(columns), subset.gram_width) if gram is None else gram
            every, own = np.arange(subset.rows), weights[start : start + height]
            subset.add_gram(every, own, subset.gram_tile(single=False), gram)
        if gram is None:
            return
        mirror_upper(gram[None])
        places = {k: np.flatnonzero(free[columns, k]) for k in pair}
        for first in pair:
            strip = gram[places[first]]
            for second in pair:
                target = out[ends[first] : ends[first + 1], ends[second] : ends[second + 1]]
                (np.add if first == second else np.subtract)(
                    target, strip.take(places[second], 1), out=target
                )

    shape = (int(ends[-1]),) * 2
    work = FreeHessian.work(objective, sampling)
    matrix = sum_over_draws(objective, coef, pair_masses, len(pairs), sampling, add, shape, work)
    if not np.isfinite(matrix.diagonal()).all():
        raise NotFiniteError
    return matrix
