"""The columns that a model was fitted on, and the check of later data against them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import validate_data

from .frames import as_frame
from .labels import is_missing

COLUMN_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "_column_labels", "_levels")


def column_labels(X: Any) -> list[Any] | None:
    """A dataframe's column labels, of any type: scikit-learn looks only at strings."""
    frame = as_frame(X)
    if frame is None:
        return None
    if nw.dependencies.is_polars_dataframe(frame):
        return list(frame.columns)
    if nw.dependencies.is_pyarrow_table(frame):
        return list(frame.column_names)
    if not nw.dependencies.is_pandas_dataframe(frame):
        return list(nw.from_native(frame, eager_only=True).columns)
    # None stands for NaN, which would differ from itself.
    return [
        label if type(label) is str or not is_missing(label) else None
        for label in frame.columns.tolist()
    ]


def fitted_labels(model: Any) -> list[Any] | None:
    names = getattr(model, "feature_names_in_", getattr(model, "_column_labels", None))
    return None if names is None else list(names)


def describe_columns(count: int, labels: list[Any] | None) -> dict[str, Any]:
    """The fitted attributes that describe the columns of X."""
    described: dict[str, Any] = {"n_features_in_": count}
    if labels is not None and all(isinstance(label, str) for label in labels):
        described["feature_names_in_"] = np.array(labels, object)
    elif labels is not None:
        described["_column_labels"] = labels
    return described


def check_column_order(model: Any, X: Any) -> None:
    """Refuse a dataframe whose columns differ from the fit's; warn if only one had names."""
    labels, fitted = column_labels(X), fitted_labels(model)
    if labels == fitted:
        return
    pairs = enumerate(zip(labels or (), fitted or (), strict=False))
    moved = [
        f"column {at} is {new!r}, not {old!r}"
        for at, (new, old) in pairs
        if new != old and isinstance(new, str) == isinstance(old, str)
    ]
    differences = "; ".join(moved[:5]) + ("; ..." if len(moved) > 5 else "")
    try:
        validate_data(
            model, X if labels is None else as_frame(X), reset=False, skip_check_array=True
        )
    except ValueError as error:
        raise ValueError(f"{error}\n{differences}".strip()) from None
    if differences:
        raise ValueError(f"X does not have the columns that were passed to fit: {differences}.")
