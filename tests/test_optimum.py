"""Whole fits reach the optimum, on every route that the solver can take."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder

from fastlogreg import LogisticRegression
from fastlogreg._objective import objective
from fastlogreg._objective.objective import Objective
from fastlogreg._solvers import rungs

from . import reference
from .support import (
    LAYOUTS,
    SOLVERS,
    assert_optimal,
    assert_provably_optimal,
    draw_labels,
    fit,
    make_data,
    theta_of,
    word_counts,
)


@st.composite
def raw_data(draw):
    """Correlated, heavy-tailed, imbalanced, shifted and scaled, each to a random degree."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, columns = draw(st.integers(20, 600)), draw(st.integers(1, 25))
    classes = draw(st.sampled_from([2, 3, 6]))
    decay, tails, imbalance, shift, scale = (draw(st.floats(0, top)) for top in (2, 1.5, 3, 5, 4))
    mixing = rng.standard_normal((columns, columns)) * np.arange(1, columns + 1)[:, None] ** -decay
    X = rng.standard_normal((rows, columns)) @ mixing * np.exp(rng.normal(0, tails, (rows, 1)))
    y = draw_labels(X, classes, rng, draw(st.floats(0.3, 10)), rng.normal(0, imbalance, classes))
    intercept = draw(st.booleans())
    X += rng.standard_normal(columns) * 10 ** (shift if intercept else shift / 3)
    X *= 10 ** rng.uniform(-scale, scale, columns)
    return X, y, 10 ** rng.uniform(-2, 2, rows) if draw(st.booleans()) else None, intercept


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=100)
@given(
    data=raw_data(),
    log_C=st.floats(-4, 4),
    layout=st.sampled_from(["row-major", "column-major", "csr"]),
    dtype=st.sampled_from([np.float64, np.float32]),
)
def test_random_raw_data(solver, data, log_C, layout, dtype):
    X, y, weights, intercept = data
    X = LAYOUTS[layout](X.astype(dtype))
    model = fit(X, y, weights, C=10**log_C, solver=solver, fit_intercept=intercept)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(80_000, 30, 2), (30_000, 10, 9), (2000, 60, 12), (60, 400, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_sampled_starts_float32_passes_and_the_row_space(solver, shape, intercept):
    X, y = make_data(*shape)
    X[:, 1:] += X[:, :1]
    assert_optimal(fit(X, y, solver=solver, fit_intercept=intercept), X, y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("entries", [1, 2000, 4000])
@pytest.mark.parametrize("intercept", [True, False])
def test_without_room_for_the_hessian_or_the_curvature(monkeypatch, solver, entries, intercept):
    monkeypatch.setattr(rungs, "MAX_ENTRIES", entries)
    monkeypatch.setattr(objective, "CURVATURE_BYTES", 0)
    X, y = make_data(500, 19, 8)
    X = (X + X[:, :1] + 1) * np.logspace(-1, 1, 19)
    assert_optimal(fit(X, y, solver=solver, fit_intercept=intercept), X, y)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_tied_outliers_do_not_fool_coarse_curvature(monkeypatch, seed):
    X, y = make_data(230, 23, 4, seed)
    X[:2, 0] = 1e8  # in rows of two classes, whose coefficients must then agree
    lowest = fit(X, y, solver="newton").loss_curve_[-1]
    monkeypatch.setattr(rungs, "MAX_ENTRIES", 3000)
    model = fit(X, y)
    assert not model.converged_ or model.loss_curve_[-1] <= lowest * (1 + 1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("classes", "columns"), [(2, 8000), (2, 300_000), (12, 100_000)])
@pytest.mark.parametrize("intercept", [True, False])
def test_large_sparse_data(solver, classes, columns, intercept):
    X, y = word_counts(classes, columns)
    model = fit(X, y, solver=solver, fit_intercept=intercept)
    assert_provably_optimal(model, X, y)
    assert not model.coef_[:, np.setdiff1d(np.arange(columns), X.indices)].any()
    assert model.set_params(warm_start=True).fit(X, y).n_iter_[0] <= 1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_unpenalised_fits_end_within_a_thousandth_of_a_standard_error(solver, classes):
    X, y = make_data(200_000, 8, classes)
    error = theta_of(fit(X, y, C=np.inf, solver=solver)) - (best := reference.optimum(X, y, np.inf))
    assert len(y) * error.ravel() @ reference.hessian(X, y, best) @ error.ravel() < 1e-3**2


@pytest.mark.parametrize("classes", [2, 4])
def test_small_problems_end_at_rounding_level(classes):
    X, y = make_data(classes=classes)
    assert_allclose(theta_of(fit(X, y)), reference.optimum(X, y), atol=1e-8)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_fits_repeat_bit_for_bit(threads):
    for X, y in (make_data(60_000, 20, 4), word_counts(3, 50_000)):
        assert_array_equal(*(theta_of(fit(X, y, n_jobs=threads)) for _ in range(2)))


@pytest.mark.parametrize("seed", [7, np.random.RandomState(7), np.random.default_rng(7)])
def test_the_seed_does_not_change_the_optimum(seed):
    X, y = make_data(60_000, 30)
    assert_optimal(fit(X, y, random_state=seed), X, y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_loss_curve_falls_to_the_objective(solver):
    X, y = make_data(2000, 40, 5)
    model = fit(X, y, C=0.5, solver=solver)
    assert model.loss_curve_.shape == tuple(model.n_iter_)
    assert (np.diff(model.loss_curve_) < 1e-12).all()
    assert_allclose(model.loss_curve_[-1], reference.objective(X, y, theta_of(model), 0.5), 1e-12)


@pytest.mark.parametrize("max_iter", [0, 1, 2])
def test_too_few_iterations_are_reported(max_iter):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = fit(*make_data(signal=3), max_iter=max_iter)
    assert not model.converged_
    assert model.n_iter_[0] == max_iter


@pytest.mark.parametrize("shape", [(200, 5, 2), (60_000, 20, 4), (3000, 80, 12), (50, 500, 2)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_warm_start_at_the_optimum_takes_one_iteration(shape, solver):
    X, y = make_data(*shape)
    model = fit(X + 100, y, warm_start=True, solver=solver).fit(X + 100, y)
    assert model.converged_
    assert model.n_iter_[0] <= 1


def test_a_warm_start_after_labels_or_names_changed_is_a_cold_fit():
    X, y = make_data(columns=3)
    frame = pd.DataFrame(X, columns=list("abc"))
    for data in ((frame, y + 1), (frame[list("cab")], y), (frame.add_prefix("new "), y)):
        model = fit(frame, y, warm_start=True).fit(*data)
        assert_array_equal(model.loss_curve_, fit(*data).loss_curve_)


def test_a_warm_start_on_other_data_reaches_that_optimum():
    model = fit(*make_data(), warm_start=True)
    X, y = make_data(seed=1)
    assert_optimal(model.fit(X * 1e4, y), X * 1e4, y)


@pytest.mark.parametrize("change", [{"columns": 6}, {"classes": 3}])
def test_a_warm_start_after_the_shape_changed_is_a_cold_fit(change):
    model, data = LogisticRegression(warm_start=True).fit(*make_data()), make_data(**change)
    assert_array_equal(theta_of(model.fit(*data)), theta_of(fit(*data)))


@pytest.fixture
def passes(monkeypatch):
    counted, original = [], Objective._pass

    def counting(*arguments):
        counted.append(None)
        return original(*arguments)

    monkeypatch.setattr(Objective, "_pass", counting)
    return counted


@pytest.mark.parametrize("classes", [2, 3])
def test_nested_categories_of_many_levels_take_few_passes(classes, passes):
    rng = np.random.default_rng(0)
    shop, customer = (7000 ** rng.random((2, 60_000))).astype(int)
    day = rng.integers(60, size=60_000)
    codes = np.column_stack([shop % 100, shop % 10, day, day // 7, day % 7, customer])
    X = OneHotEncoder().fit_transform(codes)
    y = draw_labels(X, classes, rng)
    assert_provably_optimal(fit(X, y, C=10, tol=1e-10), X, y)
    assert len(passes) < 120


@pytest.mark.parametrize("classes", [2, 3])
def test_thousands_of_correlated_dense_columns(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 20)) @ rng.normal(size=(20, 2950)) + rng.normal(size=(2000, 2950))
    y = draw_labels(X, classes, rng)
    assert_provably_optimal(fit(X, y, C=1e-3, tol=1e-10), X, y)
