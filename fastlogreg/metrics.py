"""`evaluate` and its report."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._data.threads import parallel_map, thread_count
from ._datasets.lazy import computed
from ._datasets.opening import labels_of
from ._datasets.stream import Stream
from ._evaluation.comparison import Comparison
from ._evaluation.confusion import against_the_rest
from ._evaluation.ranking import Ranking
from ._evaluation.tables import Table, as_html, as_text
from ._input.targets import Targets, dense
from ._kernels.arrays import Array

_PRINTED_MATRIX = 20  # the most classes whose confusion matrix is printed
_RANKING_WORK = 15.0  # for one probability


class Scores(NamedTuple):
    precision: Any
    recall: Any
    specificity: Any
    f1: Any


class RocCurve(NamedTuple):
    """By falling threshold, from infinity. As scikit-learn's with `drop_intermediate=False`."""

    false_positive_rate: Array
    true_positive_rate: Array
    thresholds: Array


class PrecisionRecallCurve(NamedTuple):
    """By rising threshold. As in scikit-learn, a last point (1, 0) has no threshold."""

    precision: Array
    recall: Array
    thresholds: Array


def evaluate(
    y_true: Any,
    predictions: Any,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    threshold: float = 0.5,
) -> "Report":
    """Compare predicted labels or probabilities with the truth: binary, multiclass or multilabel.

    Parameters
    ----------
    y_true : labels, a dense or sparse matrix of 0 and 1 with a column for each class, or a source,
        whose labels and weights are then read
    predictions : what `predict` or `predict_proba` returns, or the positive class's probabilities
    classes : the classes in the order of the probabilities' columns; by default the sorted labels
    sample_weight : a weight for each row
    threshold : the probability from which a binary or multilabel prediction is positive
    """
    if isinstance(y_true, Stream):
        y_true, sample_weight = labels_of(y_true, sample_weight)
    y_true, predictions, sample_weight = computed(y_true, predictions, sample_weight)
    return Report(Comparison.of(y_true, predictions, classes, sample_weight, threshold))


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole > 0, whole, 1))


def _scores(matrices: Array) -> Scores:
    (rest, false), (missed, hits) = np.moveaxis(matrices, (-2, -1), (0, 1))
    return Scores(
        _ratio(hits, hits + false),
        _ratio(hits, hits + missed),
        _ratio(rest, rest + false),
        _ratio(2 * hits, 2 * hits + false + missed),
    )


class Report:
    """What `evaluate` returns. A ratio of nothing to nothing is 0, as in scikit-learn.

    Attributes
    ----------
    classes : ndarray
    confusion_matrix : true by predicted class; for multilabel, a 2 by 2 matrix for each label
    accuracy : the share of rows that are right; for multilabel, right in every label
    precision, recall, specificity, f1, support : arrays in the order of `classes`
    macro, micro, weighted : the averages, each with `precision`, `recall`, `specificity` and `f1`
    """

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self.classes = comparison, comparison.classes
        self.confusion_matrix, self.accuracy = comparison.matrix, comparison.accuracy
        self._multilabel = self.confusion_matrix.ndim == 3
        self._binary = len(self.classes) == 2 and not self._multilabel
        each = (
            self.confusion_matrix if self._multilabel else against_the_rest(self.confusion_matrix)
        )
        self.support = each[:, 1].sum(axis=1)
        self.precision, self.recall, self.specificity, self.f1 = scores = _scores(each)
        self.macro = Scores(*(float(score.mean()) for score in scores))
        self.micro = Scores(*map(float, _scores(each.sum(axis=0))))
        shares = _ratio(self.support, self.support.sum())
        self.weighted = Scores(*(float(score @ shares) for score in scores))

    def _probabilities(self) -> tuple[Targets, Array]:
        truth, probabilities = self._comparison.truth, self._comparison.probabilities
        if truth is None or probabilities is None:
            raise ValueError("This needs probabilities: give evaluate predict_proba, not predict.")
        return truth, probabilities

    @cached_property
    def log_loss(self) -> float:
        """The mean of -log p, clipped as in scikit-learn; for multilabel, over the labels too."""
        truth, table = self._probabilities()
        if self._multilabel or table.ndim == 1:
            own = np.where(
                dense(truth.indicator) if self._multilabel else truth.codes, table, 1 - table
            )
        else:
            own = table[np.arange(len(table)), truth.codes]
        least, weights = np.finfo(table.dtype).eps, self._comparison.weights
        losses = -np.log(own.clip(least, 1 - least), dtype=np.float64).reshape(len(own), -1)
        return float(np.average(losses.mean(axis=1), weights=weights if len(weights) else None))

    def index_of(self, label: Any = None) -> int:
        """The place of a class in `classes`. None means the positive one of two."""
        if label is None and self._binary:
            return 1
        if label not in (labels := self.classes.tolist()):
            raise ValueError(f"Say which class: label must be one of {labels[:10]}, not {label!r}.")
        return int(labels.index(label))

    def _ranking(self, index: int) -> Ranking:
        truth, table = self._probabilities()
        column = table[:, index] if table.ndim == 2 else table if index else 1 - table
        return Ranking(truth.has_class(index), column, self._comparison.weights)

    @cached_property
    def _areas(self) -> dict[int, tuple[float, float]]:
        return {}

    def _area(self, kind: int, indices: list[int]) -> Array:
        missing = [index for index in indices if index not in self._areas]
        work = len(self._probabilities()[1]) * len(missing) * _RANKING_WORK
        if missing:
            found = parallel_map(
                lambda at: self._ranking(at).areas(), missing, thread_count(None), work
            )
            self._areas.update(zip(missing, found, strict=True))
        return np.array([self._areas[index][kind] for index in indices])

    def _mean_area(self, kind: int) -> float:
        areas = self._area(kind, [1] if self._binary else list(range(len(self.classes))))
        defined = areas[~np.isnan(areas)]
        return float(defined.mean()) if len(defined) else np.nan

    @property
    def roc_auc(self) -> float:
        """For the positive class of two; else the mean over the classes for which it exists."""
        return self._mean_area(0)

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, averaged like `roc_auc`."""
        return self._mean_area(1)

    @property
    def roc_auc_per_class(self) -> Array:
        """Each class against the rest; NaN for a class that no row or every row has."""
        return self._area(0, list(range(len(self.classes))))

    @property
    def average_precision_per_class(self) -> Array:
        """Each class against the rest; NaN for a class that no row has."""
        return self._area(1, list(range(len(self.classes))))

    def roc_curve(self, label: Any = None) -> RocCurve:
        thresholds, false, true = self._ranking(self.index_of(label)).counts()
        rates = (np.append(0, counts) / (counts[-1] or np.nan) for counts in (false, true))
        return RocCurve(next(rates), next(rates), np.append(np.inf, thresholds))

    def precision_recall_curve(self, label: Any = None) -> PrecisionRecallCurve:
        thresholds, false, true = self._ranking(self.index_of(label)).counts()
        precision = true / (true + false)
        recall = true / true[-1] if true[-1] else np.ones(len(true))
        return PrecisionRecallCurve(
            np.append(precision[::-1], 1), np.append(recall[::-1], 0), thresholds[::-1]
        )

    def best_threshold(
        self, label: Any = None, *, precision: float | None = None, recall: float | None = None
    ) -> float:
        """The threshold with the highest F1.

        Given a least `precision`, the one with the highest recall that has it; given a least
        `recall`, the one with the highest precision; given both, with the highest F1.
        """
        for name, least in (("precision", precision), ("recall", recall)):
            if least is not None and not 0 <= least <= 1:
                raise ValueError(f"{name} must be from 0 to 1. Got {least!r} instead.")
        if not self.support[self.index_of(label)]:
            raise ValueError("No row has that class, so no threshold is better than another.")
        precisions, recalls, thresholds = self.precision_recall_curve(label)
        precisions, recalls = precisions[:-1], recalls[:-1]
        merit = _ratio(2 * precisions * recalls, precisions + recalls)
        if (precision is None) != (recall is None):
            merit = recalls if recall is None else precisions
        enough = (precisions >= (precision or 0)) & (recalls >= (recall or 0))
        if not enough.any():
            best = precisions[recalls >= (recall or 0)].max()
            raise ValueError(
                f"No threshold has a precision of {precision}; the best is {best:.4g}."
            )
        merit = np.where(enough, merit, -1)
        tied = np.flatnonzero(merit == merit.max())  # the other score decides among these
        return float(thresholds[tied[(precisions + recalls)[tied].argmax()]])

    def _tables(self) -> list[Table]:
        def amount(value: Any) -> str:
            return (
                f"{value:,}"
                if isinstance(value, np.integer)
                else f"{value:,.0f}"
                if value >= 1e5
                else f"{value:,.6g}"
            )

        names = [str(label) for label in self.classes.tolist()]
        each = zip(self.precision, self.recall, self.specificity, self.f1, strict=True)
        rows = [*zip(names, each, self.support, strict=True)]
        for name in ("macro", "micro", "weighted"):
            rows.append((f"{name} average", getattr(self, name), self.support.sum()))
        scores = [["class", *Scores._fields, "support"]]
        scores += ([name, *(f"{v:.4f}" for v in values), amount(n)] for name, values, n in rows)
        overall = [["overall", ""], ["accuracy", f"{self.accuracy:.4f}"]]
        if self._comparison.probabilities is not None:
            overall.append(["log loss", f"{self.log_loss:.4f}"])
        if self._multilabel or len(names) > _PRINTED_MATRIX:
            return [scores, overall]
        matrix = [
            [name, *map(amount, row)]
            for name, row in zip(names, self.confusion_matrix, strict=True)
        ]
        return [scores, overall, [["true \\ predicted", *names], *matrix]]

    def _rendered(self, render: Callable[[Table], str]) -> str:
        return "\n\n".join(map(render, self._tables()))

    def __repr__(self) -> str:
        return self._rendered(as_text)

    def _repr_html_(self) -> str:
        return self._rendered(as_html)
