"""Data and assertions that the tests share."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastlogreg import LogisticRegression

from . import reference

SOLVERS = ["auto", "newton", "lbfgs"]

_OPTIMA = {}  # many tests fit the same data with each solver

LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided rows": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "strided columns": lambda X: np.asfortranarray(np.repeat(X, 2, axis=0))[::2],
    "csr": sparse.csr_array,
}


def make_data(rows=200, columns=5, classes=2, seed=0, signal=1.0):
    """Normal features, and labels drawn from a softmax of them. Every class occurs."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    y = draw_labels(X, classes, rng, signal)
    return X, y


def draw_labels(X, classes, rng, signal=1.0, bias=0.0):
    scores = X @ rng.standard_normal((X.shape[1], classes))
    scores = scores * signal / max(scores.std(), 1e-9) + bias
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return y


def word_counts(classes, columns):
    """Zipf's law: a few columns are in most rows, and most are in one row or none."""
    rng = np.random.default_rng(0)
    rows, words = np.repeat(np.arange(3000), 20), (columns ** rng.random(60_000)).astype(int) - 1
    X = sparse.csr_array((rng.normal(0.3, 0.3, len(rows)), (rows, words)), (3001, columns))
    return X, draw_labels(X, classes, rng, signal=3)


def theta_of(model):
    return np.column_stack([model.coef_, model.intercept_])


def assert_optimal(model, X, y, weights=None):
    """The model claims convergence, and its objective is within 1e-7 of the reference's."""
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, float)
    centre = np.median(X, axis=0) * model.fit_intercept  # keeps the reference's own rounding small
    X, theta = X - centre, theta_of(model)
    theta[:, -1] += model.coef_ @ centre
    problem = X, y, model.C, weights, model.fit_intercept
    if (key := joblib.hash(problem)) not in _OPTIMA:
        _OPTIMA[key] = reference.optimum(*problem)
    best = _OPTIMA[key]
    value, lowest = (reference.objective(X, y, t, model.C, weights) for t in (theta, best))
    assert model.converged_
    assert value <= lowest * (1 + 1e-7)
    assert model.fit_intercept or not model.intercept_.any()


def assert_provably_optimal(model, X, y):
    """For data too large for the reference: the duality gap bounds the distance by 1e-7."""
    scores = X @ model.coef_.T + model.intercept_
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(y)), scores])
    logs = reference.log_softmax(scores)
    residuals = (np.exp(logs) - np.eye(scores.shape[1])[y])[:, -len(model.coef_) :]
    value = -model.C * logs[np.arange(len(y)), y].sum() + (model.coef_**2).sum() / 2
    slope = model.C * (X.T @ residuals).T + model.coef_
    assert model.converged_
    assert (slope**2).sum() / 2 <= 1e-7 * value
    if model.fit_intercept:
        assert np.abs(residuals.mean(axis=0)).max() < 1e-5


def assert_same_model(model, other, tolerance=1e-7):
    assert model.coef_.shape == other.coef_.shape
    assert_allclose(theta_of(model), theta_of(other), rtol=tolerance, atol=tolerance)


def fit(X, y, sample_weight=None, **settings):
    return LogisticRegression(**settings).fit(X, y, sample_weight)


def make_frame(rows=600, classes=2, seed=0):
    """Numbers of several types between a category column and a text column with missing values."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], rows), ["S", "M", "L"]),
            "income": rng.normal(5e4, 1e4, rows),
            "city": rng.choice(np.array(["Rome", "Oslo", "Bern", None]), rows),
            "member": rng.random(rows) < 0.3,
        }
    )
    expanded = one_hot(X)
    return X, draw_labels((expanded - expanded.mean(0)) / expanded.std(0), classes, rng)


def one_hot(X):
    """The columns that the coefficients of a `make_frame` belong to."""
    sizes = [X["size"] == size for size in ("S", "M", "L")]
    cities = [X["city"] == city for city in ("Bern", "Oslo", "Rome")] + [X["city"].isna()]
    return np.column_stack([X["age"], *sizes, X["income"], *cities, X["member"]]).astype(float)


def assert_meets_the_conditions(model, X, y, weights=None, offset=None):
    """No coefficient can move, within its bounds, so as to lower the objective by 1e-8 of it."""
    W, weights = model.coef_, np.ones(len(y)) if weights is None else weights
    scores = X @ W.T + model.intercept_ + (0 if offset is None else offset.reshape(len(y), -1))
    logs = reference.log_softmax(np.hstack([0 * scores, scores]) if len(W) == 1 else scores)
    p, own = np.exp(logs), model.C * weights[:, None]
    residuals, bends = (
        (own * each)[:, -len(W) :] for each in (p - np.eye(p.shape[1])[y], p * (1 - p))
    )
    X = X if sparse.issparse(X) else X - X.mean(axis=0) * model.fit_intercept
    factors = 1 if model.penalty_factor is None else np.asarray(model.penalty_factor)
    lasso, ridge = model.l1_ratio * factors, (1 - model.l1_ratio) * factors
    lower, upper = model.bounds or (None, None)
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    value = -own[:, 0] @ logs[np.arange(len(y)), y] + (lasso * abs(W) + ridge * W**2 / 2).sum()
    slope, bend = (X.T @ residuals).T + ridge * W, ((X * X).T @ bends).T + ridge
    rising = np.where(upper > W, -slope - np.where(W < 0, -lasso, lasso), 0)
    falling = np.where(lower < W, slope + np.where(W > 0, lasso, -lasso), 0)
    violation = np.maximum(np.maximum(rising, falling), 0)
    assert model.converged_
    assert ((lower <= W) & (upper >= W)).all()
    assert model.loss_curve_[-1] == pytest.approx(value / own.sum(), rel=1e-7)
    assert (violation**2 <= 2e-8 * value * bend).all()
    if model.fit_intercept:
        assert (residuals.sum(axis=0) ** 2 <= 2e-8 * value * bends.sum(axis=0)).all()
