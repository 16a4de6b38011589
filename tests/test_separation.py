"""Separated classes: the warning, what `summary` still reports, and Firth's estimates."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import (
    Batches,
    FirthLogisticRegression,
    LogisticRegression,
    SeparationWarning,
    summary,
)

from . import reference
from .support import draw_labels, fit, make_data, make_frame, one_hot, theta_of
from .test_streams import Reader


def diverging_terms(X, y):
    """By linear programming: whether some direction that lowers no margin moves each term."""
    classes, A = y.max() + 1, np.column_stack([np.ones(len(y)), X])
    unit = np.eye(classes)[:, 1:]
    margins = np.array(
        [
            np.kron(unit[own] - unit[k], x)
            for x, own in zip(A, y, strict=True)
            for k in range(classes)
            if k != own
        ]
    )

    def moves(cost):
        return optimize.linprog(cost, -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-7

    if not moves(-margins.sum(axis=0)):
        return np.zeros(margins.shape[1], bool)
    return np.array([moves(axis) or moves(-axis) for axis in np.eye(margins.shape[1])])


@settings(max_examples=120)
@given(st.integers(10, 40), st.integers(1, 3), st.integers(2, 3), st.integers(0, 10**6))
def test_the_warning_and_the_summary_agree_with_linear_programming(rows, columns, classes, seed):
    rng = np.random.default_rng(seed)
    X = np.where(
        rng.random(columns) < 0.5,
        rng.random((rows, columns)) < 0.2,
        rng.normal(size=(rows, columns)).round(1),
    )
    X[:columns] += np.eye(columns) * (np.linalg.matrix_rank(reference.with_ones(X)) <= columns)
    y = draw_labels(X, classes, rng, signal=2)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        model = fit(X, y, C=np.inf)
    expected = diverging_terms(X, y)
    assert [warning.category for warning in told] == [SeparationWarning] * int(expected.any())
    assert model.converged_ != expected.any()
    assert np.isnan(summary(model, X, y).coef).ravel().tolist() == expected.tolist()


def test_the_column_whose_sign_is_the_label_is_named_alone():
    X, _ = make_data(500, 8)
    with pytest.warns(SeparationWarning, match="by 'x3'. .*finite C.*Firth") as told:
        model = LogisticRegression(C=np.inf).fit(X, X[:, 3] > 0)
    assert told[0].filename == __file__
    result = summary(model, X, X[:, 3] > 0)
    assert result.diverging == result.terms.tolist()


@pytest.mark.parametrize("cov", ["model", "robust"])
def test_the_rest_is_reported_as_if_the_separated_rows_were_absent(cov):
    X, y = make_frame()
    rare = (np.arange(len(y)) < 9) & (y == 1)
    X.loc[rare, "city"], X["twice"] = "Zug", 2 * X["age"]
    with pytest.warns(SeparationWarning, match="by 'city=Zug'. "):
        model = fit(X, y, C=np.inf)
    result = summary(model, X, y, cov=cov)
    expected = summary(fit(X[~rare], y[~rare], C=np.inf), X[~rare], y[~rare], cov=cov)
    assert (result.diverging, result.collinear) == (["city=Zug"], ["twice"])
    assert_allclose(result.to_frame().drop("city=Zug"), expected.to_frame(), rtol=1e-4)
    assert "diverges" in repr(result)


def test_a_separated_reference_level_is_the_one_named():
    X, y = make_frame()
    X.loc[np.flatnonzero(y)[:6], "city"] = "Aarau"
    with pytest.warns(SeparationWarning, match="by 'city=Aarau'. "):
        fit(X, y, C=np.inf)


def test_nearly_collinear_columns_do_not_hide_separation():
    X, y = make_data(500, 4)
    X[:, 1], X[:, 2] = X[:, 0] + 2e-5 * X[:, 1], np.arange(500) == 7
    with pytest.warns(SeparationWarning, match="by 'x2'"):
        fit(X, y, C=np.inf)


def test_strong_but_finite_effects_give_no_alarm():
    x = np.linspace(-1, 1, 10_000)
    y = x > 0
    y[[4999, 5000]] = y[[5000, 4999]]
    model = fit(x[:, None], y, C=np.inf)
    assert model.converged_
    assert 1000 < model.coef_[0, 0] < 10 * summary(model, x[:, None], y).std_err[1]


@pytest.mark.parametrize("rows", [[5], [5, 70_000], slice(0, 300)])
@pytest.mark.parametrize("mixed", [False, True])
def test_a_sample_does_not_hide_separation_in_many_rows(rows, mixed):
    X, y = make_data(100_000, 30, 3)
    X[:, 0], y[rows] = 0, 1
    X[rows, 0] = 1
    X[:, 0] += X[:, 1] * mixed
    with pytest.warns(SeparationWarning, match="'x0'"):
        assert not fit(X, y, C=np.inf).converged_


@pytest.mark.parametrize("seed", [8, 19, 36, 73, 107])
def test_coarse_curvature_does_not_hide_separation(seed, monkeypatch):
    monkeypatch.setattr("fastlogreg._solvers.rungs.MAX_ENTRIES", 300)
    monkeypatch.setattr("fastlogreg._solvers.rungs.NEGLIGIBLE_WORK", 0)
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, 9))
    y = draw_labels(X, 4, rng, bias=np.array([0, 0, -3, -9]))
    assert diverging_terms(X, y).any()
    with pytest.warns(ConvergenceWarning):
        assert not fit(X, y, 10 ** rng.uniform(-2, 2, 60), C=np.inf, solver="lbfgs").converged_


def firth_score(X, y, theta, weights, offset=0):
    """The adjusted score, and the information."""
    A = reference.with_ones(X)
    p = reference.sigmoid(A @ theta + offset)
    information = A.T * (weights * p * (1 - p)) @ A
    leverage = weights * p * (1 - p) * np.einsum("ij,ji->i", A, np.linalg.solve(information, A.T))
    return A.T @ (weights * (y - p) + leverage * (0.5 - p)), information


@given(st.integers(8, 200), st.integers(1, 5), st.sampled_from([1, 100]), st.integers(0, 10**6))
def test_firth_solves_the_adjusted_score_equations(rows, columns, signal, seed):
    X, y = make_data(rows, columns, 2, seed, signal)
    rng = np.random.default_rng(seed)
    X, weights, offset = (
        X * 10.0 ** rng.integers(-2, 3, columns),
        rng.integers(1, 4, rows),
        rng.normal(size=rows),
    )
    held = sparse.csr_array(X) if seed % 2 else X
    model = FirthLogisticRegression().fit(held, y, weights, offset)
    score, information = firth_score(X, y, theta_of(model)[0], weights, offset)
    covariance = np.linalg.inv(information)
    assert model.converged_
    assert score @ covariance @ score < 1e-10
    errors = summary(model, held, y, weights, offset=offset).std_err
    assert_allclose(errors, np.roll(covariance.diagonal(), 1) ** 0.5, rtol=1e-7)


def test_firth_crosses_a_stretch_where_its_objective_is_not_convex():
    X, y = make_data(25, 7, seed=485)
    model = FirthLogisticRegression(max_iter=100).fit(X**3, y)
    score, information = firth_score(X**3, y, theta_of(model)[0], 1)
    assert score @ np.linalg.solve(information, score) < 1e-10


@pytest.mark.parametrize("intercept", [True, False])
def test_more_columns_than_rows_are_separated(intercept):
    X, y = make_data(30, 100)
    with pytest.warns(SeparationWarning):
        model = fit(X, y, C=np.inf, fit_intercept=intercept)
    assert_allclose(model.predict_proba(X)[:, 1], y, atol=1e-5)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    x, y, counts = np.array([[0], [0], [1]]), [0, 1, 1], [7, 3, 5]
    model = FirthLogisticRegression().fit(np.column_stack([x, x]), y, counts)
    result = summary(model, np.column_stack([x, x]), y, counts)
    assert_allclose(result.coef, [np.log(3.5 / 7.5), np.log(5.5 / 0.5 * 7.5 / 3.5), np.nan], 1e-6)


@pytest.mark.usefixtures("small_reservoir")
def test_firth_on_categories_and_streams():
    X, y = make_frame(5000)
    y[X["size"] == "L"] = 0
    model = FirthLogisticRegression().fit(Batches(Reader(X, y, size=2500)))
    assert not model.coef_[0, [1, 5]].any()
    plain, theta = np.delete(one_hot(X), [1, 5], axis=1), np.delete(theta_of(model)[0], [1, 5])
    score, information = firth_score(plain, y, theta, 1)
    assert score @ np.linalg.solve(information, score) < 1e-10
    with pytest.raises(ValueError, match="only the model's covariance"):
        summary(model, X, y, cov="robust")
    with pytest.raises(ValueError, match="at most 5,000 columns"):
        model.fit(sparse.eye_array(6000), np.arange(6000) % 2)
