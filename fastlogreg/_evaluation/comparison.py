"""The truth and predictions as users hold them, checked and counted."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._input.features import real_array
from .._input.keywords import check_threshold
from .._input.labels import encode_labels, label_vector, places_in
from .._input.targets import (
    Targets,
    dense,
    refuse_entries,
    require_indicator,
    stored,
    target_matrix,
)
from .._input.weights import row_weights
from .._kernels.arrays import NO_VECTOR, Array
from .confusion import count, count_each_label, count_small_integers

_SUM_TOLERANCE = 0.02  # probabilities may have been rounded for a file


@dataclass
class Comparison:
    classes: Array
    matrix: Array  # classes by classes; for multilabel, 2 by 2 for each class
    accuracy: float
    weights: Array  # empty for 1
    truth: Targets | None = None  # these two only if there are probabilities
    probabilities: Array | None = None  # a copy; rows by classes, or the positive class's vector

    @classmethod
    def of(
        cls, y: Any, predictions: Any, classes: Any, sample_weight: Any, threshold: float
    ) -> Self:
        rows, others = _length(y, "y_true"), _length(predictions, "predictions")
        if rows != others:
            raise ValueError(f"y_true has {rows} rows, but predictions has {others}.")
        weights = NO_VECTOR if sample_weight is None else row_weights(sample_weight, rows)
        classes = None if classes is None else _given_classes(classes)
        truth = target_matrix(y, rows, "y_true")
        table = target_matrix(predictions, rows, "predictions")
        if truth is not None:
            require_indicator(truth, "A y_true with several columns")
            if classes is not None and len(classes) != truth.shape[1]:
                raise ValueError(f"y_true has {truth.shape[1]} columns for {len(classes)} classes.")
            classes = np.arange(truth.shape[1]) if classes is None else classes
            if table is not None and not (table.dtype.kind == "f" and _sum_to_1(truth, table)):
                return cls._of_indicators(truth, table, classes, weights, threshold)
            if not _sum_to_1(truth):
                raise ValueError(
                    "y_true is multilabel, so predictions needs a column for each label."
                )
            y = classes[Targets.of(truth, rows, multilabel=False).codes]
        if table is None:
            predictions = _plain(predictions)
            table = _probability_vector(y, predictions, classes)
        if table is not None:
            return cls._of_probabilities(y, dense(table), classes, weights, threshold)
        check_threshold(threshold, applies=False)
        return cls._of_labels(_plain(y), predictions, classes, weights)

    @classmethod
    def _counted(cls, classes: Array, matrix: Array | None, weights: Array, *more: Any) -> Self:
        assert matrix is not None
        return cls(classes, matrix, float(matrix.trace() / matrix.sum()), weights, *more)

    @classmethod
    def _of_labels(cls, y: Any, predicted: Any, classes: Array | None, weights: Array) -> Self:
        if classes is None or classes.dtype.kind in "biu":
            present, matrix = count_small_integers(y, predicted, weights) or (None, None)
            if present is not None and classes is None:
                return cls._counted(present, matrix, weights)
            if present is not None and classes is not None and np.isin(present, classes).all():
                assert matrix is not None
                places = places_in(classes, present, "")
                whole = np.zeros((len(classes),) * 2, matrix.dtype)
                whole[np.ix_(places, places)] = matrix
                return cls._counted(classes, whole, weights)
        sides = {"y_true": _encoded(y, "y_true"), "predictions": _encoded(predicted, "predictions")}
        if classes is None:
            require_same_kind(sides["y_true"][0], sides["predictions"][0])
            classes = np.union1d(sides["y_true"][0], sides["predictions"][0])
        truth, chosen = (
            places_in(classes, seen, name)[codes] for name, (seen, codes) in sides.items()
        )
        return cls._counted(classes, count(truth, chosen, weights, len(classes)), weights)

    @classmethod
    def _of_probabilities(
        cls, y: Any, table: Array, classes: Array | None, weights: Array, threshold: float
    ) -> Self:
        present, codes = _encoded(y, "y_true")
        if classes is not None and classes.tolist() != present.tolist():
            codes = places_in(classes, present, "y_true")[codes]
        classes = present if classes is None else classes
        columns = 2 if table.ndim == 1 else table.shape[1]
        if len(classes) != columns:
            raise ValueError(
                f"The probabilities are for {columns} classes, but there are {len(classes)}: "
                f"{classes[:10].tolist()}. Pass classes=model.classes_, with all of predict_proba."
            )
        table = _checked_copy(table)
        if table.ndim == 2 and not _sum_to_1(table):
            row = int(np.abs(table.sum(axis=1) - 1).argmax())
            raise ValueError(
                f"Probabilities must sum to 1, but row {row} sums to {table[row].sum():g}."
            )
        threshold = check_threshold(threshold, applies=columns == 2)
        positive = table if table.ndim == 1 else table[:, 1]
        chosen = positive >= np.float64(threshold) if columns == 2 else table.argmax(axis=1)
        matrix = count(codes, chosen, weights, columns)
        return cls._counted(classes, matrix, weights, Targets(classes, codes), table)

    @classmethod
    def _of_indicators(
        cls, truth: Any, table: Any, classes: Array, weights: Array, threshold: float
    ) -> Self:
        if table.shape != truth.shape:
            raise ValueError(
                f"y_true has {truth.shape[1]} columns, but predictions has {table.shape[1]}."
            )
        if table.dtype.kind != "f" or (
            sparse.issparse(table) and np.isin(stored(table), (0, 1)).all()
        ):
            require_indicator(table, "Predicted labels")
            check_threshold(threshold, applies=False)
            return cls(classes, *count_each_label(truth, table, weights), weights)
        table = _checked_copy(dense(table))
        chosen = table >= np.float64(check_threshold(threshold, applies=True))
        targets = Targets.of(truth.astype(bool), len(table), multilabel=True)
        return cls(classes, *count_each_label(truth, chosen, weights), weights, targets, table)


def require_same_kind(truth: Array, predicted: Array) -> None:
    """Text and numbers never match, which is a mistake and not a score of 0."""
    if isinstance(truth.tolist()[0], str) != isinstance(predicted.tolist()[0], str):
        raise ValueError(
            f"The true labels, such as {truth.tolist()[0]!r}, and the predicted ones, such as "
            f"{predicted.tolist()[0]!r}, mix text and numbers."
        )


def _length(values: Any, name: str) -> int:
    shape = getattr(values, "shape", None) or (len(values) if hasattr(values, "__len__") else 0,)
    if not shape[0]:
        raise ValueError(f"{name} must be an array with at least one row.")
    return int(shape[0])


def _plain(values: Any) -> Any:
    """A series of numbers as an array, which the fast paths take."""
    if nw.dependencies.is_into_series(values):
        series = nw.from_native(values, series_only=True)
        if (series.dtype.is_numeric() or series.dtype == nw.Boolean) and not series.null_count():
            return series.to_numpy()
    return values


def _encoded(labels: Any, name: str) -> tuple[Array, Array]:
    try:
        return encode_labels(labels, _length(labels, name))
    except ValueError as error:
        raise ValueError(str(error).replace("y contains", f"{name} contains")) from None


def _given_classes(classes: Any) -> Array:
    distinct, order = _encoded(classes, "classes")
    if len(distinct) < len(order):
        raise ValueError("classes must not repeat a label.")
    return np.asarray(distinct[order])


def _probability_vector(y: Any, predictions: Any, classes: Array | None) -> Array | None:
    """Floats are the positive class's probabilities, unless they can only be labels."""
    if nw.dependencies.is_into_series(predictions):
        if nw.from_native(predictions, series_only=True).dtype != nw.Object:
            return None  # text, or with nulls that `_encoded` will name
        predictions = np.asarray(predictions)
    values = label_vector(predictions, _length(predictions, "predictions"))
    if values.dtype == object and isinstance(values[0], float):
        values = real_array(values, "predictions")
    if values.dtype.kind != "f":
        return None
    refuse_entries(values, np.isnan(values), "predictions must not be NaN")
    if any((part != np.rint(part)).any() for part in (values[:1000], values)):
        return values
    labels = (_encoded(y, "y_true")[0] if classes is None else classes).tolist()
    could_be = len(labels) == 2 and values.min() >= 0 and values.max() <= 1
    return (
        values
        if could_be and (labels == [0, 1] or not set(np.unique(values)) <= set(labels))
        else None
    )


def _checked_copy(table: Array) -> Array:
    """Curves are computed later, when the caller's array may have changed."""
    if not (table.min() >= 0 and table.max() <= 1):
        refuse_entries(
            table, ~((table >= 0) & (table <= 1)), "predictions must hold probabilities from 0 to 1"
        )
    return table.astype(table.dtype if table.dtype.kind == "f" else float)


def _sum_to_1(*matrices: Any) -> bool:
    sums = (matrix @ np.ones(matrix.shape[1]) for matrix in matrices)
    return all(
        1 - _SUM_TOLERANCE <= rows.min() <= rows.max() <= 1 + _SUM_TOLERANCE for rows in sums
    )
