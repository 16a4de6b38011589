"""`summary`, against statsmodels and by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fastlogreg import (
    Batches,
    FirthLogisticRegression,
    LogisticRegression,
    load,
    plot,
    save,
    summary,
)

from . import reference
from .support import fit, make_data, make_frame, one_hot
from .test_streams import Reader


def summarised(X, y, weights=None, settings=(), **options):
    model = LogisticRegression(C=np.inf, **dict(settings)).fit(X, y, weights, options.get("offset"))
    return summary(model, X, y, weights, **options)


def assert_same_summary(result, other):
    assert_allclose(result.coef, other.coef, rtol=1e-5)
    assert_allclose(result.std_err, other.std_err, rtol=1e-5)


@pytest.fixture(scope="module")
def election():
    table = sm.datasets.anes96.load_pandas().data
    return table[["logpopul", "selfLR", "age", "educ", "income"]], table


@pytest.mark.filterwarnings("ignore:Keyword arguments have been passed")  # its own cov_type
@pytest.mark.parametrize(("target", "peer"), [("vote", sm.Logit), ("PID", sm.MNLogit)])
@pytest.mark.parametrize("kind", ["nonrobust", "HC0", "cluster"])
def test_statsmodels_gives_the_same_table(election, target, peer, kind):
    X, table = election
    y, groups = table[target].astype(int), table["age"].to_numpy(int)
    theirs = peer(y.to_numpy(), sm.add_constant(X.to_numpy())).fit(
        disp=0,
        tol=1e-12,
        cov_type=kind,
        **({"cov_kwds": {"groups": groups}} if kind == "cluster" else {}),
    )
    options = {"HC0": {"cov": "robust"}, "cluster": {"groups": groups.astype(str)}}.get(kind, {})
    result = summarised(X, y, level=0.9, **options)
    expected = [theirs.params.T, theirs.bse.T, theirs.tvalues.T, theirs.pvalues.T]
    expected += [*np.moveaxis(theirs.conf_int(0.1), -1, 0), np.exp(theirs.params.T)]
    frame = result.to_frame()
    assert list(frame) == ["coef", "std_err", "z", "p_value", "ci_low", "ci_high", "odds_ratio"]
    assert frame.index.get_level_values("term")[:6].tolist() == ["intercept", *X]
    assert_allclose(frame.T, np.reshape(expected, (7, -1)), rtol=2e-6)
    assert_allclose(result.covariance, theirs.cov_params(), rtol=1e-5, atol=1e-12)
    ours = [result.log_likelihood, result.null_log_likelihood, result.aic, result.bic]
    assert_allclose(ours, [theirs.llf, theirs.llnull, theirs.aic, theirs.bic], rtol=1e-7)
    assert_allclose([result.mcfadden_r2, result.lr_statistic], [theirs.prsquared, theirs.llr], 1e-6)
    assert result.df_model == theirs.df_model
    if kind == "nonrobust":
        assert result.lr_p_value == pytest.approx(theirs.llr_pvalue, rel=1e-4, abs=0)
    elif target == "vote":
        wald = theirs.wald_test(np.eye(6)[1:], scalar=True).statistic
        assert result.wald_statistic == pytest.approx(wald, rel=1e-6)
        assert np.isnan(result.lr_p_value)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_proportions_with_an_offset_are_a_binomial_glm(fit_intercept):
    data = sm.datasets.star98.load()
    X, counts = np.asarray(data.exog)[:, :6], np.asarray(data.endog)
    trials, offset = counts.sum(axis=1), np.sin(np.arange(len(X))) / 3
    design = sm.add_constant(X) if fit_intercept else X
    theirs = sm.GLM(counts, design, sm.families.Binomial(), offset=offset).fit(tol=1e-12)
    shares = counts[:, ::-1] / trials[:, None]
    result = summarised(X, shares, trials, {"fit_intercept": fit_intercept}, offset=offset)
    assert_allclose([result.coef, result.std_err], [theirs.params, theirs.bse], rtol=1e-6)
    assert result.deviance == pytest.approx(theirs.deviance, rel=1e-7)
    at_zero = theirs.family.deviance(shares[:, 1], reference.sigmoid(offset))
    assert result.null_deviance == pytest.approx(theirs.null_deviance if fit_intercept else at_zero)


@pytest.mark.parametrize("options", [{}, {"cov": "robust"}, {"groups": np.arange(600) // 6}])
def test_95_percent_intervals_cover_about_95_percent(options):
    rng, truth, covered = np.random.default_rng(0), np.array([-0.5, 1.0, 0.0]), []
    for _ in range(300):
        X, noise = rng.normal(size=(600, 2)), rng.logistic(size=600)
        if "groups" in options:  # a group shares its noise and much of its X
            X, noise = X / 2 + X[::6].repeat(6, axis=0), noise[::6].repeat(6)
        result = summarised(X, truth[0] + X @ truth[1:] + noise > 0, **options)
        covered.append((result.ci_low < truth) & (truth < result.ci_high))
    assert 0.925 < np.mean(covered) < 0.975


def test_weights_are_counts_or_sampling_weights():
    X, y = make_data(300, 3, 3)
    counts = np.arange(300) % 4
    rows = np.repeat(np.arange(300), counts)
    weighted, repeated = summarised(X, y, counts), summarised(X[rows], y[rows])
    assert_same_summary(weighted, repeated)
    assert weighted.bic == pytest.approx(repeated.bic)
    robust = summarised(X, y, counts, cov="robust")
    assert_same_summary(robust, summarised(X, y, counts * 1e-3, cov="robust"))
    assert robust.aic == pytest.approx(summarised(X, y, counts * 1e3, cov="robust").aic)
    clustered = summarised(X[rows], y[rows], groups=rows)
    assert_allclose(clustered.std_err, robust.std_err * (225 / 224 * 449 / 442) ** 0.5, rtol=1e-5)
    by_class = summarised(X, y, None, {"class_weight": {0: 5}}, cov="robust")
    assert_same_summary(by_class, summarised(X, y, np.where(y, 1, 5), cov="robust"))


@pytest.mark.usefixtures("small_reservoir")
@pytest.mark.parametrize("options", [{}, {"cov": "robust"}, {"groups": np.arange(5000) % 70}])
def test_every_container_gives_the_same_summary(options):
    X, y = make_frame(5000, classes=3)
    plain = np.delete(one_hot(X), [1, 5], axis=1)
    expected, result = summarised(plain, y, **options), summarised(X, y, **options)
    assert result.terms.tolist()[:4] == ["intercept", "age", "size=M", "size=L"]
    assert_same_summary(result, expected)
    assert_same_summary(summarised(sparse.csr_array(plain), y, **options), expected)
    assert_same_summary(summarised(Batches(Reader(X, y, size=2500)), None, **options), expected)


def test_timestamps_cost_no_digits():
    X, y = make_data()
    expected, result = summarised(X, y), summarised(X * 10 + 1.7e9, y)
    assert_allclose(result.z[1:], expected.z[1:], rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_another_reference_is_another_order_of_the_labels(classes):
    X, y = make_data(classes=classes)
    result = summarised(X, y, reference=1)
    assert (result.reference, result.classes.tolist()) == (1, [0, 2][: classes - 1])
    assert_same_summary(result, summarised(X, np.where(y == 1, -1, y)))


@pytest.mark.filterwarnings("ignore:The classes .* have no weight")
def test_a_class_without_weight_is_absent():
    X, y = make_data(classes=3)
    assert_same_summary(summarised(X, y, y > 0), summarised(X[y > 0], y[y > 0]))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("cov", ["model", "robust"])
def test_collinear_columns_are_named_and_left_out(classes, cov):
    X, y = make_data(300, 3, classes)
    wider = np.column_stack([X[:, :2], X[:, :2] @ [3, -1] + 5, np.full(300, 7), X[:, 2]])
    result, expected = summarised(wider, y, cov=cov), summarised(X, y, cov=cov)
    assert result.collinear == ["x2", "x3"]
    assert np.isnan(result.coef[..., 3:5]).all()
    assert_allclose(result.coef[..., [0, 1, 2, 5]], expected.coef, rtol=1e-6)
    assert_allclose(result.std_err[..., [0, 1, 2, 5]], expected.std_err, rtol=1e-6)
    assert (result.aic, result.df_model) == (pytest.approx(expected.aic), expected.df_model)
    assert "earlier terms determine them: x2, x3" in repr(result)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 1.0}, r"penalised \(C=1\).*C=np.inf"),
        ({"C": 1.0, "penalty_factor": {0: 0}}, "penalised"),
        ({"bounds": (None, {1: -5})}, r"\['x1'\] lie on their bounds"),
        ({"class_weight": "balanced"}, 'cov="robust"'),
        ({"multi_class": "ovr"}, "binary and softmax"),
        ({"solver": "sgd", "max_iter": 2}, "not converged"),
    ],
)
def test_models_whose_errors_would_mislead_are_refused(settings, message):
    X, y = make_data(classes=3)
    with pytest.raises(ValueError, match=message):
        summary(fit(X, y, **{"C": np.inf} | settings), X, y)


def test_nearly_collinear_columns_that_matter_are_not_dropped():
    rng = np.random.default_rng(0)
    year = rng.integers(2000, 2020, 600) * 1.0
    y = ((year - 2009.5) / 5) ** 3 - 0.44 * (year - 2009.5) + rng.logistic(size=600) > 0
    powers = year[:, None] ** [1, 2, 3]
    for call in (summarised, FirthLogisticRegression().fit):
        with pytest.raises(ValueError, match=r"at \[2\] are so nearly collinear.*Centre"):
            call(powers, y)
    assert summarised((year[:, None] - 2010) ** [1, 2, 3], y).z[3] > 5


def test_a_clustered_error_that_is_0_by_construction_is_no_number():
    X, y = make_frame()
    result = summarised(X[["size"]], y, groups=X["size"])
    assert np.isnan([*result.std_err, result.wald_p_value]).all()
    assert "so few groups" in repr(result)


def test_idle_bounds_and_factors_of_0_are_no_penalty(tmp_path):
    X, y = make_data(classes=3)
    for settings in ({"C": np.inf, "bounds": (-99, 99)}, {"penalty_factor": 0, "l1_ratio": 1}):
        save(fit(X, y, **settings), tmp_path / "model")
        assert_same_summary(summary(load(tmp_path / "model"), X, y), summarised(X, y))


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: (X[1:], y[1:]),
        lambda X, y: (np.tile(X, (2, 1)), np.tile(y, 2)),
        lambda X, y: (X, y, np.full(len(y), 2)),
        lambda X, y: (X, y[::-1]),
        lambda X, y: (X, y + 1),
        lambda X, y: (X * 1.01, y),
        lambda X, y: (X[:, ::-1], y),
        lambda X, y: (X[:, 1:], y),
    ],
)
def test_other_data_is_refused(change):
    X, y = make_data()
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        summary(fit(X, y, C=np.inf), *change(X, y))


def test_other_misuse_is_named():
    X, y = make_data()
    model = fit(X, y, C=np.inf)
    for options, message in [
        ({"cov": "HC1"}, "cov must be"),
        ({"level": 95}, "level must"),
        ({"groups": y[1:]}, "groups has 199 rows"),
        ({"groups": 0 * y}, "at least 2 groups"),
        ({"groups": np.where(y, 1, np.nan)}, "In groups.* a missing"),
        ({"reference": 7}, "reference must be one of"),
        ({"offset": X[:, 0]}, "not the data"),
    ]:
        with pytest.raises(ValueError, match=message):
            summary(model, X, y, **options)
    with pytest.raises(ValueError, match="not the data"):
        summary(fit(X, y).set_params(C=np.inf), X, y)
    with pytest.raises(NotFittedError):
        summary(LogisticRegression(), X, y)
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="not converged"):
        summary(model, X, y)


def test_it_prints_and_plots_with_names_as_text():
    X, y = make_frame(classes=3)
    result = summarised(X.rename(columns={"age": "<b>$a$"}), np.array(["a", "<i>", "c"])[y])
    line = repr(result).splitlines()[2].split()
    assert line[:3] == ["<b>$a$", f"{result.coef[0, 1]:.6g}", f"{result.std_err[0, 1]:.6g}"]
    html = result._repr_html_()
    assert "&lt;b&gt;" in html
    assert not any(tag in html for tag in ("<b>", "<i>", "<missing>"))
    ax = plot.odds_ratios(result)
    assert ax.get_yticklabels()[0].get_text() == r"<b>\$a\$"
    assert_array_equal(ax.containers[1][0].get_xdata(), result.odds_ratio[1, 1:])
    pyplot.close(ax.figure)
