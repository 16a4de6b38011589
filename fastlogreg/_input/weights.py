"""Sample and class weights."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._kernels.arrays import Array

_CHUNK = 1 << 16


def row_weights(sample_weight: Any, rows: int) -> Array:
    """A checked copy, for all rows of the data."""
    weights = checked_weights(sample_weight, rows)
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return np.ones(rows) if weights is None else weights.copy()


def checked_weights(sample_weight: Any, rows: int) -> Array | None:
    """As float64, without a copy if they are that already."""
    if sample_weight is None:
        return None
    try:
        given = np.asanyarray(sample_weight)
        if np.iscomplexobj(given):
            raise ValueError("they are complex")
        weights = np.ma.filled(given.astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold real numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} at row {row}."
        )
    return np.ascontiguousarray(weights)


def class_totals(codes: Array, weights: Array | None, classes: int) -> Array:
    if classes == 2 and weights is None:
        positives = np.count_nonzero(codes)
        return np.array([len(codes) - positives, positives], float)
    totals = np.zeros(classes)
    for start in range(0, len(codes), _CHUNK):  # bincount would copy all codes to int64
        rows = slice(start, start + _CHUNK)
        totals += np.bincount(codes[rows], None if weights is None else weights[rows], classes)
    return totals


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """The weight of each class, given the total sample weight in each."""
    if not isinstance(class_weight, Mapping):  # "balanced"
        even_share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(even_share / np.where(totals > 0, totals, np.inf))
    labels = classes.tolist()
    unweighted = [label for label in labels if label not in class_weight]
    if unweighted and len(labels) - len(unweighted) < len(class_weight):
        known = set(labels)
        raise ValueError(
            f"class_weight has keys {[key for key in class_weight if key not in known]} that are "
            f"not in y, and no key for the classes {unweighted[:10]}."
        )
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(
                f"class_weight must be finite and not negative, but is {weight!r} for {label!r}."
            )
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)
