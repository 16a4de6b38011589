"""The diagonal, and a whole block for the columns with the most curvature.

In sparse data the correlations that slow a solve are among the few columns that most rows use:
numbers, and the levels of small or nested categories.
"""

import numpy as np

from .._data import cost
from .._data.block import gram_width
from .._data.source import Part
from .._kernels.arrays import Array
from .cholesky import NO_CURVATURE, Cholesky, factor_work
from .curvature import MAX_ENTRIES, add_penalty, class_masses
from .diagonal import Diagonal
from .grams import Sampling
from .objective import Objective, centre_classes

_FACTORING_PASSES, _SOLVING_PASSES = 3.0, 0.2  # the most that each may cost
_LEAST_COLUMNS = 32
_SHARE_OF_PAIRS = 0.3  # of entries in a row, that these few columns hold
_DAMPING = 1e-7  # it only preconditions, and should not magnify rounding errors


def _size(objective: Objective) -> int:
    work = objective.source.elapsed(objective.source.pass_work) / objective.outputs
    factored = (_FACTORING_PASSES * work * 6 / cost.LAPACK_MULTIPLY_ADD) ** (1 / 3)
    solved = (_SOLVING_PASSES * work / cost.READ) ** 0.5
    stored = (MAX_ENTRIES / 4 / objective.outputs) ** 0.5
    return int(min(factored, solved, stored, objective.columns / 2))


class HeavyBlock(Diagonal):
    def __init__(self, objective: Objective, coef: Array, sampling: Sampling) -> None:
        super().__init__(objective, coef, sampling)
        size, outputs, source = _size(objective), objective.outputs, objective.source
        inverse, curvature = self._inverse.reshape(-1, outputs), objective.curvature(coef)
        ridge = np.broadcast_to(np.ravel(objective.ridge), len(inverse))
        penalty_shares = (ridge + NO_CURVATURE**0.5) * inverse.min(axis=1)
        self._heavy = heavy = np.sort(np.argpartition(penalty_shares, size)[:size])

        def add(part: Part, out: Array) -> None:
            rows = np.arange(part.block.rows)
            block = part.block.subset(rows, heavy)
            masses = class_masses(curvature(part), part.weights, objective.is_softmax)
            tile = block.gram_tile(single=False)
            for mass, own in zip(masses, np.split(out, outputs), strict=True):
                block.add_gram(rows, mass, tile, own)

        shape = (outputs * (size + 1), gram_width(size + 1))
        grams = source.sum(add, shape, self.work(objective, sampling) * source.threads)[0]
        grams = grams.reshape(outputs, size + 1, -1)
        np.einsum("kjj->kj", grams[:, :, : size + 1])[:] *= 1 + _DAMPING
        add_penalty(grams, ridge[heavy])
        self._cholesky = Cholesky(grams, source.threads)
        self._heavy_means = self._means.reshape(-1, outputs)[heavy]
        inverse[heavy] = 0

    @staticmethod
    def suits(objective: Objective) -> bool:
        return objective.source.extent.is_sparse and _size(objective) >= _LEAST_COLUMNS

    @staticmethod
    def entries(objective: Objective) -> int:
        return objective.outputs * _size(objective) ** 2

    @staticmethod
    def work(objective: Objective, sampling: Sampling) -> float:
        source, outputs = objective.source, objective.outputs
        pairs = source.rows * outputs * source.extent.gram_work[0] * _SHARE_OF_PAIRS
        grams = source.elapsed(pairs + source.pass_work)
        return Diagonal.work(objective, sampling) + grams + outputs * factor_work(_size(objective))

    def solve_and_bound(self, gradient: Array) -> tuple[Array, float]:
        step, bound = super().solve_and_bound(gradient)
        places = np.append(self._heavy, -1)
        own = self._cholesky.solve(gradient[places].T.astype(np.float64)).T
        own[-1] = -(self._heavy_means * own[:-1]).sum(axis=0)  # the rest is in `step` already
        step[places] += centre_classes(own) if self._softmax else own
        return step, bound
