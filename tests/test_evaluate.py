"""`evaluate` against scikit-learn's metrics."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics

from fastlogreg import evaluate

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning:sklearn"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning"),
]
NAMINGS = [np.arange(5), np.arange(5) * 1000 - 7, np.array(list("abcde"))]


@st.composite
def samples(draw, most_classes=5):
    """Labels, probabilities with ties, and weights with zeros. Some classes may be absent."""
    rng, rows, count = (
        np.random.default_rng(draw(st.integers(0, 2**32))),
        draw(st.integers(1, 60)),
        draw(st.integers(2, most_classes)),
    )
    table = rng.integers(0, draw(st.sampled_from([3, 1000])), (rows, count)) + np.eye(1, count)
    weights = rng.choice([0, 0.3, 2.5], rows) + np.eye(1, rows)[0] if draw(st.booleans()) else None
    return rng.integers(count, size=rows), table / table.sum(axis=1, keepdims=True), weights


def assert_scores(report, truth, predicted, weights, labels=None):
    options = {"labels": labels, "sample_weight": weights}
    for average in (None, "macro", "micro", "weighted"):
        ours = report if average is None else getattr(report, average)
        theirs = metrics.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0, **options
        )
        if average != "weighted" or report.support.any():
            assert_allclose([ours.precision, ours.recall, ours.f1], theirs[:3], atol=1e-12)
    rest, false = metrics.multilabel_confusion_matrix(truth, predicted, **options)[:, 0].T
    assert_allclose(
        report.specificity, np.where(rest > 1e-9, rest / (rest + false + 1e-99), 0), atol=1e-12
    )
    assert_allclose(
        report.accuracy, metrics.accuracy_score(truth, predicted, sample_weight=weights)
    )


@given(sample=samples(), naming=st.sampled_from(NAMINGS), order_given=st.booleans())
def test_labels(sample, naming, order_given):
    codes, table, weights = sample
    truth, predicted = naming[codes], naming[table.argmax(axis=1)]
    classes = naming[::-1] if order_given else np.union1d(truth, predicted)
    report = evaluate(truth, predicted, classes if order_given else None, weights)
    expected = metrics.confusion_matrix(truth, predicted, labels=classes, sample_weight=weights)
    assert_array_equal(report.classes, classes)
    assert_allclose(report.confusion_matrix, expected)
    assert report.confusion_matrix.dtype == expected.dtype
    assert_scores(report, truth, predicted, weights, classes)


@given(sample=samples(), naming=st.sampled_from(NAMINGS))
def test_probabilities(sample, naming):
    codes, table, weights = sample
    classes, weighted = naming[: table.shape[1]], {"sample_weight": weights}
    report = evaluate(classes[codes], table, classes, weights)
    chosen = (table[:, 1] >= 0.5).astype(int) if len(classes) == 2 else table.argmax(axis=1)
    assert_scores(report, classes[codes], classes[chosen], weights, classes)
    assert_allclose(
        report.log_loss, metrics.log_loss(classes[codes], table, labels=classes, **weighted)
    )
    for index, label in enumerate(classes):
        pair = codes == index, table[:, index]
        if report.support[index]:
            theirs = metrics.precision_recall_curve(*pair, **weighted)
            assert_allclose(np.hstack(report.precision_recall_curve(label)), np.hstack(theirs))
            area = metrics.average_precision_score(*pair, **weighted)
            assert_allclose(report.average_precision_per_class[index], area)
        theirs = metrics.roc_curve(*pair, drop_intermediate=False, **weighted)
        assert_allclose(report.roc_curve(label), theirs, atol=1e-15)
        assert_allclose(report.roc_auc_per_class[index], np.trapezoid(theirs[1], theirs[0]))


@given(sample=samples(), container=st.sampled_from([np.array, sparse.csr_array, pd.DataFrame]))
def test_multilabel(sample, container):
    codes, table, weights = sample
    truth = np.random.default_rng(codes).integers(2, size=table.shape)
    table = table * 0.8
    predicted = (table >= 0.25).astype(int)
    expected = metrics.multilabel_confusion_matrix(truth, predicted, sample_weight=weights)
    report = evaluate(container(truth), table, sample_weight=weights, threshold=0.25)
    for each in (report, evaluate(container(truth), container(predicted), sample_weight=weights)):
        assert_allclose(each.confusion_matrix, expected, atol=1e-12)
        assert_scores(each, truth, predicted, weights)
    losses = [
        metrics.log_loss(*pair, labels=[0, 1], sample_weight=weights)
        for pair in zip(truth.T, table.T, strict=True)
    ]
    assert_allclose(report.log_loss, np.mean(losses))


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series])
def test_many_binary_rows_in_any_container(container):
    rng = np.random.default_rng(0)
    positive = rng.random(200_000).round(3)
    truth = (rng.random(200_000) < positive).astype(int)
    predicted = (positive >= 0.3).astype(int)
    report = evaluate(container(truth), container(positive), threshold=0.3)
    expected = metrics.confusion_matrix(truth, predicted)
    assert_array_equal(report.confusion_matrix, expected)
    assert_array_equal(evaluate(container(truth), container(predicted)).confusion_matrix, expected)
    assert_allclose(report.roc_auc, metrics.roc_auc_score(truth, positive))
    assert_allclose(report.average_precision, metrics.average_precision_score(truth, positive))
    assert_allclose(report.log_loss, metrics.log_loss(truth, positive))


def test_one_hot_truth_and_mean_areas():
    rng = np.random.default_rng(0)
    truth, table = rng.integers(3, size=100), rng.dirichlet([1, 1, 1], 100)
    report = evaluate(np.eye(3)[truth], table)
    assert_array_equal(
        report.confusion_matrix, evaluate(truth, table.argmax(axis=1)).confusion_matrix
    )
    assert_allclose(report.roc_auc, metrics.roc_auc_score(truth, table, multi_class="ovr"))


def test_whole_floats_are_labels_unless_they_can_be_probabilities():
    assert evaluate([1.0, 2.0, 2.0], [1.0, 1.0, 1.0]).accuracy == 1 / 3
    assert evaluate(["a", "b"], [0.0, 1.0]).roc_auc == 1
    assert evaluate([0, 1], pd.Series([0.1, 0.7], dtype=object)).roc_auc == 1


def test_the_report_keeps_its_own_probabilities():
    positive = np.array([0.1, 0.9])
    report = evaluate([0, 1], positive)
    positive[:] = 0.5
    assert report.roc_auc == 1


@given(sample=samples(2), least=st.floats(0.05, 0.95))
def test_the_best_threshold_beats_every_other(sample, least):
    codes, table, _ = sample
    codes[0], positive = 1, table[:, 1]
    report = evaluate(codes, positive, [0, 1])
    at = {t: evaluate(codes, positive, [0, 1], threshold=t) for t in positive.tolist()}
    assert_allclose(at[report.best_threshold()].f1[1], max(r.f1[1] for r in at.values()))
    for required, best in (("recall", "precision"), ("precision", "recall")):
        allowed = [r for r in at.values() if getattr(r, required)[1] >= least]
        if not allowed:
            with pytest.raises(ValueError, match="No threshold"):
                report.best_threshold(**{required: least})
            continue
        chosen = at[report.best_threshold(**{required: least})]
        assert chosen in allowed
        assert getattr(chosen, best)[1] == max(getattr(r, best)[1] for r in allowed)


def test_the_report_prints_as_tables_and_labels_stay_text():
    report = evaluate(["<b>", "<b>", "no"], ["<b>", "no", "no"])
    assert str(report).splitlines()[:2] == [
        "class             precision  recall  specificity      f1  support",
        "<b>                  1.0000  0.5000       1.0000  0.6667        2",
    ]
    assert "<b>" not in report._repr_html_()
    assert "<th>&lt;b&gt;</th><td>1.0000</td>" in report._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0]), "2 rows, but predictions has 1"),
        (([], []), "at least one row"),
        (([0, 1], [[0.2, 0.3, 0.5]] * 2), "for 3 classes, but there are 2"),
        (([0, 1, 2], [0.2, 0.3, 0.5]), "for 2 classes, but there are 3"),
        (([0, 7], [0, 1], [0, 1]), r"y_true has the labels \[7\]"),
        ((np.array([0, 1]), np.array([0, 7]), [0, 1]), r"predictions has the labels \[7\]"),
        (([0, 1], [0, 1], [0, 1, 1]), "repeat"),
        (([0, np.nan], [0, 1]), "y_true contains a missing label.*row 1"),
        ((["a", "b"], ["a", None]), "predictions contains a missing label.*row 1"),
        (([0, 1], [0.5, np.nan]), "has nan in row 1"),
        (([0, 1, 2], [0, np.nan, 2]), "must not be NaN"),
        (([0, 1], [0.5, 1.5]), "from 0 to 1, but has 1.5 in row 1"),
        (([0, 1], [[0.5, 0.5], [0.5, 0.9]]), "row 1 sums to 1.4"),
        (([0, 1], ["0", "1"]), "mix text and numbers"),
        (([[1, 1], [0, 1]], [0, 1]), "a column for each label"),
        (([[1, 1], [0, 1]], [[1, 1, 0]] * 2), "2 columns, but predictions has 3"),
        (([0, 1], [0, 1], None, [1, -1]), "not negative"),
        (([0, 1], [0, 1], None, None, 0.3), "threshold"),
        ((np.arange(40_000), np.arange(40_000)), "limit is 30,000 classes"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(*arguments)


def test_curves_need_probabilities_and_a_class():
    with pytest.raises(ValueError, match="needs probabilities"):
        evaluate([0, 1], [0, 1]).roc_curve()
    with pytest.raises(ValueError, match="Say which class"):
        evaluate([0, 1, 2], np.eye(3)).roc_curve()
