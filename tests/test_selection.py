"""Paths and cross-validation."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold

from fastlogreg import (
    Batches,
    LogisticRegression,
    LogisticRegressionCV,
    load,
    logistic_path,
    plot,
    save,
    to_sklearn,
)

from .support import (
    assert_meets_the_conditions,
    assert_same_model,
    fit,
    make_data,
    make_frame,
    word_counts,
)
from .test_streams import Reader

pytestmark = pytest.mark.filterwarnings("ignore:The best score is at")


@pytest.mark.parametrize(
    "make",
    [
        lambda: load_breast_cancer(return_X_y=True),
        lambda: make_data(40, 1500, 3),
        lambda: make_data(30_000, 20),
        lambda: word_counts(2, 3000),
    ],
)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_every_fit_of_a_path_is_optimal(make, l1_ratio):
    X, y = make()
    path = logistic_path(X, y, 5, l1_ratio=l1_ratio)
    assert path.converged.all()
    for C, coef, model in zip(path.Cs, path.coefs, path.models, strict=True):
        assert model.C == C
        assert_array_equal(model.coef_, coef)
        assert_meets_the_conditions(model, X, y)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l1_ratio": 0.3, "fit_intercept": False},
        {"penalty_factor": [0, 2, 1, 0.5, 1], "bounds": (0, None)},
        {"multi_class": "ovr", "class_weight": "balanced"},
    ],
)
def test_the_grid_starts_where_the_first_coefficient_enters(settings):
    X, y = make_data(300, 5, 3)
    penalised, offset = np.array(settings.get("penalty_factor", [1] * 5)) > 0, X[::-1, :3]
    path = logistic_path(X, y, 3, offset=offset, **settings)
    later = path.models[0].set_params(C=path.Cs[0] * 1.001).fit(X, y, offset=offset)
    assert not path.coefs[0][:, penalised].any()
    assert later.coef_[:, penalised].any()


@pytest.mark.parametrize(("l1_ratio", "power"), [(0, 2), (1, 1)])
def test_the_grid_follows_the_units(l1_ratio, power):
    X, y = make_data()
    grids = [logistic_path(each, y, 4, l1_ratio=l1_ratio).Cs for each in (X, 100 * X + 7)]
    assert_allclose(grids[1] * 100**power, grids[0], rtol=1e-6)


@pytest.mark.usefixtures("small_reservoir")
def test_a_path_on_a_stream_may_end_without_a_penalty():
    X, y = make_data(6000)
    path = logistic_path(Batches(Reader(X, y, size=3000)), Cs=[np.inf, 0.001])
    assert_same_model(path.models[0], fit(X, y, C=0.001, l1_ratio=1), 1e-5)
    assert_same_model(path.models[1], fit(X, y, C=np.inf), 1e-5)


def nonzero_and_right(model, X, y, sample_weight=None):
    return model.score(X, y, sample_weight) - np.count_nonzero(model.coef_) / X.shape[1]


@pytest.mark.parametrize("scoring", [None, "accuracy", "roc_auc_ovr", nonzero_and_right])
@pytest.mark.parametrize("settings", [{"class_weight": "balanced"}, {"multi_class": "ovr"}])
def test_scores_equal_those_of_separate_cold_fits(scoring, settings):
    X, y = make_frame(300, classes=3)
    weights = np.random.default_rng(0).exponential(size=300)
    model = LogisticRegressionCV(
        Cs=[0.01, 1], l1_ratios=[0, 0.9], cv=3, scoring=scoring, **settings
    )
    results, scorer = model.fit(X, y, weights).cv_results_, get_scorer(scoring or "neg_log_loss")
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        for at, (C, ratio) in enumerate(
            zip(results["param_C"], results["param_l1_ratio"], strict=True)
        ):
            cold = fit(X.iloc[train], y[train], weights[train], C=C, l1_ratio=ratio, **settings)
            expected = scorer(cold, X.iloc[test], y[test], sample_weight=weights[test])
            assert results[f"split{fold}_test_score"][at] == pytest.approx(expected, abs=1e-6)
    best = results["mean_test_score"].argmax()
    assert (model.C_, model.l1_ratio_) == (
        results["param_C"][best],
        results["param_l1_ratio"][best],
    )
    assert_same_model(
        model, fit(X, y, weights, C=model.C_, l1_ratio=model.l1_ratio_, **settings), 1e-5
    )


@pytest.mark.parametrize("scoring", [None, get_scorer("neg_log_loss")])
@pytest.mark.parametrize(
    "cv", [GroupKFold(3), ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0)]
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter_slices_the_offset(cv, scoring):
    X, y = word_counts(2, 200_000)
    offset, groups = np.sin(np.arange(len(y))), np.arange(len(y)) % 7
    model = LogisticRegressionCV(Cs=[2.0], cv=cv, scoring=scoring).fit(X, y, None, offset, groups)
    for fold, (train, test) in enumerate(cv.split(X, y, groups)):
        cold = LogisticRegression(C=2).fit(X[train], y[train], offset=offset[train])
        expected = -log_loss(y[test], cold.predict_proba(X[test], offset[test]))
        assert model.cv_results_[f"split{fold}_test_score"][0] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.predict(X)


def test_a_count_of_folds_keeps_groups_together():
    X, y = make_data(40, 60, signal=0)
    X, y, groups = np.tile(X, (5, 1)), np.tile(y, 5), np.tile(np.arange(40).astype(str), 5)
    model = LogisticRegressionCV(Cs=[10], scoring="accuracy")
    assert model.fit(X, y).cv_results_["mean_test_score"][0] == 1
    assert model.fit(X, y, groups=groups).cv_results_["mean_test_score"][0] < 0.8


def test_rows_of_weight_0_are_absent_from_the_grid_and_the_folds():
    X, y = make_data()
    kept = np.arange(len(y)) % 3 > 0
    X[~kept] *= 100
    weighted = LogisticRegressionCV(Cs=4, l1_ratios=[0, 1]).fit(X, y, kept * 1.0).cv_results_
    for key, values in (
        LogisticRegressionCV(Cs=4, l1_ratios=[0, 1]).fit(X[kept], y[kept]).cv_results_.items()
    ):
        assert_allclose(weighted[key], values, rtol=1e-5)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_fold_that_lacks_a_class(fit_intercept):
    X, y = make_data(90, 3)
    y[0] = 2
    with pytest.warns(UserWarning, match=r"no training rows of the classes \[2\]"):
        model = LogisticRegressionCV(Cs=[1], cv=KFold(3), fit_intercept=fit_intercept).fit(X, y)
    p = fit(X[30:], y[30:], fit_intercept=fit_intercept).predict_proba(X[:30])
    expected = -log_loss(y[:30], np.column_stack([p, np.zeros(30)]))
    assert model.cv_results_["split0_test_score"][0] == pytest.approx(expected, abs=1e-6)
    assert model.classes_.tolist() == [0, 1, 2]


def test_multilabel_scores_are_the_mean_over_the_labels():
    X, y = make_data(200, 4, 4)
    Y = np.column_stack([y > 1, y % 2])
    model = LogisticRegressionCV(Cs=[1], cv=2, multi_class="ovr").fit(X, Y)
    p = fit(X[100:], Y[100:], multi_class="ovr").predict_proba(X[:100])
    expected = -log_loss(Y[:100].ravel(), p.ravel())
    assert model.cv_results_["split0_test_score"][0] == pytest.approx(expected, abs=1e-6)


def test_the_one_standard_error_rule_and_the_edge(capsys):
    X, y = make_data(150, 20, signal=2)
    best, simple = (
        LogisticRegressionCV(Cs=20, l1_ratios=1, rule=rule).fit(X, y) for rule in ("best", "one_se")
    )
    scores = np.array([best.cv_results_[f"split{fold}_test_score"] for fold in range(5)])
    top = scores[:, scores.mean(axis=0).argmax()]
    enough = scores.mean(axis=0) >= top.mean() - top.std(ddof=1) / 5**0.5
    assert simple.C_ == best.cv_results_["param_C"][enough].min() < best.C_
    assert not best.at_edge_
    with pytest.warns(UserWarning, match="C=0.001, at the edge"):
        assert LogisticRegressionCV(Cs=[1e-4, 1e-3], verbose=1).fit(X, y).at_edge_
    assert "10/10" in capsys.readouterr().err


def test_no_penalty_can_be_chosen_for_categories():
    X, y = make_frame()
    model = LogisticRegressionCV(Cs=[1e-12, np.inf]).fit(X, y)
    assert_same_model(model, fit(X, y, C=np.inf), 1e-6)


def test_a_splitter_and_a_scorer_are_saved_as_text(tmp_path):
    X, y = make_data()
    model = LogisticRegressionCV(Cs=3, cv=KFold(2), scoring=nonzero_and_right).fit(X, y)
    save(model, tmp_path / "model")
    other = load(tmp_path / "model")
    assert (other.cv, other.scoring, other.C_) == (repr(model.cv), repr(model.scoring), model.C_)
    np.testing.assert_equal(other.cv_results_, model.cv_results_)
    assert to_sklearn(other).C == model.C_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Cs": 0}, "count from 1"),
        ({"Cs": [1, -1]}, "Each of Cs must be a positive"),
        ({"l1_ratios": []}, "Each of l1_ratios"),
        ({"rule": "1se"}, "'best' or 'one_se'"),
        ({"scoring": "speed"}, "speed"),
        ({"scoring": 3}, "scoring"),
        ({"cv": 1}, "at least one train/test split"),
        ({"cv": [([0, 1], [999])]}, "does not index"),
        ({"cv": [([0], [1])]}, "fold 0: A fit needs at least 2 classes"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**settings).fit(*make_data())


def test_a_source_is_refused_with_advice():
    with pytest.raises(ValueError, match="logistic_path"):
        LogisticRegressionCV().fit(Batches(Reader(*make_data())), None)


def test_the_plots_show_the_path_and_the_scores():
    X, y = make_frame(classes=3)
    path = logistic_path(X.rename(columns={"age": "_$a$"}), y, 6)
    ax = plot.coefficient_path(path, label=1)
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert_array_equal(drawn[r" _\$a\$"], path.coefs[:, 1, 0])
    with pytest.raises(ValueError, match="which class"):
        plot.coefficient_path(path)
    model = LogisticRegressionCV(Cs=4, l1_ratios=[0, 1]).fit(X, y)
    ax.clear()
    curves = [bars[0].get_ydata() for bars in plot.validation_curve(model, ax).containers]
    assert_array_equal(np.concatenate(curves), model.cv_results_["mean_test_score"])
    pyplot.close(ax.figure)
