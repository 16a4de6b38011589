import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from fastlogreg import evaluate, plot

from .support import fit, make_data

NAMES = np.array([r"$\nothing$", "_hidden", "under $5 or $6"])


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def case():
    X, y = make_data(300, 2, 3, signal=4)
    X, y = pd.DataFrame(X * [1e-3, 1e3], columns=["$a^$", "b"]), NAMES[y]
    model = fit(X, y, multi_class="ovr", C=1e6)
    return model, X, y, evaluate(y, model.predict_proba(X))


def test_regions_have_the_colours_of_their_classes(ax, case):
    model, X, y, _ = case
    assert plot.decision_regions(model, X, y, ax) is ax
    (image,), colours = (
        ax.images,
        np.array([dots.get_facecolor()[0, :3] for dots in ax.collections]),
    )
    left, right, bottom, top = image.get_extent()
    across, up = (
        (399 * (X - [left, bottom]) / [right - left, top - bottom]).round().astype(int).T.values
    )
    expected = colours[np.searchsorted(NAMES, model.predict(X))]
    assert np.isclose(image.get_array()[up, across, :3], expected).all(axis=1).mean() > 0.98
    assert [len(dots.get_offsets()) for dots in ax.collections] == [
        sum(y == name) for name in NAMES
    ]


def test_curves_show_the_numbers_of_the_model_and_the_report(case):
    model, _, _, report = case
    losses, matrix, curve, threshold = Figure().subplots(4)
    for line, expected in zip(
        plot.loss_curve(make_pipeline(model), losses).lines, model.loss_curve_, strict=True
    ):
        assert_array_equal(line.get_ydata(), expected)
    assert_array_equal(
        plot.confusion_matrix(report, matrix).images[0].get_array(), report.confusion_matrix
    )
    precision, recall, thresholds = report.precision_recall_curve(NAMES[1])
    assert_allclose(
        plot.precision_recall_curve(report, curve).lines[1].get_data(), (recall, precision)
    )
    lines = plot.threshold_curve(report, threshold, label=NAMES[1]).lines
    assert_allclose(lines[1].get_data(), (thresholds, recall[:-1]))


@pytest.mark.parametrize(
    "name", ["decision_regions", "loss_curve", "confusion_matrix", "precision_recall_curve"]
)
def test_labels_stay_text(ax, case, name):
    arguments = {"decision_regions": case[:3], "loss_curve": case[:1]}.get(name, case[3:])
    with rc_context({"svg.fonttype": "none"}):
        getattr(plot, name)(*arguments, ax).figure.savefig(svg := io.StringIO(), format="svg")
    for label in NAMES:
        assert label in "".join(line for line in svg.getvalue().splitlines() if "</text>" in line)


def test_a_new_figure_for_one_label_of_several():
    report = evaluate([[1, 1], [0, 1]], [[1, 0], [0, 1]])
    ax = plot.confusion_matrix(report, label=1)
    pyplot.close(ax.figure)
    assert_array_equal(ax.images[0].get_array(), [[0, 0], [1, 1]])


def test_bad_input(ax, monkeypatch):
    X, y = make_data()
    model = fit(X, y)
    with pytest.raises(ValueError, match="need 2 features, but X has 5"):
        plot.decision_regions(model, X, y, ax)
    with pytest.raises(TypeError, match="report that evaluate returns"):
        plot.confusion_matrix(model, ax)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot.loss_curve(model)


def test_the_worked_example_draws_the_figures_of_the_manual(tmp_path, monkeypatch):
    root = Path(__file__).parents[1]
    monkeypatch.setattr(sys, "argv", ["placements.py", str(tmp_path)])
    runpy.run_path(root / "examples" / "placements.py")
    assert {path.name for path in tmp_path.iterdir()} == {
        path.name for path in root.glob("docs/images/placements-*")
    }
