"""L1, the elastic net, penalty factors, bounds and offsets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import Batches, LogisticRegression, load, save, to_sklearn

from .support import (
    LAYOUTS,
    assert_meets_the_conditions,
    assert_same_model,
    draw_labels,
    fit,
    make_data,
    make_frame,
    one_hot,
    word_counts,
)
from .test_streams import Reader, assert_same_fit


@pytest.fixture(params=["all free", "working sets", "products"])
def _route(request, monkeypatch):
    """Takes small problems down the ways of large ones."""
    if request.param != "all free":
        monkeypatch.setattr("fastlogreg._solvers.minimise._ALL_FREE_PASSES", 0)
        monkeypatch.setattr("fastlogreg._solvers.working_sets._LEAST_NEWCOMERS", 1)
    if request.param == "products":
        monkeypatch.setattr("fastlogreg._solvers.rungs.MAX_ENTRIES", 0)


@pytest.mark.usefixtures("_route")
@given(
    shape=st.tuples(st.integers(8, 150), st.integers(1, 25), st.integers(2, 4)),
    l1_ratio=st.sampled_from([0.0, 0.3, 1.0]),
    C=st.sampled_from([0.01, 1.0, 30.0]),
    layout=st.sampled_from(["row-major", "column-major", "csr"]),
    seed=st.integers(0, 10**6),
)
def test_random_problems_meet_the_optimality_conditions(shape, l1_ratio, C, layout, seed):
    rng, (rows, columns, classes) = np.random.default_rng(seed), shape
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))
    y = draw_labels(X, classes, rng, signal=2)
    X = (X + rng.choice([0, 10], columns)) * 10.0 ** rng.integers(-2, 3, columns)

    def perhaps(value):
        return value if rng.random() < 0.5 else None

    lower = rng.choice([-np.inf, -0.1, 0, 0.001], columns)
    settings = {
        "penalty_factor": perhaps(rng.choice([0.2, 1, 5], columns)),
        "bounds": perhaps((lower, np.maximum(lower, rng.choice([np.inf, 0, 0.3], columns)))),
        "fit_intercept": bool(rng.random() < 0.8),
    }
    weights = perhaps(rng.exponential(size=rows))
    offset = perhaps(rng.normal(size=rows if classes == 2 else (rows, classes)))
    model = LogisticRegression(C=C, l1_ratio=l1_ratio, **settings)
    model.fit(LAYOUTS[layout](X), y, weights, offset)
    assert_meets_the_conditions(model, X, y, weights, offset)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
def test_the_objective_is_scikit_learns(classes, l1_ratio):
    X, y = make_data(200, 8, classes)
    settings = {"C": 0.05, "l1_ratio": l1_ratio}
    peer = linear_model.LogisticRegression(**settings, solver="saga", tol=1e-12, max_iter=10**5)
    model = fit(X, y, **settings)
    assert_same_model(model, peer.fit(X, y), 1e-6)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert_allclose(to_sklearn(model).predict_proba(X), model.predict_proba(X), atol=1e-14)


@pytest.mark.usefixtures("_route")
@pytest.mark.parametrize("C", [1e-3, 1, 1e3])
def test_raw_duplicate_and_constant_columns(C):
    X, y = load_breast_cancer(return_X_y=True)
    X = np.column_stack([X, X[:, 3], 2 * X[:, 21], np.ones(len(y)), 0 * y, X[:, 0] * 1e3 + 1.7e9])
    model = fit(X, y, C=C, l1_ratio=1)
    assert_meets_the_conditions(model, X, y)
    assert not model.coef_[0, [21, 32, 33]].any()


@pytest.mark.parametrize(
    "make",
    [
        lambda: word_counts(2, 100_000),
        lambda: word_counts(4, 3000),
        lambda: make_data(60, 3000, 2),
        lambda: make_data(500, 300, 6, signal=3),
        lambda: make_data(80_000, 20, 3),
    ],
)
@pytest.mark.parametrize("settings", [{"l1_ratio": 1}, {"l1_ratio": 0.5}, {"bounds": (0, None)}])
def test_large_problems(make, settings):
    X, y = make()
    assert_meets_the_conditions(fit(X, y, **settings), X, y)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs"])
@pytest.mark.parametrize("shape", [(50, 400, 2), (3000, 60, 12)])
def test_factors_on_the_l2_penalty(solver, shape):
    X, y = make_data(*shape)
    factors = np.r_[0, np.linspace(0.1, 30, shape[1] - 1)]
    assert_meets_the_conditions(fit(X, y, penalty_factor=factors, solver=solver), X, y)


def test_an_outlier_hides_no_shift_over_the_classes():
    X, y = make_data(300, 3, 4, signal=3)
    X[7, 0], X[9, 0], X[11, 1] = 1e9, -1e9, 1e10
    coef = fit(X, y, l1_ratio=0.99, C=100).coef_

    def penalty(shift):
        return (0.99 * np.abs(coef + shift) + 0.005 * (coef + shift) ** 2).sum(axis=0)

    assert (np.minimum(penalty(1e-4), penalty(-1e-4)) >= penalty(0)).all()


@pytest.mark.usefixtures("_route")
def test_bounds_may_leave_nothing_to_fit():
    assert (fit(*make_data(), bounds=(1, 1), fit_intercept=False).coef_ == 1).all()


def test_gradient_descent_takes_factors_and_offsets_but_no_kinks():
    X, y = make_data()
    offset, settings = np.linspace(-8, 8, len(y)), {"penalty_factor": [0, 1, 50, 1, 1]}
    lowest = LogisticRegression(**settings).fit(X, y, offset=offset).loss_curve_[-1]
    for solver in ("gd", "sgd"):
        model = LogisticRegression(solver=solver, **settings).fit(X, y, offset=offset)
        assert model.loss_curve_[-1] == pytest.approx(lowest, rel=1e-3)
    with pytest.raises(ValueError, match="no L1 penalty and no bounds"):
        fit(X, y, solver="sgd", l1_ratio=0.1)


def test_one_vs_rest_is_one_model_for_each_class():
    X, y = make_data(300, 8, 3)
    offset, settings = X[:, :3] / 2, {"C": 0.1, "l1_ratio": 1, "bounds": (None, 0.4)}
    model = LogisticRegression(multi_class="ovr", **settings).fit(X, y, offset=offset)
    for k in range(3):
        own = LogisticRegression(**settings).fit(X, y == k, offset=offset[:, k])
        assert_array_equal(model.coef_[k], own.coef_[0])


@pytest.mark.usefixtures("_route")
def test_factors_and_bounds_go_by_name_and_cover_all_levels():
    X, y = make_frame(classes=3)
    settings = {"C": 0.2, "l1_ratio": 0.8}
    model = fit(X, y, **settings, penalty_factor={"city": 3, "age": 0}, bounds=({"size": 0}, None))
    lower = np.where(np.isin(np.arange(10), [1, 2, 3]), 0, -np.inf)
    plain = fit(
        one_hot(X),
        y,
        **settings,
        penalty_factor=[0, 1, 1, 1, 1, 3, 3, 3, 3, 1],
        bounds=(lower, None),
    )
    assert_meets_the_conditions(plain, one_hot(X), y)
    assert_same_model(model, plain, 1e-4)
    assert_allclose(model.coef_[:, 0].sum(), 0, atol=1e-15)
    series = pd.Series({"city": 3, "age": 0})
    assert_array_equal(model.coef_.copy(), model.set_params(penalty_factor=series).fit(X, y).coef_)


def test_a_series_goes_by_its_index_on_an_array_too():
    lower = pd.Series({4: 3.0, 0: -9, 1: -9, 2: -9, 3: -9})
    assert fit(*make_data(), bounds=(lower, None)).coef_[0, 4] == 3


def test_an_unpenalised_category_has_a_reference_level():
    X, y = make_frame()
    coef = fit(X, y, penalty_factor={"city": 0}, bounds=({"city": 0.01}, None)).coef_[0]
    assert coef[5] == 0
    assert coef[6:9].min() >= 0.01
    assert coef[1:4].all()


def test_bounds_alone_can_stop_a_separation_or_leave_it():
    X, y = make_data()
    X[:, 0] = (np.arange(len(y)) < 30) & (y == 1)
    assert fit(X, y, C=np.inf, bounds=(None, [2, None, None, None, None])).coef_[0, 0] == 2
    for settings in ({"C": np.inf, "bounds": (0, None)}, {"l1_ratio": 1, "penalty_factor": {0: 0}}):
        with pytest.warns(ConvergenceWarning, match="separated"):
            assert not fit(X, y, **settings).converged_


@pytest.mark.filterwarnings("ignore:The classes .* have no weight")
@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_without_weight_is_as_if_absent(classes):
    X, y = make_data(300, 4, classes)
    kept, offset = y > 0, X[:, :classes]
    settings = {"l1_ratio": 1, "bounds": (0, None)}
    model = LogisticRegression(**settings).fit(X + 1000, y, kept * 1.0, offset)
    own = offset[:, 1:] if classes > 3 else offset[:, 2] - offset[:, 1]
    other = LogisticRegression(**settings).fit(X[kept] + 1000, y[kept], offset=own[kept])
    assert model.coef_.min() >= 0
    assert_allclose(
        model.predict_proba(X + 1000, offset)[:, 1:], other.predict_proba(X + 1000, own), atol=1e-6
    )


def test_an_offset_is_a_column_with_a_fixed_coefficient(tmp_path):
    X, y = make_frame()
    offset = X["age"] / 10 + 40
    model = LogisticRegression().fit(X.drop(columns="age"), y, offset=offset)
    fixed = fit(X.assign(age=offset), y, bounds=({"age": 1}, {"age": 1}))
    save(model, tmp_path / "model")
    model, X = load(tmp_path / "model"), X.drop(columns="age")
    assert_allclose(model.coef_, fixed.coef_[:, 1:], atol=1e-6)
    assert_allclose(model.decision_function(X, offset), model.decision_function(X, 0) + offset)
    assert model.score(X, y, offset=offset) == np.mean(model.predict(X, offset) == y)
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.predict(X)
    with pytest.raises(ValueError, match="no offset"):
        to_sklearn(LogisticRegression().fit(X[["income"]], y, offset=offset))
    assert model.fit(X, y).predict(X).shape == y.shape


@pytest.mark.usefixtures("small_reservoir", "_route")
def test_streams_take_the_same_solver():
    X, y = make_data(6000, 12, 3)
    offset, source = X[:, :3] / 3, Batches(Reader(X, y, size=2500))
    settings = {"C": 0.005, "l1_ratio": 0.9, "bounds": (-0.3, None)}
    model = LogisticRegression(**settings).fit(source, offset=offset)
    assert_meets_the_conditions(model, X, y, offset=offset)
    assert_allclose(model.predict_proba(source, offset), model.predict_proba(X, offset))
    assert_same_fit(fit(source, None, **settings), fit(X, y, **settings), X)


def test_a_warm_start_at_the_optimum_and_too_few_iterations():
    X, y = word_counts(2, 5000)
    model = fit(X, y, l1_ratio=1, warm_start=True)
    assert model.fit(X, y).n_iter_[0] <= 1
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert fit(X, y, l1_ratio=1, max_iter=2).n_iter_[0] == 2


@pytest.mark.parametrize(
    ("settings", "offset", "message"),
    [
        ({"l1_ratio": 1.5}, None, "l1_ratio"),
        ({"penalty_factor": [1, 1]}, None, r"shape \(2,\), but X has 5 columns"),
        ({"penalty_factor": {"city": -1}}, None, "negative or infinite for column 'city'"),
        ({"penalty_factor": {"town": 1}}, None, r"names the columns \['town'\]"),
        ({"penalty_factor": "none"}, None, "one number for each column"),
        ({"bounds": (0, 1, 2)}, None, "a pair"),
        ({"bounds": [(0, 1), (0, 1)]}, None, "not a pair for each column"),
        ({"bounds": (np.nan, 1)}, None, "must not be NaN"),
        ({"bounds": (0, {"income": -1})}, None, "cross for column 'income'"),
        ({}, np.zeros(599), r"offset has shape \(599,\)"),
        ({}, np.zeros(600), r"must have the shape \(n, 3\)"),
        ({}, np.full((600, 3), np.inf), "offset must be finite"),
    ],
)
def test_bad_settings_name_their_cause(settings, offset, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**settings).fit(*make_frame(classes=3), offset=offset)


@pytest.mark.parametrize("holder", [np.array, sparse.csr_array])
def test_nan_is_named(holder):
    X, y = make_data(50, 2000)
    X[3, 1500] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3, column 1500"):
        fit(holder(X), y, l1_ratio=1)
