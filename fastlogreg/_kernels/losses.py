"""Losses on a tile of scores, held class-major (K by rows). None of them sees X.

Each replaces the scores by the residuals: the derivative of its value with respect to them.
One row of scores means a binary model. The *curvature* of a row of X is p (1 - p) for a binary
model and otherwise its probabilities p, since the Hessian in its scores is diag(p) - p p'.
"""

from typing import NamedTuple

from .arrays import NO_MATRIX, Array
from .elementary import exp_nonpositive, log1p_nonnegative
from .jit import helper
from .vector import (
    LANES,
    Vector,
    lane_sum,
    load,
    load_within,
    prefetch,
    splat,
    store,
    store_within,
    where,
)

CROSS_ENTROPY = 0  # also writes the curvature to `table`, unless that is empty
QUADRATIC = 1  # half of z' H z for the curvature in `table`: its gradient is a Hessian product
LINEAR = 2  # the inner product with `table`: its gradient is the transposed product
RECORD = 3  # only writes the scores to `table`

_AHEAD = 48  # rows to prefetch in a table: the processor cannot follow a stream for each class


class Loss(NamedTuple):
    """What to do with the scores of a block. One type for all kinds, so the pass compiles once."""

    kind: int
    labels: Array
    weights: Array
    table: Array  # K by rows
    targets: Array = NO_MATRIX  # K by rows: probabilities that stand in for `labels`
    # 2 by K, if each row of scores is a binary model of its own. Its scores are divided by its
    # entry in the first row, its loss is multiplied by the square and added to the second row.
    models: Array = NO_MATRIX
    offset: Array = NO_MATRIX  # K by rows: added to the scores first
    residuals: Array = NO_MATRIX  # K by rows: gets a copy of them, and may be `offset` itself


@helper
def sigmoid_parts(score: Vector) -> tuple[Vector, Vector, Vector]:
    """sigmoid(score), sigmoid(-score) and e^-|score|, each to full relative accuracy."""
    odds = exp_nonpositive(where(score < 0, score, 0 - score))
    larger = 1 / (1 + odds)
    smaller = odds * larger
    return where(score < 0, smaller, larger), where(score < 0, larger, smaller), odds


@helper
def softplus(score: Vector, odds: Vector) -> Vector:
    """ln(1 + e^score), given e^-|score|."""
    return where(score < 0, 0, score) + log1p_nonnegative(odds)


@helper
def exponentiate(scores: Array, row: int) -> tuple[Vector, Vector]:
    """Replace the scores z of a vector of rows by e^(z - max z); returns max z and their sum - 1.

    The 1 is never added, so that small losses and residuals stay relatively accurate.
    """
    top = load(scores[0], row)
    for k in range(1, len(scores)):
        score = load(scores[k], row)
        top = where(score > top, score, top)
    below_top, ties = splat(0), splat(-1)
    for k in range(len(scores)):
        score = load(scores[k], row)
        power = exp_nonpositive(score - top)
        store(scores[k], row, where(score == top, 1, power))
        below_top = below_top + where(score == top, 0, power)
        ties = ties + where(score == top, 1, 0)
    return top, below_top + ties


@helper
def _target(loss: Loss, label: Vector, k: int, positive: int, at: int) -> Vector:
    if len(loss.targets):
        prefetch(loss.targets[k], at + _AHEAD)
        return load_within(loss.targets[k], at)
    return where(label == positive, 1, 0)


@helper
def _sigmoid_loss(loss: Loss, start: int, stop: int, scores: Array) -> float:
    value = 0.0
    for k in range(len(scores)):
        total, scale = splat(0), loss.models[0, k] if len(loss.models) else 1.0
        for at in range(start, stop, LANES):
            target = _target(loss, load_within(loss.labels, at), k, 1, at)
            weight = load_within(loss.weights, at) * scale
            score = load(scores[k], at - start) * (1 / scale)
            positive, negative, odds = sigmoid_parts(score)
            misfit = where(score < 0, 0 - target, 1 - target) * score
            total = total + weight * (misfit + log1p_nonnegative(odds))
            store(scores[k], at - start, weight * ((1 - target) * positive - target * negative))
            if len(loss.table):
                prefetch(loss.table[k], at + _AHEAD)
                store_within(loss.table[k], at, positive * negative)
        value = lane_sum(total) * scale
        if len(loss.models):
            loss.models[1, k] += value
    return value


@helper
def _softmax_loss(loss: Loss, start: int, stop: int, scores: Array) -> float:
    total = splat(0)
    for at in range(start, stop, LANES):
        row, own = at - start, splat(0)
        label = load_within(loss.labels, at)
        weight = load_within(loss.weights, at)
        for k in range(len(scores)):
            own = own + _target(loss, label, k, k, at) * load(scores[k], row)
        top, excess = exponentiate(scores, row)
        total = total + weight * ((top - own) + log1p_nonnegative(excess))
        inverse = 1 / (1 + excess)
        for k in range(len(scores)):
            power = load(scores[k], row)
            if len(loss.table):
                prefetch(loss.table[k], at + _AHEAD)
                store_within(loss.table[k], at, power * inverse)
            target = _target(loss, label, k, k, at)
            store(scores[k], row, weight * inverse * ((power - target) - target * excess))
    return lane_sum(total)


@helper
def _quadratic(loss: Loss, start: int, stop: int, scores: Array) -> None:
    for at in range(start, stop, LANES):
        row, mean, correction = at - start, splat(0), splat(0)
        if len(scores) > 1 and len(loss.models) == 0:
            for k in range(len(scores)):
                mean = mean + load_within(loss.table[k], at) * load(scores[k], row)
            for k in range(len(scores)):  # restores the digits lost where one p is nearly 1
                deviation = load(scores[k], row) - mean
                correction = correction + load_within(loss.table[k], at) * deviation
        weight = load_within(loss.weights, at)
        for k in range(len(scores)):
            prefetch(loss.table[k], at + _AHEAD)
            deviation = (load(scores[k], row) - mean) - correction
            store(scores[k], row, weight * load_within(loss.table[k], at) * deviation)


@helper
def apply_loss(loss: Loss, start: int, stop: int, scores: Array) -> float:
    """Turn the scores of rows `start:stop` into residuals; returns their cross-entropy, if any."""
    for k in range(len(loss.offset)):
        for at in range(start, stop, LANES):
            shifted = load(scores[k], at - start) + load_within(loss.offset[k], at)
            store(scores[k], at - start, shifted)
    value = 0.0
    if loss.kind == QUADRATIC:
        _quadratic(loss, start, stop, scores)
    elif loss.kind == LINEAR:
        for k in range(len(scores)):
            for at in range(start, stop, LANES):
                store(scores[k], at - start, load_within(loss.table[k], at))
    elif loss.kind == CROSS_ENTROPY:
        if len(scores) == 1 or len(loss.models):
            value = _sigmoid_loss(loss, start, stop, scores)
        else:
            value = _softmax_loss(loss, start, stop, scores)
    copy = loss.table if loss.kind == RECORD else loss.residuals
    for k in range(len(copy)):
        for at in range(start, stop, LANES):
            store_within(copy[k], at, load(scores[k], at - start))
    return value
