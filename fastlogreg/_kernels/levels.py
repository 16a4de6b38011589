"""Products with category columns, from their codes.

`codes` is rows by category columns. Each is the place of a level's coefficient, or -1 for a level
without effect. Multiplying by 0 stands in for a branch, which could not be predicted.
"""

import numpy as np

from .arrays import Array
from .gram import load_row
from .jit import kernel
from .sweep import Rows
from .vector import LANES, load, load_within, splat, store, store_within


@kernel
def gather(codes: Array, coef: Array, scratch: Array, scores: Array) -> None:
    """Set `scores`, K by rows, to the levels' effects. `scratch` holds K, padded."""
    for row in range(len(codes)):
        if len(scores) == 1:
            total = 0.0
            for column in range(codes.shape[1]):
                code = codes[row, column]
                total += coef[np.uint64(max(code, 0)), 0] * (code >= 0)
            scores[0, row] = total
            continue
        for k in range(0, len(scores), LANES):
            totals = splat(0)
            for column in range(codes.shape[1]):
                code = codes[row, column]
                totals = totals + load_within(coef[np.uint64(max(code, 0))], k) * (
                    1.0 * (code >= 0)
                )
            store(scratch, k, totals)
        for k in range(len(scores)):
            scores[k, row] = scratch[k]


@kernel
def scatter(codes: Array, residuals: Array, scratch: Array, gradient: Array) -> None:
    """Add each row's `residuals` to the gradient of its levels."""
    for row in range(len(codes)):
        if len(residuals) == 1:
            residual = residuals[0, row]
            for column in range(codes.shape[1]):
                code = codes[row, column]
                gradient[np.uint64(max(code, 0)), 0] += residual * (code >= 0)
            continue
        for k in range(len(residuals)):
            scratch[k] = residuals[k, row]
        for column in range(codes.shape[1]):
            code = codes[row, column]
            sums = gradient[np.uint64(max(code, 0))]
            for k in range(0, len(residuals), LANES):
                store_within(sums, k, load_within(sums, k) + load(scratch, k) * (1.0 * (code >= 0)))


@kernel
def add_level_grams(
    numbers: Rows,
    codes: Array,
    chosen: Array,
    weights: Array,
    scratch: Array,
    cross: Array,
    out: Array,
) -> None:
    """Add the weighted counts of pairs of levels to the upper triangle of `out`, and each level's
    weighted sums of the numbers to its row of `cross`."""
    for at in range(len(chosen)):
        own, weight = codes[chosen[at]], weights[at]
        load_row(numbers, chosen[at], weight, scratch)
        for first in range(len(own)):
            if own[first] < 0:
                continue
            sums = cross[np.uint64(own[first])]
            pairs = out[np.uint64(own[first])]
            for column in range(0, len(scratch), LANES):
                store(sums, column, load(sums, column) + load(scratch, column))
            for second in range(first, len(own)):
                pairs[np.uint64(max(own[second], 0))] += weight * (own[second] >= 0)
