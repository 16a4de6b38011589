"""Storing a model, and handing it over to scikit-learn."""

import os
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.validation import check_is_fitted

from ._model import archive
from ._model.classifier import LinearClassifier
from ._model.state import FORMAT, restore, state_of
from .cross_validation import LogisticRegressionCV
from .estimator import LogisticRegression
from .firth import FirthLogisticRegression

_KINDS: dict[str, type[LinearClassifier]] = {
    kind.__name__: kind
    for kind in (LogisticRegression, LogisticRegressionCV, FirthLogisticRegression)
}


def _require_model(model: Any) -> None:
    if type(model) not in _KINDS.values():
        raise TypeError(
            f"Expected one of fastlogreg's {', '.join(_KINDS)}, but got {type(model).__name__}. "
            "Store a pipeline or a subclass with joblib."
        )
    check_is_fitted(model, "coef_")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later version opens.

    An earlier file at `path` is replaced only once the new one is whole.
    """
    _require_model(model)
    state = state_of(model)
    for name in state["settings"].keys() & {"cv", "scoring"}:  # code, kept for information only
        if not isinstance(value := state["settings"][name], int | np.integer | str | None):
            state["settings"][name] = repr(value)
    archive.write(os.fspath(path), {"format": FORMAT, "kind": type(model).__name__}, state)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Runs no code from the file."""
    header, state = archive.read(os.fspath(path))
    if (kind := _KINDS.get(header["kind"])) is None:
        raise ValueError(f"{path} holds a {header['kind']}, from a newer fastlogreg. Upgrade it.")
    model = kind()
    restore(model, state)
    return model


def to_sklearn(model: Any) -> Any:
    """The scikit-learn estimator that predicts the same, as tools such as skl2onnx need it.

    That is a `LogisticRegression`, or a `OneVsRestClassifier` of them.
    """
    _require_model(model)
    if model._layout().levels:
        raise ValueError(
            "scikit-learn's estimator has no category columns. Encode them with OneHotEncoder in a "
            "pipeline, fit that, and convert its last step."
        )
    if model.threshold != 0.5:
        raise ValueError(
            f"scikit-learn's estimator has no threshold={model.threshold}. Set threshold=0.5, and "
            "apply yours to the probabilities."
        )
    if getattr(model, "_has_offset", False):
        raise ValueError(
            "scikit-learn's estimator has no offset, and this model was fitted with one."
        )
    strategy, coef = model._fitted_strategy(), model._checked_coef()
    intercept = np.broadcast_to(model.intercept_, len(coef))
    if strategy in ("binary", "multinomial"):
        converted = _linear(model, model.classes_, coef, intercept)
        converted.class_weight = model.class_weight
    else:
        converted = OneVsRestClassifier(_unfitted(model))
        converted.estimators_ = [
            _linear(model, np.arange(2), coef[[at]], intercept[[at]]) for at in range(len(coef))
        ]
        labels = np.eye(len(coef), dtype=int) if strategy == "multilabel" else model.classes_
        converted.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(labels)
        converted.classes_ = np.array(model.classes_)
    for each in (converted, *getattr(converted, "estimators_", ())):
        each.n_features_in_ = coef.shape[1]
        if hasattr(model, "feature_names_in_"):
            each.feature_names_in_ = model.feature_names_in_.copy()
    return converted


def _unfitted(model: Any) -> Any:
    C, l1_ratio, *_ = model._penalty()
    lasso = {"l1_ratio": l1_ratio, "solver": "saga"} if l1_ratio else {}
    return linear_model.LogisticRegression(C=C, fit_intercept=model.fit_intercept, **lasso)


def _linear(model: Any, classes: Any, coef: Any, intercept: Any) -> Any:
    linear = _unfitted(model)
    linear.classes_, linear.coef_, linear.intercept_ = map(np.array, (classes, coef, intercept))
    linear.n_iter_ = np.array([np.max(getattr(model, "n_iter_", 0))], np.int32)
    return linear
