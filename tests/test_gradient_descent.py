import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from fastlogreg import GradientDescent, LogisticRegression

from . import reference
from .support import (
    LAYOUTS,
    assert_optimal,
    assert_same_model,
    fit,
    make_data,
    theta_of,
    word_counts,
)

binary_and_softmax = pytest.mark.parametrize("classes", [2, 3])
dense_and_sparse = pytest.mark.parametrize("layout", ["row-major", "column-major", "csr"])


def students(classes, rows=1000):
    X, y = make_data(rows, 2, classes, signal=2)
    return X * [1.1, 15] + [7, 100], y


def slope(X, y, theta, penalty, weights=None):
    ridge = penalty * theta
    ridge[:, -1] = 0
    return reference.gradient(X, y, theta, weights) + ridge


def gap(model, X, y):
    return model.loss_curve_[-1] / fit(X, y, C=model.C).loss_curve_[-1] - 1


@binary_and_softmax
@dense_and_sparse
@pytest.mark.parametrize("C", [0.1, np.inf])
@pytest.mark.parametrize("momentum", [0, 0.7])
@pytest.mark.parametrize("batch_size", [None, 10**6])
@pytest.mark.filterwarnings("ignore:The fit stopped after")
def test_a_given_rate_takes_the_textbook_step(classes, layout, C, momentum, batch_size):
    X, y = make_data(classes=classes)
    X, weights = X + 1, np.linspace(0.5, 2, 200)
    theta = np.random.default_rng(0).standard_normal((classes if classes > 2 else 1, 6))
    start, velocity, curve = {"coef_init": theta[:, :-1], "intercept_init": theta[:, -1]}, 0, []
    for steps in range(1, 6):
        velocity = momentum * velocity - 0.3 * slope(X, y, theta, 1 / C / weights.sum(), weights)
        theta = theta + velocity
        curve.append(reference.objective(X, y, theta, C, weights))
        solver = GradientDescent(0.3, batch_size, momentum)
        model = LogisticRegression(C=C, solver=solver, max_iter=steps)
        model.fit(LAYOUTS[layout](X), y, weights, **start)
        assert_allclose(theta_of(model), theta, atol=1e-13)
        assert_allclose(model.loss_curve_, curve, rtol=1e-13)


@binary_and_softmax
@dense_and_sparse
@pytest.mark.parametrize("size", [1, 7, 64, 600])
def test_mini_batches_take_the_textbook_step(classes, layout, size):
    X, y = make_data(1300, 5, classes)
    model = fit(LAYOUTS[layout](X), y, solver=GradientDescent(0.05, size, 0.5), max_iter=1)
    order, theta, velocity = np.random.default_rng([0, 0]).permutation(1300), 0 * theta_of(model), 0
    for rows in np.split(order, range(size, 1300, size)):
        unpenalised = reference.gradient(X[rows], y[rows], theta)
        ridge = slope(X[rows], y[rows], theta, 1 / 1300) - unpenalised
        velocity = 0.5 * velocity - 0.05 * (unpenalised * len(rows) / size + ridge)
        theta = theta + velocity
    assert_allclose(theta_of(model), theta, atol=1e-12)


@binary_and_softmax
@pytest.mark.parametrize("solver", ["gd", GradientDescent(momentum=0.9)])
@pytest.mark.parametrize("C", [1.0, np.inf])
@dense_and_sparse
def test_full_batch_descends_to_the_optimum_on_raw_columns(classes, solver, C, layout):
    X, y = students(classes)
    model = fit(LAYOUTS[layout](X), y, solver=solver, C=C)
    assert_optimal(model, X, y)
    assert (np.diff(model.loss_curve_) <= 0).all()


def test_a_given_rate_converges_too():
    X, y = make_data(classes=3)
    assert_optimal(fit(X, y, solver=GradientDescent(1.0)), X, y)


def test_early_swings_are_not_divergence():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        model = fit(X, y, C=np.inf, solver=GradientDescent(0.5), max_iter=1000)
    assert model.loss_curve_[:100].max() > 3
    assert model.score(X, y) > 0.97


def test_sgd_from_a_random_start_on_raw_columns():
    X, y = load_breast_cancer(return_X_y=True)
    start = np.random.default_rng(2).standard_normal(30)
    assert gap(LogisticRegression(solver="sgd").fit(X, y, coef_init=start), X, y) < 0.1


@pytest.mark.parametrize("multi_class", ["multinomial", "ovr"])
def test_a_class_that_had_no_weight_can_be_learnt_later(multi_class):
    X, y = make_data(classes=3)
    with pytest.warns(UserWarning, match="no weight"):
        model = fit(X, y, y < 2, solver="sgd", multi_class=multi_class, warm_start=True)
    for _ in range(100):
        model.partial_fit(X, y)
    assert_allclose(
        model.predict_proba(X), fit(X, y, multi_class=multi_class).predict_proba(X), atol=0.1
    )


def test_slow_progress_is_not_convergence():
    X, y = make_data(signal=3)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    with pytest.warns(ConvergenceWarning):
        assert not fit(X, y, C=np.inf, solver="gd", max_iter=500).converged_


@binary_and_softmax
@dense_and_sparse
@pytest.mark.parametrize("solver", ["sgd", GradientDescent(batch_size=16, momentum=0.9)])
def test_sgd_gets_close_on_raw_columns_and_says_how_close(classes, layout, solver):
    X, y = students(classes)
    model = fit(LAYOUTS[layout](X), y, solver=solver)
    assert 1e-8 < gap(model, X, y) < 1e-3
    assert not model.converged_
    assert fit(X, y, solver=solver, tol=1e-3).converged_


@binary_and_softmax
def test_sgd_on_wide_sparse_data(classes):
    X, y = word_counts(classes, 100_000)
    model = fit(X, y, solver="sgd", max_iter=100)
    assert model.n_iter_[0] == 100
    assert 0 < gap(model, X, y) < 1e-3


def test_sgd_repeats_for_a_seed_on_any_number_of_threads():
    X, y = make_data(60_000, 20)
    first, second, other = (
        fit(X, y, solver="sgd", max_iter=2, random_state=seed, n_jobs=threads)
        for seed, threads in ((1, 1), (1, 2), (2, 2))
    )
    assert_same_model(first, second, 1e-12)
    assert (first.coef_ != other.coef_).all()


@pytest.mark.parametrize(
    "solver", [GradientDescent(0.1), GradientDescent(1e300), GradientDescent(1, 32)]
)
def test_a_rate_that_diverges_is_an_error_that_changes_nothing(solver):
    model = fit(*students(2))
    before = model.coef_.copy()
    with pytest.raises(ValueError, match="diverged with learning_rate"):
        model.set_params(solver=solver).fit(*students(2))
    assert_array_equal(model.coef_, before)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_nan_is_not_mistaken_for_divergence(solver):
    X, y = make_data()
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3"):
        fit(X, y, solver=solver)


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("multi_class", ["multinomial", "ovr"])
def test_a_random_start_reaches_the_optimum(solver, multi_class):
    (X, y), rng = make_data(classes=3), np.random.default_rng(0)
    coef = rng.standard_normal((3, 5))
    kept, model = coef.copy(), LogisticRegression(solver=solver, multi_class=multi_class)
    model.fit(X, y, coef_init=coef, intercept_init=rng.standard_normal(3))
    assert_same_model(model, fit(X, y, multi_class=multi_class), 1e-3)
    assert_array_equal(coef, kept)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"coef_init": np.ones((2, 5))}, r"shapes \(1, 5\) and \(1,\)"),
        ({"intercept_init": [np.nan]}, "finite"),
        ({"intercept_init": 1}, "fit_intercept is False"),
    ],
)
def test_bad_starts(start, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(fit_intercept=False).fit(*make_data(), **start)


@pytest.mark.parametrize("setting", [{"learning_rate": 0}, {"batch_size": 0}, {"momentum": 1}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fit(*make_data(), solver=GradientDescent(**setting))


def test_a_grid_search_reaches_the_settings():
    model = LogisticRegression(solver=GradientDescent(batch_size=20), max_iter=5)
    grid = {"solver__learning_rate": [1e-6, 0.3], "solver__momentum": [0.1]}
    search = GridSearchCV(model, grid, scoring="neg_log_loss").fit(*make_data())
    assert search.best_estimator_.solver.learning_rate == 0.3
    with pytest.raises(ValueError, match="use solver=GradientDescent"):
        LogisticRegression(solver="sgd").set_params(solver__batch_size=8)


@binary_and_softmax
def test_partial_fit_steps_with_the_penalty_of_the_weight_seen(classes):
    (X, y), solver = make_data(classes=classes), GradientDescent(0.2, momentum=0.5)
    model, theta, velocity = LogisticRegression(solver=solver), np.zeros((2 * classes - 3, 6)), 0
    for rows in np.split(np.arange(200), [1, 50, 51]):
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(X[rows], y[rows], range(classes), np.full(len(rows), 2))
        velocity = 0.5 * velocity - 0.2 * slope(X[rows], y[rows], theta, 1 / (2 * (rows[-1] + 1)))
        theta = theta + velocity
        assert_allclose(theta_of(model), theta, atol=1e-14)
    assert model.n_iter_[0] == len(model.loss_curve_) == 4


@pytest.mark.parametrize("multi_class", ["multinomial", "ovr"])
@pytest.mark.parametrize("size", [10, 2000])
def test_partial_fit_learns_a_stream_of_raw_columns(multi_class, size):
    X, y = students(3, 10_000)
    model = LogisticRegression(solver="sgd", multi_class=multi_class)
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size], classes=[2, 0, 1])
    best = fit(X, y, multi_class=multi_class)
    assert np.abs(model.predict_proba(X) - best.predict_proba(X)).mean() < 0.03


def test_partial_fit_continues_a_fit_and_takes_multilabel_data():
    X, y = make_data(2000)
    Y = np.column_stack([y, 1 - y])
    model = fit(X, Y, multi_class="ovr")
    before = model.predict_proba(X)
    model.set_params(solver="sgd").partial_fit(X[:100], Y[:100])
    assert 0 < np.abs(model.predict_proba(X) - before).mean() < 0.05


def test_partial_fit_refuses_what_it_cannot_do():
    (X, y), model = make_data(), LogisticRegression(solver="sgd")
    assert not hasattr(LogisticRegression(), "partial_fit")
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    before = pickle.dumps(model.partial_fit(X, y, [0, 1]))
    for arguments, message in [
        ((X, y + 1), r"labels \[2\]"),
        ((X, y, [0, 1, 2]), "differs"),
        ((X[:, :2], y), "2 features"),
        ((X * np.nan, y), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
    assert pickle.dumps(model) == before
