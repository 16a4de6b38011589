"""The counts behind confusion matrices and threshold curves. Empty `weights` mean 1."""

import numpy as np

from .arrays import Array
from .jit import kernel


@kernel
def count_pairs(first: Array, second: Array, weights: Array, low: int, table: Array) -> bool:
    """table[first - low, second - low] += weights. False if a value lies outside the table."""
    size = np.uint64(len(table))
    for row in range(len(first)):
        i = np.uint64(np.int64(first[row]) - low)
        j = np.uint64(np.int64(second[row]) - low)
        if i >= size or j >= size:
            return False
        table[i, j] += weights[row] if len(weights) else 1.0
    return True


@kernel
def walk_thresholds(keys: Array, weights: Array, curve: Array, sums: Array) -> int:
    """Lower the threshold through sorted keys, each a score's bits followed by a label's bit.

    Unless `curve` is empty, its rows get the false positives, true positives and key position at
    each distinct score, whose number is returned. `sums` gets the negatives, the positives,
    and the unnormalised areas under the ROC and precision-recall curves.
    """
    false = true = last_false = last_true = roc = precision = 0.0
    points = 0
    for at in range(len(keys) - 1, -1, -1):
        weight, label = weights[at] if len(weights) else 1.0, keys[at] & 1
        true += weight * label
        false += weight * (1 - label)
        if at == 0 or keys[at] >> 1 != keys[at - 1] >> 1:
            roc += (false - last_false) * (true + last_true) / 2
            precision += (true - last_true) * true / (true + false)
            last_false, last_true = false, true
            if len(curve):
                curve[0, points], curve[1, points], curve[2, points] = false, true, at
            points += 1
    sums[0], sums[1], sums[2], sums[3] = false, true, roc, precision
    return points
