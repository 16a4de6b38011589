"""One class's rows in the order of their probability: its curves and their areas."""

from typing import NamedTuple

import numpy as np

from .._kernels.arrays import NO_MATRIX, Array
from .._kernels.counting import walk_thresholds


class Areas(NamedTuple):
    roc: float
    average_precision: float


class Counts(NamedTuple):
    """The weight of the rows at or above each distinct probability, the highest first."""

    thresholds: Array
    false: Array
    true: Array


class Ranking:
    def __init__(self, positive: Array, probabilities: Array, weights: Array) -> None:
        # Probabilities sort like their bits, and leave room for the label's: one plain sort.
        keys = probabilities.astype(np.float64, copy=False).view(np.int64) << 1
        keys |= positive
        if len(weights):
            keys, weights = keys[weights > 0], weights[weights > 0]
            order = keys.argsort()
            keys, weights = keys[order], weights[order]
        else:
            keys.sort()
        self._keys, self._weights = keys, weights

    def _walk(self, curve: Array) -> tuple[int, Areas]:
        sums = np.empty(4)
        points = walk_thresholds(self._keys, self._weights, curve, sums)
        false, true, roc, precision = sums.tolist()
        return points, Areas(
            roc / (false * true) if false and true else np.nan, precision / true if true else np.nan
        )

    def areas(self) -> Areas:
        return self._walk(NO_MATRIX)[1]

    def counts(self) -> Counts:
        curve = np.empty((3, len(self._keys)))
        points = self._walk(curve)[0]
        false, true, places = curve[:, :points]
        return Counts((self._keys[places.astype(np.intp)] >> 1).view(np.float64), false, true)
