"""One-vs-rest and multilabel models, and the threshold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import LogisticRegression
from fastlogreg._solvers import shared

from . import reference
from .support import assert_same_model, fit, make_data, theta_of, word_counts


def fit_ovr(*data, **settings):
    return fit(*data, multi_class="ovr", **settings)


def multilabel_data():
    X, _ = make_data()
    return X, (X[:, :3] + np.random.default_rng(1).logistic(size=(200, 3)) > 0).astype(int)


def assert_each_is_binary(model, X, Y, weights=None, **settings):
    assert model.converged_
    assert model.n_iter_.tolist() == [len(curve) for curve in model.loss_curve_]
    for theta, curve, column in zip(theta_of(model), model.loss_curve_, Y.T, strict=True):
        alone = fit(X, column, weights, tol=1e-12, **settings)
        assert_allclose(curve[-1], alone.loss_curve_[-1], rtol=1e-8)
        assert_allclose(theta, theta_of(alone)[0], atol=2e-3)


@pytest.mark.parametrize("settings", [{}, {"C": np.inf}, {"class_weight": "balanced"}])
def test_each_class_has_its_binary_optimum(settings):
    (X, y), weights = make_data(classes=4), np.linspace(0.5, 2, 200)
    assert_each_is_binary(fit_ovr(X, y, weights, **settings), X, np.eye(4)[y], weights, **settings)


def test_a_class_weight_weighs_the_rows_of_that_class_in_every_model():
    X, y = make_data(classes=3)
    assert_each_is_binary(fit_ovr(X, y, class_weight={2: 5}), X, np.eye(3)[y], 1 + 4 * (y == 2))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("iterations", [30, 2])  # with 2, every model is finished alone
def test_shared_passes_give_the_same_models(monkeypatch, intercept, iterations):
    together, calls = shared.minimise, []
    monkeypatch.setattr(shared, "_ITERATIONS", iterations)
    monkeypatch.setattr(shared, "minimise", lambda *a: calls.append(1) or together(*a))
    X, y = word_counts(7, 20_000)
    y[y == 3], weights = 2, np.linspace(0, 2, len(y))
    y[5] = 3
    model = fit_ovr(X, y, weights, fit_intercept=intercept)
    assert calls
    assert_each_is_binary(model, X, np.eye(7)[y], weights, fit_intercept=intercept)


def test_two_classes_are_one_binary_model():
    assert_same_model(fit_ovr(*make_data()), fit(*make_data()), 0)


def test_probabilities_are_normalised_sigmoids():
    model = fit_ovr(*make_data(columns=1, classes=3))
    model.coef_[:], model.intercept_[:] = [[1], [1.001], [0.999]], logit([0.6, 0.3, 0.5])
    model = pickle.loads(pickle.dumps(model)).set_params(multi_class="multinomial")
    assert_allclose(model.predict_proba([[0]]), [[0.4286, 0.2143, 0.3571]], atol=5e-5)
    far = [[-1000]]
    expected = reference.log_softmax(model.decision_function(far))
    assert_allclose(model.predict_log_proba(far), expected, rtol=1e-11)
    assert_allclose(model.predict_proba(far).sum(), 1)
    assert model.predict(far) == model.predict_proba(far).argmax() == 2


def test_a_class_without_weight_never_wins():
    X, y = make_data(classes=3)
    with pytest.warns(UserWarning, match="no weight"):
        model = fit_ovr(X, y, y != 1)
    assert model.predict_proba(X * 1e4)[:, 1].max() == 0
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_the_warning_names_the_separated_class():
    X, y = make_data(classes=2)
    labels = np.where(X[:, 0] > 1, "far", y.astype(str))
    with pytest.warns(ConvergenceWarning, match=r"separated.*classes \['far'\]") as caught:
        assert not fit_ovr(X, labels, C=np.inf).converged_
    assert caught[0].filename.endswith("support.py")


def test_a_warm_start_serves_every_class():
    X, y = make_data(classes=3)
    assert fit_ovr(X, y, warm_start=True).fit(X, y).n_iter_.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        lambda Y: Y > 0,
    ],
)
def test_multilabel(container):
    X, Y = multilabel_data()
    model = fit_ovr(X, container(Y))
    assert_each_is_binary(model, X, Y)
    probabilities = reference.sigmoid(model.decision_function(X))
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_allclose(model.predict_proba(X), probabilities, rtol=1e-13)
    assert_allclose(model.predict_log_proba(X), np.log(probabilities), rtol=1e-11)
    assert_array_equal(model.predict(X), probabilities >= 0.5)
    assert model.score(X, container(Y)) == (model.predict(X) == Y).all(axis=1).mean()


def test_two_labels_are_two_models_and_class_weights_apply_to_each():
    X, Y = multilabel_data()
    settings = {"class_weight": {0: 1, 1: 3}}
    assert_each_is_binary(fit_ovr(X, Y[:, :2], **settings), X, Y[:, :2], **settings)
    with pytest.raises(ValueError, match="no other keys"):
        fit_ovr(X, Y, class_weight={0: 1, 1: 2, 2: 3})


def test_lists_of_labels_are_explained():
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        fit_ovr(np.eye(3), [[0], [1, 2], [1]])


@pytest.mark.parametrize("data", [make_data, lambda: word_counts(2, 20_000)])
def test_constant_labels_get_constant_predictors(data):
    X, y = data()
    Y = np.column_stack([0 * y, 0 * y + 1, y, 1 - y, y])
    model = fit_ovr(X, Y)
    assert model.converged_
    assert_allclose(model.predict_proba(X * 100)[:, :2], Y[:, :2], atol=1e-30)
    assert_each_is_binary(fit_ovr(X, Y[:, 2:]), X, Y[:, 2:])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("value", [2, 0.5, np.nan])
def test_an_indicator_holds_only_0_and_1(container, value):
    with pytest.raises(ValueError, match=f"only 0 and 1, but has {value}.* in row 1"):
        fit_ovr(np.eye(3), container([[0, 1], [0, value], [1, 0]]))


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_threshold_is_inclusive_and_needs_no_new_fit(multilabel):
    X, Y = multilabel_data()
    model = fit_ovr(X, Y if multilabel else Y[:, 0])
    probabilities = model.predict_proba(X) if multilabel else model.predict_proba(X)[:, 1]
    for threshold in (0, 0.3, *probabilities.flat[:20], 1):
        predicted = model.set_params(threshold=threshold).predict(X)
        assert_array_equal(predicted, probabilities >= threshold)


def test_thresholds_that_make_no_sense():
    with pytest.raises(ValueError, match="needs two classes or multilabel"):
        fit(*make_data(classes=3), threshold=0.3)
    with pytest.raises(ValueError, match="from 0 to 1"):
        LogisticRegression(threshold=30).fit(*make_data())
