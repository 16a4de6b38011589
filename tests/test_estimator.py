"""The estimator as scikit-learn and its users expect it."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from fastlogreg import FirthLogisticRegression, LogisticRegression, LogisticRegressionCV

from . import reference
from .support import LAYOUTS, assert_same_model, fit, make_data, theta_of


def expected_failures(model):
    reason = "repeated rows fall into other mini-batches than weighted ones"
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(names, reason) if getattr(model, "solver", None) == "sgd" else {}


def their_model():
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)


@pytest.mark.filterwarnings("ignore:The classes .* have no weight")
@pytest.mark.filterwarnings("ignore:The best score is at", "ignore:The least populated class")
@parametrize_with_checks(
    [
        LogisticRegression(),
        LogisticRegression(multi_class="ovr"),
        LogisticRegression(solver="sgd"),
        LogisticRegression(l1_ratio=0.5),
        LogisticRegressionCV(Cs=3, cv=3),
        FirthLogisticRegression(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"C": 0.01, "class_weight": "balanced"}])
def test_changing_the_import_gives_the_same_model(classes, settings):
    X, y = make_data(classes=classes)
    weights = np.linspace(0.5, 2, len(y))
    ours = fit(X, y, weights, **settings)
    theirs = their_model().set_params(**settings).fit(X, y, weights)
    assert_same_model(ours, theirs)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.decision_function(X).shape == theirs.decision_function(X).shape


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("rows", [1, 9, 100_003])
@pytest.mark.parametrize("layout", ["row-major", "column-major", "csr"])
def test_predictions_match_the_reference(classes, rows, layout):
    model = fit(*make_data(classes=classes))
    X = np.random.default_rng(1).standard_normal((rows, 5)) * 10
    held, scores = LAYOUTS[layout](X), reference.scores(X, theta_of(model))
    decisions = scores[:, 1] if classes == 2 else scores
    assert_allclose(model.decision_function(held), decisions, atol=1e-12)
    assert_allclose(model.predict_proba(held), reference.softmax(scores), rtol=1e-12)
    assert_allclose(model.predict_log_proba(held), reference.log_softmax(scores), rtol=1e-12)
    assert_array_equal(model.predict(held), scores.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("entries", [0, 1, 30])
def test_a_few_entries_of_a_wide_model(classes, entries):
    model, rng = fit(*make_data(20, 500, classes)), np.random.default_rng(0)
    X = np.zeros((3, 500))
    X[rng.integers(3, size=entries), rng.integers(480, 500, entries)] = 2.0
    assert_allclose(model.predict_proba(LAYOUTS["csr"](X)), model.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {"C": [0.001, 1]}, scoring="neg_log_loss", n_jobs=2),
        CalibratedClassifierCV,
    ],
)
def test_meta_estimators(wrap):
    X, y = make_data(classes=3)
    limits = threadpool_info()
    ours, theirs = (wrap(model).fit(X, y) for model in (LogisticRegression(), their_model()))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert threadpool_info() == limits


@pytest.mark.parametrize("solver", ["newton-cg", "newton-cholesky", "liblinear", "sag", "saga"])
def test_other_solver_names_mean_auto(solver):
    assert_same_model(fit(*make_data(), solver=solver), fit(*make_data()), 0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", 0),
        ("C", np.nan),
        ("C", "1"),
        ("tol", -1),
        ("max_iter", 1.5),
        ("solver", "bfgs"),
        ("n_jobs", 0),
        ("class_weight", "auto"),
        ("class_weight", {0: -1}),
        ("fit_intercept", "no"),
        ("random_state", -1),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        fit(*make_data(), **{name: value})


def test_a_failed_fit_leaves_the_earlier_one_whole():
    model = fit(*make_data(), warm_start=True)
    before = pickle.dumps(model)
    X, y = make_data(columns=7, classes=3)
    X[-1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y)
    assert pickle.dumps(model) == before


def test_only_verbose_shows_progress(capsys):
    fit(*make_data())
    assert capsys.readouterr() == ("", "")
    model = fit(*make_data(), verbose=1)
    last = re.findall(r"100%.*iteration (\d+), estimated gap (\S+)", capsys.readouterr().err)[-1]
    assert int(last[0]) == model.n_iter_[0]
    assert float(last[1]) <= model.tol
