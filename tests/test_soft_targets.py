"""One-hot and probability targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from .support import assert_same_model, fit, make_data


def grouped(rows, columns, classes):
    """Counts for each row and class, and the same data with a row for each pair."""
    X, y = make_data(rows, columns, classes)
    counts = np.random.default_rng(0).poisson(0.5, (rows, classes)) + 2 * np.eye(classes)[y]
    expanded = X.repeat(classes, axis=0), np.tile(np.arange(classes), rows), counts.ravel()
    return (X, counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1)), expanded


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame, lambda Y: Y > 0])
def test_one_hot_rows_are_labels(classes, container):
    X, y = make_data(classes=classes)
    Y = container(np.eye(classes)[y])
    model, plain = fit(X, Y), fit(X, y)
    assert_same_model(model, plain, 0)
    assert_array_equal(model.classes_, np.arange(classes))
    assert model.score(X, Y) == plain.score(X, y)


@pytest.mark.parametrize("shape", [(200, 5), (80_000, 20), (30, 300)])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_grouped_counts_are_repeated_rows(shape, classes, class_weight):
    soft, hard = grouped(*shape, classes)
    model, plain = (fit(*data, class_weight=class_weight, tol=1e-12) for data in (soft, hard))
    assert_same_model(model, plain, 1e-5)
    assert_allclose(model.loss_curve_[-1], plain.loss_curve_[-1], rtol=1e-11)
    assert_allclose(model.score(*soft), model.score(*hard), rtol=1e-11)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_model_is_recovered_from_its_own_probabilities(classes):
    X, y = make_data(classes=classes)
    teacher = fit(X, y)
    targets = teacher.predict_proba(X).astype(np.float32)
    assert_same_model(fit(X, targets, C=np.inf), teacher, 1e-6)
    assert_same_model(fit(X, targets, C=np.inf, solver="sgd"), teacher, 1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_column_of_zeros_is_a_class_without_weight(classes):
    (X, Y, weights), _ = grouped(200, 5, classes)
    with pytest.warns(UserWarning, match=r"classes \[1\] have no weight"):
        model = fit(X, np.insert(Y, 1, 0, axis=1), weights)
    expected = np.insert(fit(X, Y, weights).predict_proba(X), 1, 0, axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, 1], 'row 1 sums to 2.*multi_class="ovr"'),
        ([0, 0], "row 1 sums to 0"),
        ([-1, 2], "probabilities, but has -1 in row 1"),
        ([np.nan, 1], "has nan in row 1"),
    ],
)
@pytest.mark.parametrize("container", [list, sparse.csr_array])
def test_rows_that_are_no_distribution(row, message, container):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(3), container([[0, 1], row, [1, 0]]))
