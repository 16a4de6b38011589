"""The columns that a model was fitted on, and the check of later data against them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

COLUMN_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "_column_labels")


def column_labels(X: Any) -> list[Any] | None:
    """A dataframe's column labels, of any type: scikit-learn looks only at strings."""
    if isinstance(X, np.ndarray) or not nw.dependencies.is_into_dataframe(X):
        return None
    if nw.dependencies.is_pandas_dataframe(X):
        return list(X.columns.tolist())
    return list(nw.from_native(X, eager_only=True).columns)


def describe_columns(X: Any, count: int) -> dict[str, Any]:
    """The fitted attributes that describe the columns of X."""
    labels = column_labels(X)
    described = {"n_features_in_": count, "_column_labels": labels}
    if labels is not None:
        recorder = BaseEstimator()
        validate_data(recorder, X, skip_check_array=True)
        described |= vars(recorder)
    return described


def check_column_order(model: Any, X: Any) -> None:
    """Refuse a dataframe whose columns differ from the fit's; warn if only one had names."""
    labels, fitted = column_labels(X), getattr(model, "_column_labels", None)
    if labels == fitted:
        return
    differences = ""
    if labels is not None and fitted is not None:
        pairs = enumerate(zip(labels, fitted, strict=False))
        moved = [f"column {at} is {new!r}, not {old!r}" for at, (new, old) in pairs if new != old]
        differences = "; ".join(moved[:5]) + ("; ..." if len(moved) > 5 else "")
    try:
        validate_data(model, X, reset=False, skip_check_array=True)
    except ValueError as error:
        raise ValueError(f"{error}\n{differences}".strip()) from None
    if differences and set(labels or ()) & set(fitted or ()):
        raise ValueError(f"X does not have the columns that were passed to fit: {differences}.")
