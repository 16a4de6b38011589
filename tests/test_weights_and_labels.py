import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning

from .support import assert_optimal, assert_same_model, fit, make_data

binary_and_softmax = pytest.mark.parametrize("classes", [2, 3])


@binary_and_softmax
def test_heavy_rows_are_as_if_repeated(classes):
    X, y = make_data(60, classes=classes)
    counts = np.where(np.arange(60) % 20 == 5, 1000, 1)
    assert_same_model(fit(X, y, counts), fit(X.repeat(counts, axis=0), y.repeat(counts)), 1e-6)


@binary_and_softmax
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_rows_without_weight_are_as_if_absent(classes, C):
    X, y = make_data(classes=classes)
    kept = np.arange(200) % 3 == 0
    X[~kept] = 1e12
    settings = {"C": C, "class_weight": "balanced"}
    assert_same_model(fit(X, y, kept, **settings), fit(X[kept], y[kept], **settings))


def test_a_few_weighted_rows_among_many():
    X, y = make_data(100_000, 100)
    assert_optimal(fit(X, y, np.arange(len(y)) < 20), X[:20], y[:20])


@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_without_weight_stays_with_negligible_probability(classes):
    X, y = make_data(classes=classes)
    with pytest.warns(UserWarning, match=r"classes \[1\] have no weight"):
        model = fit(X, y, y != 1)
    probabilities = model.predict_proba(X * 100)
    assert_array_equal(model.classes_, np.arange(classes))
    assert np.isfinite(model.decision_function(X)).all()
    assert probabilities[:, 1].max() < 1e-30
    expected = fit(X[y != 1], y[y != 1]).predict_proba(X)
    assert_allclose(np.delete(model.predict_proba(X), 1, axis=1), expected, atol=1e-7)


def test_class_weights_multiply_sample_weights():
    X, y = make_data()
    weights = np.linspace(0.5, 2, 200)
    model = fit(X, y.astype(str), weights, class_weight={"0": 1, "1": 5})
    assert_optimal(model, X, y, weights * (1 + 4 * y))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, lambda w: pa.chunked_array([w])])
def test_weights_in_any_container_are_left_alone(container):
    X, y = make_data()
    weights = np.linspace(0.5, 2, 200)
    held = container(weights.copy())
    assert_same_model(fit(X, y, held), fit(X, y, weights), 0)
    assert_array_equal(np.asarray(held), weights)


def test_balanced_classes_have_equal_total_weight():
    X, y = make_data(classes=3)
    assert_optimal(fit(X, y, class_weight="balanced"), X, y, (200 / 3 / np.bincount(y))[y])


def test_an_unknown_key_is_an_error_only_if_a_class_has_none():
    X, y = make_data()
    assert_optimal(fit(X, y, class_weight={0: 1, 1: 2, 2: 9}), X, y, 1.0 + y)
    with pytest.raises(ValueError, match=r"keys \['1'\].*no key for the classes \[1\]"):
        fit(X, y, class_weight={0: 1, "1": 2})


@pytest.mark.parametrize(
    ("pair", "container"),
    [
        ((1, 2), np.array),
        ((-1, 1), np.array),
        ((-128, 127), lambda y: np.array(y, np.int8)),
        ((2**62, 2**62 + 1), np.array),
        ((0.0, 5.0), np.array),
        ((False, True), np.array),
        (("<b>no</b>", "sí"), list),
        (("no", "yes"), lambda y: np.array(y, object)),
        (("no", "yes"), pd.Series),
        (("no", "yes"), pd.Categorical),
        (("no", "yes"), lambda y: pd.Series(y, dtype=pd.CategoricalDtype(["yes", "?", "no"]))),
        ((3, 7), lambda y: pd.Series(y, dtype="Int64")),
        ((3, 10), lambda y: pd.Series(y, dtype="category")),
        ((3, 10), lambda y: pa.chunked_array([y]).dictionary_encode()),
        ((False, True), lambda y: pd.Series(y, dtype="boolean")),
        (("no", "yes"), lambda y: pl.Series(y, dtype=pl.Categorical)),
        (("no", "yes"), lambda y: pa.chunked_array([y])),
    ],
)
def test_predict_returns_the_labels_that_were_given(pair, container):
    X, y = make_data()
    labels, plain = container([pair[code] for code in y]), fit(X, y)
    model = fit(X, labels)
    assert_same_model(model, plain, 0)
    assert [(type(c), c) for c in model.classes_.tolist()] == [(type(c), c) for c in pair]
    assert model.predict(X).tolist() == [pair[code] for code in plain.predict(X)]
    assert model.score(X, labels) == plain.score(X, y)


def test_integers_beyond_64_bits():
    X, y = make_data()
    assert fit(X, [2**70 + int(code) for code in y]).classes_.tolist() == [2**70, 2**70 + 1]


def test_a_rare_string_label_is_found():
    X, y = make_data(5000)
    labels = np.array(["a", "c"])[y]
    labels[4321] = "b"
    assert_optimal(fit(X, labels), X, np.unique(labels, return_inverse=True)[1])


def test_a_column_of_labels_is_a_vector_with_a_warning():
    X, y = make_data()
    with pytest.warns(DataConversionWarning):
        assert_same_model(fit(X, y[:, None]), fit(X, y), 0)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (["a"] * 4, None, "only one class: 'a'"),
        ([0, 1, np.nan, 1], None, "missing label.*row 2"),
        (["a", "b", None, "a"], None, "missing label.*row 2"),
        (["a", "b", np.nan, "a"], None, "missing label.*row 2"),
        (pd.Series([0, 1, None, 1], dtype="Int64"), None, "missing label.*row 2"),
        (pd.Categorical(["a", "b", None, "a"]), None, "missing label.*row 2"),
        (pl.Series([0, 1, None, 1]), None, "missing label.*row 2"),
        (np.ma.masked_equal([0, 1, 9, 1], 9), None, "missing label.*row 2"),
        ([0, 1, 0.5, 1], None, r"continuous.*0\.5 at row 2"),
        (pd.Series(["a", "b", None, "a"]), None, "missing label.*row 2"),
        (pd.Series(["a", "b", 0, "a"]), None, "int and str"),
        ([0, "a", 0, "a"], None, "int and str, which cannot be sorted"),
        ([0, 1, 0], None, "4 rows and 3 labels"),
        (np.ones((4, 2, 2)), None, "dim"),
        ([0, 1, 0, 1], [1, 1, -1, 1], r"not negative, but is -1\.0 at row 2"),
        ([0, 1, 0, 1], [1, 1, np.nan, 1], "is nan at row 2"),
        ([0, 1, 0, 1], [1, 1, np.inf, 1], "is inf at row 2"),
        ([0, 1, 0, 1], [1, 1, 1], r"shape \(3,\), but X has 4 rows"),
        ([0, 1, 0, 1], [0, 0, 0, 0], "zero for every row"),
        ([0, 1, 0, 1], [1, 0, 1, 0], "at least 2 classes with weight"),
    ],
)
def test_bad_labels_and_weights(y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(4), y, weights)
