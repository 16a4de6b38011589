"""From scores to probabilities, with the arithmetic of the losses.

Scores are K by rows with any strides, `out` is row-major, and `tile` holds one vector of rows.
"""

from .arrays import Array
from .elementary import log1p_nonnegative
from .jit import helper, kernel
from .losses import exponentiate, sigmoid_parts, softplus
from .vector import LANES, load, load_within, store, where

PROBABILITIES, LOG_PROBABILITIES, LOG_SUM = range(3)


@helper
def _write_rows(tile: Array, out: Array) -> None:
    for row in range(len(out)):
        for k in range(out.shape[1]):
            out[row, k] = tile[k, row]


@kernel
def sigmoid_link(kind: int, scores: Array, tile: Array, out: Array) -> None:
    """Both classes' probabilities or their logarithms; with one column, the positive class's."""
    for at in range(0, len(out), LANES):
        score = load_within(scores[0], at)
        positive, negative, odds = sigmoid_parts(score)
        if kind == LOG_PROBABILITIES:
            positive = 0 - softplus(0 - score, odds)
            negative = 0 - softplus(score, odds)
        store(tile[0], 0, negative)
        store(tile[len(tile) - 1], 0, positive)
        _write_rows(tile, out[at : at + LANES])


@kernel
def softmax_link(kind: int, scores: Array, tile: Array, out: Array) -> None:
    """The softmax, its logarithm, or in one column the log-sum-exp."""
    for at in range(0, len(out), LANES):
        for k in range(len(tile)):
            store(tile[k], 0, load_within(scores[k], at))
        top, excess = exponentiate(tile, 0)
        if kind == PROBABILITIES:
            inverse = 1 / (1 + excess)
            for k in range(len(tile)):
                store(tile[k], 0, load(tile[k], 0) * inverse)
        else:
            log_total = log1p_nonnegative(excess)
            store(tile[0], 0, top + log_total)
            for k in range(len(tile) if kind == LOG_PROBABILITIES else 0):
                score = load_within(scores[k], at)
                store(tile[k], 0, where(score == top, 0, score - top) - log_total)
        _write_rows(tile, out[at : at + LANES])
