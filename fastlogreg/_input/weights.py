"""Sample and class weights, as one weight for each row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._kernels.arrays import Array
from .targets import Targets

_CHUNK = 1 << 16


@dataclass
class Outcomes:
    """Targets with their final weights."""

    targets: Targets
    weights: Array  # sum to 1
    total: float  # what they summed to
    shares: Array  # of each class


def weigh(targets: Targets, weights: Array, class_weight: Any) -> Outcomes:
    """Overwrites `weights`. A soft target counts as one row for each class."""
    soft, classes = targets.soft, targets.classes
    totals = soft @ weights if len(soft) else class_totals(targets.codes, weights, len(classes))
    if class_weight is not None:
        factors = class_factors(class_weight, classes, totals)
        totals *= factors
        row_factors = factors @ soft if len(soft) else factors[targets.codes]
        weights *= row_factors
        if len(soft):
            soft = soft * factors[:, None] / np.where(row_factors > 0, row_factors, 1)
    total = float(totals.sum())
    if not np.isfinite(total):
        raise ValueError("The sum of the weights overflows: scale them down, and C up.")
    if not total:
        raise ValueError("class_weight leaves every row with a weight of zero.")
    weights /= total
    return Outcomes(replace(targets, soft=soft), weights, total, totals / total)


def row_weights(sample_weight: Any, rows: int) -> Array:
    """A checked float64 copy."""
    if sample_weight is None:
        return np.ones(rows)
    try:
        given = np.asanyarray(sample_weight)
        if np.iscomplexobj(given):
            raise ValueError("they are complex")
        weights = np.ma.filled(given.astype(np.float64), np.nan)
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
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return np.ascontiguousarray(weights)


def class_totals(codes: Array, weights: Array, classes: int) -> Array:
    totals = np.zeros(classes)
    for start in range(0, len(codes), _CHUNK):  # bincount would copy all codes to int64
        rows = slice(start, start + _CHUNK)
        totals += np.bincount(codes[rows], weights[rows], classes)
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
