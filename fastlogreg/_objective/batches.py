"""Epochs of mini-batch steps on an objective, and step sizes that are safe for its data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from .._data import cost
from .._data.source import Part
from .._data.threads import parallel_map
from .._kernels.arrays import NO_MATRIX, Array
from .._kernels.batches import Update, shrink
from .._kernels.losses import CROSS_ENTROPY
from .cholesky import NO_CURVATURE
from .objective import Objective

_CHUNK_WORK = 4e5  # of the rows that are shuffled into one copy
_LEAST_CHUNKS = 8  # in an epoch, where the penalty is applied once for each
_POWER_ITERATIONS, _POWER_ROWS = 5, 1024


def _greatest_curvature(objective: Objective) -> float:
    """Of the loss of one row, in its scores."""
    return 0.25 if objective.outputs == 1 else 0.5


def column_scales(objective: Objective, moments: Array) -> Array:
    """1 over the most curvature that each column can have, given its mean square."""
    curvature = _greatest_curvature(objective) * moments
    curvature[:-1] += objective.ridge
    return np.asarray(1 / np.where(curvature > NO_CURVATURE, curvature, np.inf))


def safe_rate(objective: Objective, scales: Array, size: int, rng: np.random.Generator) -> float:
    """1 over the curvature that a batch can be expected to have at most, under `scales`.

    That is the top eigenvalue for all rows, plus the share that the heaviest row has in a batch.
    """
    source = objective.source

    def heaviest(part: Part) -> float:
        return float((part.block.squared().forward(scales)[0] * part.weights).max())

    outlier = max(source.map(heaviest, source.pass_work)) * source.rows / size
    assert source.whole is not None
    sample = source.whole.take(rng.choice(source.rows, min(source.rows, _POWER_ROWS), False))
    weights, top = sample.weights * (source.rows / sample.block.rows), 0.0
    dual = rng.random((1, sample.block.rows))  # iterating on the rows' side, which may be shorter
    for _ in range(_POWER_ITERATIONS):
        product = np.zeros_like(scales)
        sample.block.add_transposed(dual * weights, product)
        product *= scales
        following = sample.block.forward(product)
        top = float(np.linalg.norm(following) / np.linalg.norm(dual))
        dual = following / top if top else dual
    return 1 / max(_greatest_curvature(objective) * (top + outlier), 1.0)


class MiniBatches:
    """Steps on shuffled batches of `size` rows, each column's step times its entry in `scales`."""

    def __init__(self, objective: Objective, size: int, scales: Array, momentum: float) -> None:
        self._source, self._size, self._momentum = objective.source, size, momentum
        assert self._source.whole is not None
        self._whole, rows = self._source.whole, self._source.rows
        self._scales = np.repeat(scales, objective.outputs, axis=1)
        self._decays = np.zeros_like(self._scales)
        self._decays[:-1] = self._scales[:-1] * objective.ridge
        batch_work = self._source.pass_work * size / rows
        self._batches = max(int(_CHUNK_WORK / batch_work), 1)
        # Where a batch touches few columns, updating all would take most of the time. The pass
        # then adds straight to the coefficients, in units that make every scale 1.
        self._units: Array | None = None
        few = 2 * batch_work < self._scales.size * cost.VECTOR_ENTRY
        updates = rows / size * self._scales.size * cost.VECTOR_ENTRY
        if few and not momentum and size < rows and updates > 2 * _LEAST_CHUNKS * cost.CALL:
            units = np.sqrt(np.where(scales > 0, scales, 1))
            if block := self._whole.block.scaled(units[:, 0]):
                self._whole, self._units = replace(self._whole, block=block), units
                self._batches = max(min(4 * self._batches, rows // size // _LEAST_CHUNKS), 1)

    def epoch(
        self, coef: Array, velocity: Array, rate: Callable[[float], float], rng: np.random.Generator
    ) -> Array:
        """The new coefficients. Updates `velocity`, and asks `rate` by the share that is done."""
        source, length = self._source, self._batches * self._size
        order = rng.permutation(source.rows)
        coef = coef.copy() if self._units is None else coef / self._units
        part = self._whole.take(order[:length], row_major=True)
        for first in range(0, source.rows, length):
            tasks = [partial(self._run, part, coef, velocity, rate(first / source.rows))]
            if len(rows := order[first + length : first + 2 * length]):
                tasks.append(partial(self._whole.take, rows, row_major=True))
            work = 2 * source.pass_work * length / source.rows
            part = parallel_map(call, tasks, source.threads, work)[-1]
        return coef if self._units is None else coef * self._units

    def _run(self, part: Part, coef: Array, velocity: Array, rate: float) -> Part:
        part.weights *= self._source.rows / self._size  # a batch now stands for all rows
        update = Update(rate, self._momentum, self._scales, self._decays, velocity)
        if self._units is not None:
            part.weights *= -rate
            shrink(coef.reshape(-1), self._decays.reshape(-1), rate * part.block.rows / self._size)
            update = update._replace(scales=NO_MATRIX)
        part.block.run_batches(part.loss(CROSS_ENTROPY, NO_MATRIX), coef, self._size, update)
        return part
