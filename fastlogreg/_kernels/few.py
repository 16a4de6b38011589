"""Scores for a few rows, where staging the coefficients would take longer than the product."""

import math

from .arrays import Array
from .jit import summing_kernel


@summing_kernel
def score_few(X: Array, coef: Array, intercept: Array, scores: Array) -> bool:
    """Returns whether all `scores`, which are outputs by rows, are finite."""
    finite = True
    for k in range(len(coef)):
        for row in range(len(X)):
            total = 0.0
            for column in range(X.shape[1]):
                total += X[row, column] * coef[k, column]
            scores[k, row] = total + intercept[k]
            # Not `isfinite`, which subtracts a number from itself: reordering makes that 0.
            finite &= abs(scores[k, row]) < math.inf
    return finite
