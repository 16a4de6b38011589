"""However X is held, the model is the same and X is left alone."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlogreg import gradient
from fastlogreg._input.table import Table
from fastlogreg._kernels.arrays import read_only

from .support import LAYOUTS, assert_same_model, fit, make_data

NAMES = list("abcde")


def small_integers():
    X, y = make_data(classes=3)
    return np.round(X).clip(0, None), y


def with_parts(X, change):
    matrix = sparse.csr_array(X)
    matrix.data, matrix.indices, matrix.indptr = change(matrix.data, matrix.indices, matrix.indptr)
    return matrix


def unsorted(X):
    return with_parts(X[:, ::-1], lambda data, indices, indptr: (data, 4 - indices, indptr))


def duplicated(X):
    return with_parts(X, lambda d, i, p: (d.repeat(2) / 2, i.repeat(2), 2 * p))


CONTAINERS = LAYOUTS | {
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    "big-endian": lambda X: X.astype(">f8"),
    "masked": np.ma.array,
    **{name: lambda X, name=name: X.astype(name) for name in ("int64", "uint8", "float16", "O")},
    "csr_matrix": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "csr of integers": lambda X: sparse.csr_array(X.astype(int)),
    "int64 indices": lambda X: with_parts(X, lambda d, i, p: (d, i.astype(int), p.astype(int))),
    "read-only csr": lambda X: with_parts(X, lambda *parts: map(read_only, parts)),
    "unsorted indices": unsorted,
    "duplicate indices": duplicated,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "mixed pandas": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32", 2: "Float64"}),
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "partly sparse pandas": lambda X: pd.DataFrame(X).astype(
        {1: pd.SparseDtype(int, 0), 2: pd.SparseDtype(float, 1), 3: pd.SparseDtype(float)}
    ),
    "pandas with a NaN label": lambda X: pd.DataFrame(X, columns=[1, 2, 3, 4, np.nan]),
    "arrow batch": lambda X: pa.record_batch(list(X.T), NAMES),
    "polars": lambda X: pl.DataFrame(X, NAMES).cast({"a": pl.Int8}),
    "arrow": lambda X: pa.table(list(X.T), NAMES),
}


def contents(X):
    if sparse.issparse(X) and X.format == "csr":
        return pickle.dumps((X.data, X.indices, X.indptr))
    if isinstance(X, pd.DataFrame):
        return [column.tolist() for _, column in X.items()]
    return np.asarray(X.toarray() if sparse.issparse(X) else X, float).tobytes()


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_model(container):
    X, y = small_integers()
    held, plain, weights = CONTAINERS[container](X), fit(X, y), np.ones(len(y))
    before = contents(held), y.tobytes(), weights.tobytes()
    model = fit(held, y, weights)
    assert_same_model(model, plain)
    assert_allclose(model.predict_proba(held), plain.predict_proba(X), atol=1e-7)
    assert (contents(held), y.tobytes(), weights.tobytes()) == before


def test_booleans():
    X, y = make_data()
    assert_same_model(fit(X > 0, y), fit((X > 0).astype(float), y))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("intercept", [True, False])
def test_large_one_hot_arrays_are_fitted_as_sparse(order, intercept):
    numbers, y = make_data(60_000, 2)
    X = np.zeros((60_000, 150), order=order)
    X[:, [0, -1]], X[np.arange(60_000), 1 + np.arange(60_000) % 148] = numbers, 1
    X[5] = 0
    expected = fit(sparse.csr_array(X), y, fit_intercept=intercept)
    assert_same_model(fit(X, y, fit_intercept=intercept), expected, 0)
    X[59_999, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 59999, column 7"):
        fit(X, y)


def test_memory_mapped_arrays(tmp_path):
    def mapped(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    X, y = small_integers()
    for held in (mapped(X), with_parts(X, lambda *parts: map(mapped, parts))):
        assert_same_model(fit(held, mapped(y)), fit(X, y))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dense_data_is_not_copied(order, dtype):
    X = np.ones((10, 3), dtype, order)
    for held in (X, pd.DataFrame(X, copy=False)):
        assert np.shares_memory(Table.of(held).numbers, X)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("value", [10**6, -1])
def test_coordinates_outside_the_shape(axis, value):
    X, y = make_data()
    broken = sparse.coo_array(X)
    broken.coords[axis][3] = value
    with pytest.raises(ValueError, match="index"):
        fit(broken, y)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 3, 10**6), ("indices", 3, -1), ("indptr", 2, 10**6), ("indptr", 0, -5)],
)
def test_indices_outside_the_shape(kind, part, at, value):
    X, y = make_data()
    model, broken = fit(X, y), kind(X)
    getattr(broken, part)[at] = value
    for use in (lambda: fit(broken, y), lambda: model.predict(broken)):
        with pytest.raises(ValueError, match="malformed"):
            use()


@pytest.mark.parametrize("container", ["row-major", "column-major", "csr", "pandas"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("shape", [(200, 5, 2), (100_000, 5, 3)])
def test_the_first_value_that_is_not_finite_is_named(container, value, word, shape):
    X, y = make_data(*shape)
    model = fit(CONTAINERS[container](X), y)
    X[-3, 4] = X[-2, 1] = value
    held, message = CONTAINERS[container](X), f"{word} at row {len(X) - 3}, column 4"
    for use in (lambda X: fit(X, y), model.predict, model.predict_proba, model.decision_function):
        with pytest.raises(ValueError, match=message):
            use(held)


def test_nan_in_a_wide_or_a_rare_column():
    X, y = make_data(20, 400)
    X[3, 300] = np.nan
    for held in (X, sparse.csr_array(([np.nan, 1], ([3, 4], [300, 7])), (20, 10**6))):
        with pytest.raises(ValueError, match="NaN at row 3, column 300"):
            fit(held, y)


@pytest.mark.parametrize("names", [NAMES, [10, 11, 12, 13, 14]])
def test_reordered_columns_are_named(names):
    X, y = make_data()
    frame = pd.DataFrame(X, columns=names)
    with pytest.raises(ValueError, match=f"column 0 is {names[-1]!r}, not {names[0]!r}"):
        fit(frame, y).predict(frame[names[::-1]])


def test_other_frames_with_other_columns():
    X, y = make_data()
    batch = pa.record_batch(list(X.T), NAMES)
    with pytest.raises(ValueError, match="column 0 is 'e', not 'a'"):
        fit(batch, y).predict(batch.select(NAMES[::-1]))
    with pytest.raises(ValueError, match="column 0 is 10, not 0"):
        fit(pd.DataFrame(X), y).predict(pd.DataFrame(X, columns=range(10, 15)))


def test_sparse_frames_stay_sparse():
    frame = pd.get_dummies(pd.DataFrame({"size": 1.0, "city": list("abcd")}), sparse=True)
    assert Table.of(frame).numbers.nnz == 8


def test_a_missing_value_among_objects_is_named():
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        fit(np.array([[1], [pd.NA]], object), [0, 1])


def test_feature_names_belong_to_the_latest_fit():
    X, y = make_data()
    model = fit(pl.DataFrame(X, NAMES), y)
    assert_array_equal(model.feature_names_in_, NAMES)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_functions_name_text_columns(frame):
    with pytest.raises(ValueError, match="not numeric: 'city'"):
        gradient(frame({"size": [1, 2], "city": ["1", "2"]}), [0, 1], [[0, 0]], 0)


def test_too_many_coefficients_are_refused():
    with pytest.raises(ValueError, match="limit of 1,073,741,824 coefficients"):
        fit(sparse.eye_array(2000, 10**6, format="csr"), np.arange(2000))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_row_that_is_not_finite_is_named(value, dtype):
    model = fit(*make_data())
    with pytest.raises(ValueError, match="at row 0, column 1"):
        model.predict(np.array([[0, value, 0, 0, 0]], dtype))


@pytest.mark.parametrize("dtype", [bool, float])
def test_duplicate_entries_count_as_in_the_dense_matrix(dtype):
    rng = np.random.default_rng(0)
    parts = np.ones(600, dtype), rng.integers(5, size=600), np.arange(0, 601, 3)
    X, y = sparse.csr_array(parts, (200, 5)), rng.integers(2, size=200)
    model, expected = fit(X, y), fit(X.toarray(), y)
    assert_same_model(model, expected)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X.toarray()), atol=1e-7)
