"""Data that is hard to fit. Any warning that a test does not expect fails it."""

import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import LogisticRegression
from fastlogreg._data import memory
from fastlogreg._objective import objective

from . import reference
from .support import (
    LAYOUTS,
    SOLVERS,
    assert_optimal,
    draw_labels,
    fit,
    make_data,
    theta_of,
    word_counts,
)

each_solver = pytest.mark.parametrize("solver", SOLVERS)
binary_and_softmax = pytest.mark.parametrize("classes", [2, 3])
dense_and_sparse = pytest.mark.parametrize("layout", ["row-major", "csr"])


@each_solver
@dense_and_sparse
def test_scaled_shifted_and_timestamp_columns(solver, layout):
    X, y = make_data(100, 60)
    X *= [1e4, 1, 1e6, *[1] * 57]
    shifted = X + np.array([0, 1e4, 1.7e9, *[0] * 57])
    model = fit(LAYOUTS[layout](shifted), y, solver=solver)
    assert_optimal(model, shifted, y)
    plain = fit(X, y, solver=solver)
    assert_allclose(model.coef_ * X.std(axis=0), plain.coef_ * X.std(axis=0), atol=1e-4)


@each_solver
def test_raw_breast_cancer(solver):
    X, y = load_breast_cancer(return_X_y=True)
    assert reference.objective(X, y, theta_of(fit(X, y, solver=solver))) < 0.09454237475


@each_solver
@binary_and_softmax
@pytest.mark.parametrize("factor", [1e-6, 1e-100, 1e100])
def test_units_do_not_matter_without_a_penalty(solver, classes, factor):
    X, y = make_data(classes=classes)
    scaled = fit(X * factor, y, C=np.inf, solver=solver).predict_proba(X * factor)
    assert_allclose(scaled, fit(X, y, C=np.inf).predict_proba(X), atol=1e-6)


@each_solver
@binary_and_softmax
@pytest.mark.parametrize("factor", [1e100, -1e100])
def test_a_huge_column(solver, classes, factor):
    X, y = make_data(classes=classes)
    X[:, 2] *= factor
    assert_optimal(fit(X, y, solver=solver), X, y)


@each_solver
@binary_and_softmax
@pytest.mark.parametrize("value", [1e5, -1e5, 1e9, -1e9])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_one_outlier_on_either_side(solver, classes, value, C):
    X, y = make_data(classes=classes)
    X[10, 2] = value
    assert_optimal(fit(X, y, C=C, solver=solver), X, y)


@each_solver
@pytest.mark.parametrize("value", [1e100, -1e100])
def test_one_huge_entry(solver, value):
    X, y = make_data()
    X[10, 2] = value
    model = fit(X, y, solver=solver)
    X[10, 2] = np.sign(value) * 1e12  # where the reference still works, and the limit is reached
    lowest = reference.objective(X, y, reference.optimum(X, y))
    X[10, 2] = value
    assert model.converged_
    assert reference.objective(X, y, theta_of(model)) <= lowest * (1 + 1e-7)


@pytest.mark.parametrize("extra_columns", [0, 10_000])
def test_outliers_beyond_float64_never_pass_for_convergence(extra_columns):
    X, y = make_data(signal=3)
    X[:2, :2] = 1e30  # with both labels, so the two coefficients must cancel to 30 digits
    X = sparse.hstack([X, sparse.eye_array(200, extra_columns)], format="csr")
    with pytest.warns(ConvergenceWarning, match="extreme values"):
        model = fit(X, y)
    assert not model.converged_
    assert np.isfinite(model.coef_).all()


@dense_and_sparse
def test_a_value_whose_square_overflows_is_named(layout):
    X, y = make_data()
    X[7, 3] = -1e200
    with pytest.raises(ValueError, match=r"-1e\+200 at row 7, column 3, which is too large"):
        fit(LAYOUTS[layout](X), y)


@each_solver
@binary_and_softmax
@pytest.mark.parametrize("C", [1e-12, 1e-4, 1e8])
@pytest.mark.parametrize("signal", [1, 1000])
def test_extreme_penalties(solver, classes, C, signal):
    X, y = make_data(classes=classes, signal=signal)
    assert_optimal(fit(X, y, C=C, solver=solver), X, y)


@each_solver
def test_very_rare_positives_leave_the_intercept_unpenalised(solver):
    X, y = make_data(100_000)[0], np.isin(np.arange(100_000), [5, 70_000]).astype(int)
    model = fit(X, y, C=1e-3, solver=solver)
    assert_optimal(model, X, y)
    assert_allclose(model.predict_proba(X)[:, 1].sum(), 2, rtol=1e-4)


@each_solver
@pytest.mark.parametrize("key", ["class", "feature"])
def test_sorted_rows_with_classes_of_one_row(solver, key):
    X, y = make_data(50_000, 8, 3)
    y[[100, 200]] = 3, 4
    order = np.argsort(y if key == "class" else X[:, 0], kind="stable")
    assert_optimal(fit(X[order], y[order], solver=solver), X[order], y[order])


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_dummy_in_three_rows_of_a_million(C):
    X, y = make_data(1_000_000, 3)
    X[:, 2] = 0
    X[[5, 500_000, 999_999], 2], y[[5, 500_000, 999_999]] = 1, [1, 1, 0]
    assert_allclose(theta_of(fit(X, y, C=C)), reference.optimum(X, y, C), atol=1e-3)


@each_solver
@binary_and_softmax
@dense_and_sparse
@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("intercept", [True, False])
def test_duplicate_constant_and_zero_columns(solver, classes, layout, C, intercept):
    X, y = make_data(classes=classes)
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 7.0, 0.0
    model = fit(LAYOUTS[layout](X), y, C=C, solver=solver, fit_intercept=intercept)
    best = reference.optimum(X, y, C, None, intercept)
    assert model.converged_
    assert not model.coef_[:, 3].any()
    assert_allclose(model.predict_proba(X), reference.softmax(reference.scores(X, best)), atol=1e-5)


@each_solver
@pytest.mark.parametrize("tol", [1e-12, 0])
def test_a_tight_tolerance_on_correlated_float32_ends_promptly(solver, tol):
    X, y = make_data(5000, 20, 3)
    X = (X[:, :1] + 1e-3 * X).astype(np.float32)
    model = fit(X, y, tol=tol, solver=solver)
    assert_optimal(model, X, y)
    assert model.n_iter_[0] < 50


@binary_and_softmax
def test_full_dummies_beside_prices_are_not_separation(classes):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        dummies = np.eye(3)[rng.choice(3, 1000, p=[0.7, 0.2, 0.1])]
        X, y = (
            np.column_stack([dummies, rng.lognormal(13, 1, 1000)]),
            rng.integers(0, classes, 1000),
        )
        assert_optimal(fit(X, y, C=np.inf), X, y)


def label_is_a_sign(classes):
    X, _ = make_data()
    return X, np.digitize(X[:, 0], [0, 1][: classes - 1])


def dummy_with_one_label(classes, rows=200):
    X, y = make_data(rows, classes=classes)
    X[:, 0] = (y == 1) & (np.arange(rows) % (rows // 20) == 1)
    return X, y


@each_solver
@binary_and_softmax
@pytest.mark.parametrize(
    "data",
    [
        label_is_a_sign,
        dummy_with_one_label,
        lambda classes: dummy_with_one_label(classes, 100_000),
        lambda classes: make_data(20, 100, classes),
    ],
)
def test_separation_ends_finite_with_a_warning(solver, classes, data):
    X, y = data(classes)
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = fit(X, y, C=np.inf, solver=solver)
    assert not model.converged_
    assert np.isfinite(theta_of(model)).all()
    assert np.isfinite(model.predict_log_proba(X)).all()


@pytest.mark.parametrize("margin", [50, 800, -800])
@pytest.mark.parametrize("coef", [[[1.0]], [[0.0], [1.0], [0.0]]])
def test_log_probabilities_stay_finite(margin, coef):
    model = LogisticRegression()
    model.coef_, model.intercept_ = np.array(coef), np.zeros(len(coef))
    model.classes_ = np.arange(max(len(coef), 2))
    assert_allclose(model.predict_log_proba([[margin]]).min(), -abs(margin), atol=0.7)


def test_thousands_of_classes_stay_within_the_memory_budget():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2500
    X = rng.standard_normal((2500, 10))[y] * 0.3 + rng.standard_normal((20_000, 10))
    tracemalloc.start()
    try:
        model = fit(X, y, n_jobs=2, C=0.01)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 20_000 * 2500  # one number for each row and class
    residuals = model.predict_proba(X)
    residuals[np.arange(len(y)), y] -= 1
    assert model.converged_
    assert_allclose(-0.01 * residuals.T @ X, model.coef_, atol=1e-3)


def test_memory_does_not_grow_with_rows_times_classes(monkeypatch):
    monkeypatch.setattr(objective, "CURVATURE_BYTES", 1 << 20)
    monkeypatch.setattr(memory, "_PART_SCORES", 1 << 16)
    peaks = []
    for rows in (10_000, 10_000, 40_000):  # the first may compile
        X, y = make_data(rows, 3, 100)
        tracemalloc.start()
        try:
            fit(X, y, n_jobs=1)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] - peaks[1] < 30_000 * 8 * 10  # ten numbers for each row, not a hundred


few_and_many_rows = pytest.mark.parametrize("shape", [(200, 3, 2), (3000, 12, 4), (60_000, 40, 2)])


def unpenalised_loss(X, y):
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.converged_
    return -model.predict_log_proba(X)[np.arange(len(y)), y].mean()


@few_and_many_rows
@pytest.mark.parametrize("difference", [1e-7, 2e-8])
def test_nearly_identical_columns_span_what_their_difference_does(shape, difference):
    X, y = make_data(*shape)
    lowest = unpenalised_loss(X, y)
    X[:, 1] = X[:, 0] + difference * X[:, 1]
    assert unpenalised_loss(X, y) == pytest.approx(lowest, rel=1e-8)


REPEATS = {
    "milliseconds": lambda x, _: (seconds := 1.7e9 + 3600 * x, seconds * 1000),
    "days of a short span": lambda x, _: (seconds := 1.7e9 + 10 * x, seconds / 86400),
    "shifted later": lambda x, _: (x, x + 1e6),
    "shifted first": lambda x, _: (x + 1e8, x),
    "ten digits": lambda x, noise: (x, x + 1e-10 * noise),
    "thirteen digits": lambda x, noise: (x, x + 1e-13 * noise),
}


@few_and_many_rows
@pytest.mark.parametrize("repeat", REPEATS)
def test_the_rounding_errors_of_a_repeated_column_are_not_fitted(shape, repeat):
    X, y = make_data(*shape)
    X[:, 0], again = REPEATS[repeat](X[:, 0], np.random.default_rng(1).normal(size=len(y)))
    expected = unpenalised_loss(X, y)
    assert unpenalised_loss(np.column_stack([X, again]), y) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"C": np.inf, "bounds": (-1e30, None)},
        {"C": 1e10},
        {"C": 1e10, "l1_ratio": 1},
        {"bounds": (-5, 5)},
        {"l1_ratio": 0.5},
    ],
    ids=str,
)
def test_a_timestamp_in_two_units_predicts_as_one_under_any_penalty(settings, classes):
    X, y = make_data(500, 5, classes)
    X[:, 0] = (1.7e9 + 10 * X[:, 0]) * 1e6

    def loss(X):
        model = fit(X, y, **settings)
        assert model.converged_
        return -model.predict_log_proba(X)[np.arange(len(y)), y].mean()

    assert loss(np.column_stack([X, X[:, 0] * 1000])) == pytest.approx(loss(X), rel=1e-7)


@pytest.mark.parametrize("multi_class", ["multinomial", "ovr"])
def test_a_timestamp_in_two_units_among_many_sparse_columns(multi_class):
    words, y = word_counts(5, 200_000)
    time = (1.7e9 + 10 * np.random.default_rng(0).normal(y, 3))[:, None] * 1e6

    def loss(*times):
        X = sparse.hstack([words, *times], format="csr")
        model = fit(X, y, multi_class=multi_class)
        assert model.converged_
        return -model.predict_log_proba(X)[np.arange(len(y)), y].mean()

    assert loss(time, time * 1000) == pytest.approx(loss(time), rel=1e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"l1_ratio": 1}, {"C": np.inf}, {"C": np.inf, "bounds": (-5, 5)}], ids=str
)
@pytest.mark.parametrize(
    ("now", "span", "longest"), [(1.7e12, 3e10, 100), (1.7e18, 6e10, 2e5), (1.7e18, 4e12, 2e5)]
)
@binary_and_softmax
def test_the_short_time_from_a_start_to_an_end_is_fitted(settings, now, span, longest, classes):
    rng = np.random.default_rng(0)
    start = np.round(now + span * rng.random(5000))
    end = start + np.round(longest * rng.random(5000))
    y = draw_labels((end - start)[:, None] / longest - 0.5, classes, rng, signal=2)

    def loss(*columns):
        X = np.column_stack(columns)
        return -fit(X, y, **settings).predict_log_proba(X)[np.arange(len(y)), y].mean()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Rounding stopped")
        found = loss(start, end)
    rounding = np.spacing(now) / longest  # of a score, whose terms cancel
    assert found == pytest.approx(loss(start, end - start), abs=rounding)


@pytest.mark.parametrize(("now", "span", "longest"), [(1.7e9, 3e7, 1e-3), (0, 1e9, 1e-2)])
def test_a_difference_that_the_hessian_cannot_see_is_fitted(now, span, longest):
    rng = np.random.default_rng(0)
    start = now + span * rng.random(50_000)
    end = start + longest * rng.random(50_000)
    y = draw_labels((end - start)[:, None] / longest - 0.5, 2, rng, signal=2)
    rotated = fit(np.column_stack([start + end, end - start]) / 2**0.5, y)
    found = fit(np.column_stack([start, end]), y)
    assert found.loss_curve_[-1] == pytest.approx(rotated.loss_curve_[-1], rel=1e-7)
