"""Dataframes with category and text columns."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import cross_val_score

from fastlogreg import GradientDescent, LogisticRegression
from fastlogreg._data.memory import MemorySource
from fastlogreg._data.source import Part
from fastlogreg._datasets.census import Census
from fastlogreg._input.chunk import Batch, Chunk, Reading
from fastlogreg._objective.grams import Sampling
from fastlogreg._objective.hessian import loss_hessian
from fastlogreg._objective.objective import Objective

from . import reference
from .support import SOLVERS, assert_optimal, assert_same_model, fit, make_frame, one_hot

NAMES = ["age", "size=S", "size=M", "size=L", "income"]
NAMES += ["city=Bern", "city=Oslo", "city=Rome", "city=<missing>", "member"]
SIZES = pl.Enum(["S", "M", "L"])
HOLDERS = {
    "pandas": lambda X: X,
    "objects": lambda X: X.astype({"city": object, "age": object}),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "sparse numbers": lambda X: X.astype({"member": pd.SparseDtype(bool, False)}),
    "polars": lambda X: pl.from_pandas(X).cast({"size": SIZES}),
    "polars categorical": lambda X: pl.from_pandas(X).cast({"size": SIZES, "city": pl.Categorical}),
    "arrow": pa.table,
    "arrow chunks": lambda X: pa.concat_tables([pa.table(X)[:7], pa.table(X)[7:]]),
}


@given(st.integers(1, 70), st.integers(0, 10), st.sampled_from([1, 3, 9]), st.integers(0, 99))
def test_the_products_of_codes_match_the_reference(rows, numbers, outputs, seed):
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=rows) for _ in range(numbers)]
    columns += [pd.Categorical(rng.integers(0, size, rows), range(size)) for size in (1, 3, 11)]
    columns = [columns[at] for at in rng.permutation(len(columns))]
    y, weights = rng.integers(0, max(outputs, 2), rows), np.full(rows, 1 / rows)
    chunk = Chunk.of(Batch(pd.DataFrame(dict(enumerate(columns))), y), Reading())
    layout = Census.of(chunk).layout(unpenalised=range(seed % 2 * len(columns)))
    X = np.column_stack([pd.get_dummies(c) if c.dtype == "category" else c for c in columns]) * 1.0
    X[:, layout.idle()] = 0
    part = Part(0, layout.block(chunk.table, True), y.astype(np.int32), weights)
    objective = Objective(MemorySource.of(part, outputs, 1), 0.0, True, np.ones(2))
    theta = rng.normal(size=(outputs, X.shape[1] + 1))
    point = objective.evaluate(theta.T.copy())
    hessian = loss_hessian(objective, point.coef, Sampling(), np.arange(outputs))
    assert point.value == pytest.approx(reference.cross_entropy(X, y, theta), rel=1e-12)
    assert_allclose(point.gradient.T, reference.gradient(X, y, theta), atol=1e-13)
    assert_allclose(hessian.reshape(theta.size, -1), reference.hessian(X, y, theta), atol=1e-13)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_library_gives_the_model_of_one_hot_columns(holder, classes):
    X, y = make_frame(classes=classes)
    held, expanded = HOLDERS[holder](X), one_hot(X)
    model, plain = fit(held, y), fit(expanded, y)
    assert_same_model(model, plain)
    assert model.coef_names_.tolist() == NAMES
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (5, list(X))
    assert_allclose(model.predict_proba(held), plain.predict_proba(expanded), atol=1e-8)
    assert_allclose(model.predict_proba(X), model.predict_proba(held), rtol=1e-13)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_every_solver_reaches_the_optimum_on_many_rows(solver, fit_intercept):
    X, y = make_frame(60_000, classes=3)
    assert_optimal(fit(X, y, solver=solver, fit_intercept=fit_intercept), one_hot(X), y)


@pytest.mark.parametrize("solver", ["sgd", GradientDescent(batch_size=64, momentum=0.5), "gd"])
def test_gradient_descent_works_on_codes(solver):
    X, y = make_frame()
    model = fit(X, y, solver=solver)
    assert model.loss_curve_[-1] < fit(X, y).loss_curve_[-1] * (1 + 1e-3)


def test_one_vs_rest_and_frames_without_numbers():
    X, y = make_frame(classes=4)
    model = fit(X[["size", "city"]], y, multi_class="ovr")
    assert_same_model(model, fit(one_hot(X)[:, [1, 2, 3, 5, 6, 7, 8]], y, multi_class="ovr"))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("fit_intercept", "references"), [(True, [1, 5]), (False, [5])])
def test_without_a_penalty_the_first_level_is_the_reference(classes, fit_intercept, references):
    X, y = make_frame(classes=classes)
    model = fit(X, y, C=np.inf, fit_intercept=fit_intercept)
    plain = fit(np.delete(one_hot(X), references, 1), y, C=np.inf, fit_intercept=fit_intercept)
    assert not model.coef_[:, references].any()
    assert_allclose(np.delete(model.coef_, references, 1), plain.coef_, atol=1e-7)
    assert_allclose(model.intercept_, plain.intercept_, atol=1e-7)


def test_a_level_without_weight_is_no_reference_and_was_not_seen():
    X, y = make_frame()
    kept = (X["size"] != "S").to_numpy()
    model = fit(X, y, kept * 1.0, C=np.inf)
    assert not model.coef_[0, [1, 2]].any()
    assert_same_model(model, fit(X[kept], y[kept], C=np.inf))
    with pytest.raises(ValueError, match=r"'S' in column 'size'.*reference level"):
        model.predict(X)


@pytest.mark.filterwarnings("ignore:The classes .* have no weight")
def test_a_level_whose_class_has_no_weight_was_not_seen():
    X, y = make_frame(classes=3)
    X.loc[y == 2, "city"] = "Aarau"
    model = fit(X, y, C=np.inf, class_weight={2: 0})
    assert model.converged_
    assert not model.coef_[:, [5, 6]].any()


def test_levels_are_matched_by_value():
    X, y = make_frame()
    X["age"] = (X["age"] // 30).astype("category")
    model = fit(X, y)
    recoded = X.assign(size=X["size"].cat.set_categories(["XL", "L", "M", "S"]))
    for other in (recoded, X.astype({"size": str, "city": "category", "age": float})):
        assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    for holder in (pl.from_pandas, pa.table):
        held = holder(X.astype({"age": int}))
        assert_array_equal(model.predict_proba(held), model.predict_proba(X))
    row = X[X["city"].isna()][:1]
    assert_array_equal(model.predict_proba(row.assign(city=np.nan)), model.predict_proba(row))


def test_an_unseen_level_has_no_effect_and_one_warning():
    X, y = make_frame()
    model, new = fit(X, y), X.copy()
    new.loc[:2, "city"], new.loc[5, "size"] = "Lima", None
    expanded = one_hot(new)
    with pytest.warns(UserWarning, match=r"'Lima' in column 'city' \(3 rows\), a missing") as told:
        scores = model.decision_function(new)
    assert [warning.filename for warning in told] == [__file__]
    assert_allclose(scores, expanded @ model.coef_[0] + model.intercept_, atol=1e-12)
    with pytest.raises(ValueError, match="'Lima' in column 'city'"):
        model.set_params(unknown_levels="error").predict(new)


def test_cross_validation_survives_a_level_of_one_row():
    X, y = make_frame()
    X.loc[0, "city"] = "Lima"
    with pytest.warns(UserWarning, match="Lima"):
        assert cross_val_score(LogisticRegression(), X, y, error_score="raise").min() > 0.55


@pytest.mark.parametrize("holder", [lambda X: X, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.array([1, None] * 300, "Int64"), r"NaN at row 1, column 5 \('bad'\). Impute"),
        (pd.array([True, None] * 300, "boolean"), r"NaN at row 1, column 5 \('bad'\)"),
        ([np.nan] * 600, r"NaN at row 0, column 5 \('bad'\)"),
        (pd.date_range("2020", periods=600), "'bad'.*Turn a date"),
        ([f"{n / 7}" for n in range(600)], "'bad' has 600 distinct values.*identifier"),
    ],
)
def test_unusable_columns_are_named(holder, column, message):
    X, y = make_frame()
    with pytest.raises(ValueError, match=message):
        fit(holder(X.assign(bad=column)), y)


def test_other_types_at_predict_are_refused():
    X, y = make_frame()
    model = fit(X, y)
    with pytest.raises(ValueError, match="where the fit had numbers: 'age'"):
        model.predict(X.astype({"age": str}))
    with pytest.raises(ValueError, match="must be a dataframe"):
        model.predict(np.zeros((2, 5)))
    with pytest.raises(ValueError, match="features"):
        fit(X.set_axis(range(5), axis=1), y).predict(X.set_axis(range(5), axis=1).iloc[:, :2])
    with pytest.raises(ValueError, match="mixed values"):
        fit(X.assign(city=[1, "a"] * 300), y)


def test_many_levels_are_not_expanded():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 20_000, 50_000)
    X = pd.DataFrame({"user": pd.Categorical(codes), "x": rng.normal(size=len(codes))})
    y = rng.random(len(codes)) < 0.2 + 0.5 * (codes % 2)
    fit(X, y)
    tracemalloc.start()
    model = fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # dense columns would take 7 GB
    assert_same_model(model, fit(as_sparse(X), y), 1e-3)


def as_sparse(X):
    codes = X["user"].cat.codes.to_numpy(int)
    levels = sparse.csr_array((np.ones(len(X)), codes, np.arange(len(X) + 1)))
    return sparse.hstack([levels, X[["x"]].to_numpy()], "csr")


def test_partial_fit_learns_listed_levels_later_and_refuses_others():
    X, y = make_frame()
    first, model = (X["size"] != "L").to_numpy(), LogisticRegression(solver="sgd")
    assert model.partial_fit(X[first], y[first], [0, 1]).coef_[0, 3] == 0
    assert model.partial_fit(X, y).coef_[0, 3] != 0
    assert model.predict(X).shape == y.shape
    with pytest.raises(ValueError, match=r"'city' has the new levels \['Lima'\]"):
        model.partial_fit(X.assign(city="Lima"), y)


def test_a_warm_start_needs_the_same_levels():
    X, y = make_frame()
    model = fit(X, y, warm_start=True)
    assert model.fit(X, y).n_iter_[0] <= 1
    renamed = X.assign(city=X["city"].replace("Bern", "Zug"))
    assert_array_equal(model.fit(renamed, y).coef_, fit(renamed, y).coef_)
