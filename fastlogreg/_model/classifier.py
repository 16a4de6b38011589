"""The base of all estimators: everything that follows from `coef_`."""

import copy
import warnings
from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._data.threads import thread_count
from .._datasets.lazy import computed, is_lazy, lazy_rows
from .._datasets.opening import as_stream, labels_of
from .._datasets.stream import batches
from .._evaluation.accuracy import accuracy
from .._input.chunk import Batch, located
from .._input.columns import COLUMN_ATTRIBUTES, check_column_order, describe_columns, fitted_labels
from .._input.design import stack_coefficients
from .._input.frames import as_frame
from .._input.guards import explaining_values
from .._input.keywords import check_threshold
from .._input.layout import Layout, Levels
from .._input.offsets import checked_offset, offset_columns, require_offset_columns
from .._input.table import Table
from .._kernels.arrays import Array
from .._kernels.links import LOG_PROBABILITIES, PROBABILITIES
from .._objective import scoring
from .._training.problem import Penalty
from .state import pickled_state, restore

Unseen = Counter[tuple[Any, Any]]


class _Output(NamedTuple):
    write: scoring.Writer
    shape: tuple[int, ...]  # for one row
    dtype: DTypeLike = float
    labels: Array | None = None  # what the written codes stand for


class LinearClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    # For the estimators that lack these keywords.
    multi_class = "multinomial"
    class_weight: Any = None
    penalty_factor: Any = None
    bounds: Any = None

    threshold: float
    unknown_levels: str
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self.multi_class == "ovr"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, state)

    def _penalty(self) -> Penalty:
        """That of the fit, without what belongs to single columns."""
        raise NotImplementedError

    def _adopt(self, layout: Layout, fitted: dict[str, Any]) -> None:
        columns = describe_columns(layout.count, layout.labels) | {"_levels": layout.levels}
        kept = {name: value for name, value in vars(self).items() if name not in COLUMN_ATTRIBUTES}
        # One assignment, so that not even Ctrl-C leaves half of each fit.
        self.__dict__ = kept | columns | fitted

    def _checked_coef(self) -> Array:
        """Users may have set `coef_` themselves."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef: Array = self.coef_
        if type(coef) is not np.ndarray or coef.ndim < 2:
            coef = np.atleast_2d(coef)
        if coef.ndim != 2 or max(len(coef), 2) != len(self.classes_):
            raise ValueError(f"coef_ has shape {coef.shape} for {len(self.classes_)} classes.")
        return coef

    def _fitted_strategy(self) -> str:
        """Binary, multinomial, ovr or multilabel. Setting `multi_class` does not change a fit."""
        binary = len(self._checked_coef()) == 1
        return "binary" if binary else getattr(self, "_strategy", self.multi_class)

    def _layout(self) -> Layout:
        width = self._checked_coef().shape[1]
        levels: dict[int, Levels] = getattr(self, "_levels", {})
        layout = Layout(self.n_features_in_ if levels else width, fitted_labels(self), levels)
        if layout.width != width:
            raise ValueError(f"coef_ has {width} columns, but the fit has {layout.width}.")
        return layout

    @property
    def coef_names_(self) -> Array:
        """A name for each column of `coef_`: a column of X, or `column=level`."""
        return np.array(self._layout().names(), object)

    def _check_count(self, count: int, layout: Layout) -> None:
        if count != layout.count:
            raise ValueError(
                f"X has {count} features, but {type(self).__name__} is expecting "
                f"{layout.count} features as input."
            )

    def _output(self, method: str) -> _Output:
        strategy, classes = self._fitted_strategy(), (len(self.classes_),)
        if method == "decision_function":
            return _Output(scoring.write_scores, () if strategy == "binary" else classes)
        if method == "predict":
            by_threshold = strategy in ("binary", "multilabel")
            write = scoring.at_least(check_threshold(self.threshold, by_threshold))
            if strategy == "multilabel":
                return _Output(write, classes, int)
            write = write if by_threshold else scoring.write_best_class
            return _Output(write, (), np.intp, np.asarray(self.classes_))
        kind = PROBABILITIES if method == "predict_proba" else LOG_PROBABILITIES
        return _Output(scoring.strategy_link(kind, strategy), classes)

    def _table(self, batch: Batch, layout: Layout) -> Table:
        if not layout.levels or as_frame(batch.X) is not None:  # else the next line refuses
            check_column_order(self, batch.X)
        table = Table.of(batch.X, layout.levels, only_scored=True)
        self._check_count(table.count, layout)
        return table

    def _apply_to_batch(self, method: str, batch: Batch, unseen: Unseen | None = None) -> Array:
        """Levels that were not seen are added to `unseen`, or else reported."""
        output, layout = self._output(method), self._layout()
        with located(batch.place):
            table = self._table(batch, layout)
            offset = self._checked_offset(batch.offset, table.rows)
            if found := layout.unseen(table):
                self._refuse_unseen(found, layout)
                _warn_of(found) if unseen is None else unseen.update(found)
            block, used = layout.block(table, intercept=True).trimmed()
            stacked = stack_coefficients(self._checked_coef()[:, used], self.intercept_)
            out: Array = np.empty((table.rows, *output.shape), output.dtype)
            by_row = out.reshape(table.rows, -1)
            with explaining_values(table):
                scoring.score_rows(
                    block, stacked, output.write, by_row, thread_count(self.n_jobs), offset
                )
        return out if output.labels is None else output.labels[out]

    def _apply_to_few(self, method: str, X: Any) -> Array | None:
        """None unless X is a small array that passes every check."""
        fitted = vars(self)
        if "feature_names_in_" in fitted or "_column_labels" in fitted or fitted.get("_has_offset"):
            return None
        if (scores := scoring.few_scores(X, fitted.get("coef_"), fitted.get("intercept_"))) is None:
            return None
        write, shape, dtype, labels = self._output(method)
        out: Array = np.empty((len(X), *shape), dtype)
        write(scores, out if shape else out[:, None])
        return out if labels is None else labels[out]

    def _checked_offset(self, offset: Any, rows: int) -> Array | None:
        if offset is None:
            if getattr(self, "_has_offset", False):
                raise ValueError(
                    "The model was fitted with an offset, so this call needs one too. Pass "
                    "offset=0 to go without it."
                )
            return None
        checked = checked_offset(offset, rows)
        require_offset_columns(offset_columns(checked), len(self._checked_coef()))
        return checked

    def _refuse_unseen(self, unseen: Unseen, layout: Layout) -> None:
        if layout.has_references:
            raise ValueError(
                f"{_described(unseen)} Without a penalty, giving them no effect would treat them "
                "as the reference level. Map them to known levels, or fit with a finite C."
            )
        if self.unknown_levels != "warn":
            raise ValueError(
                f'{_described(unseen)} unknown_levels="warn" would give them no effect.'
            )

    def _apply(self, method: str, X: Any, offset: Any) -> Any:
        if offset is None and (result := self._apply_to_few(method, X)) is not None:
            return result
        if is_lazy(X):
            output, frozen = self._output(method), copy.deepcopy(self)
            frozen.n_jobs = 1  # Dask has a thread for each piece
            if not hasattr(X, "chunks"):
                check_column_order(self, X._meta)
            if X.ndim == 2 and not np.isnan(X.shape[1]):
                self._check_count(X.shape[1], self._layout())
            dtype = output.dtype if output.labels is None else output.labels.dtype
            if offset is None:
                self._checked_offset(None, 0)
            sides = {} if offset is None else {"offset": offset}
            return lazy_rows(partial(frozen._apply_to_batch, method), X, sides, output.shape, dtype)
        if (stream := as_stream(X)) is None:
            return self._apply_to_batch(method, Batch(X, offset=offset))
        unseen: Unseen = Counter()
        read = batches(stream._for_model(fitted_labels(self)), labelled=False, offset=offset)
        results = [self._apply_to_batch(method, batch, unseen) for batch in read]
        if unseen:
            _warn_of(unseen, depth=4)
        return np.concatenate(results)

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """The scores: shape (n_samples,) for two classes, else (n_samples, n_classes)."""
        return self._apply("decision_function", X, offset)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The label of each row, or for a multilabel model a matrix of 0 and 1."""
        return self._apply("predict", X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """The probabilities of `classes_`. Each row sums to 1, except for a multilabel model."""
        return self._apply("predict_proba", X, offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        """The logarithms of the probabilities, finite even where those round to 0."""
        return self._apply("predict_log_proba", X, offset)

    def score(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, offset: Any = None
    ) -> float:
        """The accuracy, for any `y` that `fit` takes.

        A multilabel row counts only if all its labels are right. A row of probabilities counts
        with that of the predicted class.
        """
        if y is None:
            y, sample_weight = labels_of(X, sample_weight)
        y, predicted, sample_weight = computed(y, self.predict(X, offset), sample_weight)
        return accuracy(y, predicted, len(self.classes_), sample_weight)


def _described(unseen: Unseen) -> str:
    listed = [
        f"{'a missing value' if value is None else repr(value)} in column {column!r} "
        f"({rows:,} row{'s' * (rows > 1)})"
        for (column, value), rows in unseen.most_common(5)
    ]
    more = f" and {len(unseen) - 5:,} more" if len(unseen) > 5 else ""
    return f"X has levels that were not seen in training: {', '.join(listed)}{more}."


def _warn_of(unseen: Unseen, depth: int = 5) -> None:
    warnings.warn(f"{_described(unseen)} They have no effect.", UserWarning, stacklevel=depth)
