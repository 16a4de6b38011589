"""The public functions: thin calls to the kernels that `fit` uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._data.memory import MemorySource
from ._data.source import Part
from ._data.threads import thread_count
from ._input.columns import column_labels
from ._input.design import stack_coefficients
from ._input.features import as_matrix, block_of, real_array
from ._input.frames import as_frame, frame_values
from ._input.guards import computing
from ._input.labels import given_codes
from ._input.table import Table
from ._input.weights import class_totals, row_weights
from ._kernels.arrays import Array
from ._kernels.links import LOG_PROBABILITIES, LOG_SUM, PROBABILITIES
from ._objective.grams import Sampling
from ._objective.hessian import loss_hessian
from ._objective.objective import NotFiniteError, Objective
from ._objective.scoring import link, transform_rows

MAX_HESSIAN_COEFFICIENTS = 20_000


def sigmoid(scores: ArrayLike) -> Array:
    """1 / (1 + exp(-scores)), without overflow."""
    values = real_array(scores, "scores")
    column, write = values.reshape(-1, 1), link(PROBABILITIES, binary=True)
    result = transform_rows(column, write, np.empty(column.shape), thread_count(None))
    return result.reshape(values.shape)[()]


def logsumexp(scores: ArrayLike) -> Array:
    """log(sum(exp(scores))) along the last axis, without overflow."""
    return _along_last_axis(scores, LOG_SUM)[..., 0][()]


def softmax(scores: ArrayLike) -> Array:
    """exp(scores) normalised to sum to 1 along the last axis, without overflow."""
    return _along_last_axis(scores, PROBABILITIES)


def log_softmax(scores: ArrayLike) -> Array:
    """log(softmax(scores)), finite even where the softmax rounds to 0."""
    return _along_last_axis(scores, LOG_PROBABILITIES)


def _along_last_axis(scores: ArrayLike, kind: int) -> Array:
    values = real_array(scores, "scores")
    if values.ndim == 0 or values.shape[-1] == 0:
        raise ValueError(
            f"scores needs at least one entry on its last axis, not shape {values.shape}."
        )
    rows = values.reshape(-1, values.shape[-1])
    out = np.empty((len(rows), 1 if kind == LOG_SUM else rows.shape[1]))
    transform_rows(rows, link(kind, binary=False), out, thread_count(None))
    return out.reshape(*values.shape[:-1], out.shape[1])


def cross_entropy(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The weighted mean loss, without a penalty, for `y` coded 0..K-1.

    `coef` has a row for each class, or one row for a binary model.
    """
    with _mean_loss(X, y, coef, intercept, sample_weight) as (objective, stacked):
        return float(_finite(objective.evaluate(stacked).value))


def gradient(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> Array:
    """The gradient of `cross_entropy`: shape (len(coef), n_features + 1), the intercept last."""
    with _mean_loss(X, y, coef, intercept, sample_weight) as (objective, stacked):
        return _finite(objective.evaluate(stacked).gradient.T)


def hessian(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> Array:
    """The Hessian of `cross_entropy`: square, in the order of the flattened gradient."""
    with _mean_loss(X, y, coef, intercept, sample_weight) as (objective, stacked):
        size = stacked.size
        if size > MAX_HESSIAN_COEFFICIENTS:
            raise ValueError(
                f"The Hessian of {size:,} coefficients would take {8 * size**2 / 1e9:,.1f} GB; the "
                f"limit is {MAX_HESSIAN_COEFFICIENTS:,} coefficients. Use hessian_product."
            )
        blocks = loss_hessian(objective, stacked, Sampling(), np.arange(objective.outputs))
        return np.ascontiguousarray(blocks.reshape(size, size))


def hessian_product(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike,
    direction: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> Array:
    """The Hessian times a `direction` shaped like the gradient, without forming the Hessian."""
    with _mean_loss(X, y, coef, intercept, sample_weight) as (objective, stacked):
        vector = real_array(direction, "direction")
        if vector.shape != stacked.T.shape or not np.isfinite(vector).all():
            raise ValueError(
                f"direction must be finite and have the gradient's shape {stacked.T.shape}; "
                f"it has shape {vector.shape}."
            )
        return _finite(objective.hessian_product(stacked, vector.T.copy()).T)


def _finite(values: ArrayLike) -> Array:
    if not np.isfinite(values).all():
        raise NotFiniteError
    return np.array(values, order="C")


@contextmanager
def _mean_loss(
    X: Any, y: ArrayLike, coef: ArrayLike, intercept: ArrayLike, sample_weight: ArrayLike | None
) -> Iterator[tuple[Objective, Array]]:
    frame = as_frame(X)
    table = Table(as_matrix(X if frame is None else frame_values(frame, "X")), column_labels(X))
    block = block_of(table.numbers, intercept=True)
    stacked = stack_coefficients(coef, intercept)
    if block.columns != len(stacked):
        raise ValueError(f"X has {block.columns - 1} columns, but coef has {len(stacked) - 1}.")
    if not np.isfinite(stacked).all():
        raise ValueError("coef and intercept must be finite.")
    classes = max(stacked.shape[1], 2)
    codes = given_codes(y, block.rows, classes)
    weights = row_weights(sample_weight, block.rows)
    weights /= weights.max()
    weights /= weights.sum()
    source = MemorySource.of(Part(0, block, codes, weights), stacked.shape[1], thread_count(None))
    with computing(table):
        yield Objective(source, 0.0, True, class_totals(codes, weights, classes)), stacked
