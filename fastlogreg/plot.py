"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from typing import TYPE_CHECKING, Any, cast

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ._input.frames import as_frame
from ._input.labels import encode_labels, places_in
from ._input.targets import Targets, dense
from .inference import Summary
from .metrics import Report
from .path import LogisticPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 400
_MOST_POINTS = 5000
_MOST_LINES, _NAMED_LINES = 500, 10
_MOST_TERMS = 50
_MOST_NAMED = 20  # classes in a legend, or with numbers in a confusion matrix


def _axes(ax: "Axes | None", height: float | None = None) -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("fastlogreg.plot needs Matplotlib: pip install matplotlib") from None
    size = height and (pyplot.rcParams["figure.figsize"][0], height)
    ax = pyplot.subplots(layout="constrained", figsize=size)[1]
    return cast("Axes", ax)


def _text(label: Any) -> str:
    """Matplotlib reads dollar signs as formulas, and hides legend entries that start with _."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def decision_regions(model: Any, X: Any, y: Any, ax: "Axes | None" = None) -> "Axes":
    """The class that a model predicts over two features, under at most 5,000 of the rows."""
    # Not DecisionBoundaryDisplay: it pads both axes by one amount, whatever their units.
    check_is_fitted(model)
    frame, classes = as_frame(X), np.asarray(model.classes_)
    points = dense(check_array(X if frame is None else frame, accept_sparse=True, dtype=float))
    if points.shape[1] != 2:
        raise ValueError(f"Decision regions need 2 features, but X has {points.shape[1]}.")
    margin = 0.05 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    ticks = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _GRID).T
    grid: Any = np.column_stack([axis.ravel() for axis in np.meshgrid(*ticks)])
    names = ["feature 0", "feature 1"]
    if frame is not None:
        known = nw.from_native(frame, eager_only=True)
        names = known.columns
        columns = dict(zip(names, grid.T, strict=True))
        grid = nw.from_dict(columns, backend=known.implementation).to_native()
    predicted = model.predict(grid)
    if predicted.ndim != 1:
        raise ValueError("Decision regions need one class for each point, not a multilabel model.")
    seen, regions = encode_labels(predicted, len(predicted))
    codes = Targets.of(y, len(points), False, classes).codes

    ax = _axes(ax)
    from matplotlib import colormaps, colors

    palette = (
        colormaps["tab10"] if len(classes) <= 10 else colormaps["turbo"].resampled(len(classes))
    )
    shades = palette(np.arange(len(classes)))
    regions = places_in(classes, seen, "The prediction")[regions].reshape(_GRID, _GRID)
    ax.imshow(
        colors.to_rgba_array(shades, alpha=0.2)[regions],
        extent=(*ticks[0, [0, -1]], *ticks[1, [0, -1]]),
        origin="lower",
        aspect="auto",
    )
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    for code, (label, shade) in enumerate(zip(classes.tolist(), shades, strict=True)):
        own = points[shown[codes[shown] == code]]
        ax.scatter(
            own[:, 0],
            own[:, 1],
            s=14,
            color=shade,
            edgecolors="white",
            linewidths=0.3,
            label=_text(label),
        )
    ax.set(xlabel=_text(names[0]), ylabel=_text(names[1]))
    if len(classes) <= _MOST_NAMED:
        ax.legend(loc="upper left")
    return ax


def loss_curve(model: Any, ax: "Axes | None" = None, *, name: str | None = None) -> "Axes":
    """The objective after each iteration or epoch; `name` tells models on one Axes apart."""
    model = getattr(model, "best_estimator_", model)
    model = model[-1] if isinstance(model, Pipeline) else model
    check_is_fitted(model, "loss_curve_")
    ax, curves = _axes(ax), [(name, model.loss_curve_)]
    if isinstance(model.loss_curve_, list):
        labels = (f"{name}: {label}" if name else label for label in model.classes_.tolist())
        curves = list(zip(labels, model.loss_curve_, strict=True))
    for label, curve in curves:
        marker = "o" if len(curve) < 30 else ""
        text = None if label is None else _text(label)
        ax.plot(np.arange(1, len(curve) + 1), curve, marker=marker, markersize=3, label=text)
    ax.set(xlabel="iteration or epoch", ylabel="penalised mean loss")
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    if 0 < len(ax.get_legend_handles_labels()[1]) <= _MOST_NAMED:
        ax.legend()
    return ax


def confusion_matrix(report: Report, ax: "Axes | None" = None, *, label: Any = None) -> "Axes":
    """A report's confusion matrix; for multilabel, that of one `label`."""
    _require_report(report)
    matrix = report.confusion_matrix
    names = [_text(name) for name in report.classes.tolist()]
    if matrix.ndim == 3:
        index = report.index_of(label)
        matrix, names = matrix[index], [f"not {names[index]}", names[index]]
    elif label is not None:
        raise ValueError("label is only for multilabel reports: this one has a single matrix.")
    ax, few = _axes(ax), len(names) <= _MOST_NAMED
    ConfusionMatrixDisplay(matrix, display_labels=names).plot(
        ax=ax,
        cmap="Blues",
        include_values=few,
        values_format=",.0f" if matrix.dtype.kind == "i" or matrix.max() >= 1000 else ".4g",
        colorbar=not few,
        xticks_rotation="vertical" if sum(map(len, names)) > 40 else "horizontal",
    )
    if not few:
        every = np.arange(0, len(names), -(-len(names) // _MOST_NAMED))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(every, [names[index] for index in every])
    return ax


def precision_recall_curve(
    report: Report, ax: "Axes | None" = None, *, label: Any = None
) -> "Axes":
    """The curve of `label`; by default of the positive class of two, or else of every class."""
    _require_report(report)
    binary = report.confusion_matrix.shape == (2, 2)
    labels = [label] if label is not None else report.classes.tolist()[int(binary) :]
    curves = [report.precision_recall_curve(own) for own in labels]
    ax = _axes(ax)
    for own, (precision, recall, _) in zip(labels, curves, strict=True):
        area = -float(np.diff(recall) @ precision[:-1])
        PrecisionRecallDisplay(precision, recall, average_precision=area).plot(ax, name=_text(own))
    if len(labels) > _MOST_NAMED and (legend := ax.get_legend()):
        legend.remove()
    return ax


def threshold_curve(report: Report, ax: "Axes | None" = None, *, label: Any = None) -> "Axes":
    """Precision and recall against the threshold, for `label` or the positive class of two."""
    _require_report(report)
    precision, recall, thresholds = report.precision_recall_curve(label)
    best, ax = report.best_threshold(label), _axes(ax)
    ax.step(thresholds, precision[:-1], label="precision")
    ax.step(thresholds, recall[:-1], label="recall")
    ax.axvline(best, color="grey", linestyle=":", label=f"best F1, at {best:.3g}")
    name = _text(report.classes[report.index_of(label)])
    ax.set(xlabel=f"threshold on the probability of {name}", xlim=(0, 1), ylim=(-0.01, 1.01))
    ax.legend(loc="lower center")
    return ax


def coefficient_path(path: LogisticPath, ax: "Axes | None" = None, *, label: Any = None) -> "Axes":
    """Each coefficient against C, naming the first to enter; of `label`, among many classes."""
    labels, index = path.classes.tolist(), 0
    if path.coefs.shape[1] > 1:
        if label not in labels:
            raise ValueError(f"Say which class: label must be one of {labels[:10]}, not {label!r}.")
        index = labels.index(label)
    finite = np.isfinite(path.Cs)
    coefs, ax = path.coefs[finite, index], _axes(ax)
    sizes = np.abs(coefs).max(axis=0)
    entries = np.where(sizes > 0, (coefs != 0).argmax(axis=0), len(coefs))
    order = np.lexsort((-sizes, entries))[: min(np.count_nonzero(sizes), _MOST_LINES)]
    for column in order[:_NAMED_LINES]:
        ax.plot(path.Cs[finite], coefs[:, column], label=_text(path.coef_names[column]))
    if len(order) > _NAMED_LINES:
        others = coefs[:, order[_NAMED_LINES:]]
        ax.plot(path.Cs[finite], others, color="lightgrey", linewidth=0.7, zorder=1)
    ax.set(xscale="log", xlabel="C", ylabel="coefficient")
    if len(order):
        ax.legend(fontsize="small")
    return ax


def validation_curve(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The mean score of a `LogisticRegressionCV` against C, with its standard error."""
    check_is_fitted(model, "cv_results_")
    results, ax = model.cv_results_, _axes(ax)
    for ratio in np.unique(results["param_l1_ratio"]):
        own = (results["param_l1_ratio"] == ratio) & np.isfinite(results["param_C"])
        Cs, mean, error = (
            results[key][own] for key in ("param_C", "mean_test_score", "sem_test_score")
        )
        ax.errorbar(
            Cs, mean, error, marker="o", markersize=3, capsize=2, label=f"l1_ratio={ratio:g}"
        )
    for score in results["mean_test_score"][np.isinf(results["param_C"])][:1]:
        ax.axhline(score, color="black", linestyle="--", linewidth=0.8, label="no penalty")
    chosen = f"chosen: C={model.C_:.3g}, l1_ratio={model.l1_ratio_:g}"
    ax.axvline(
        model.C_ if np.isfinite(model.C_) else np.nan, color="grey", linestyle=":", label=chosen
    )
    scoring = model.scoring or "neg_log_loss"
    ax.set(xscale="log", xlabel="C", ylabel=_text(scoring) if isinstance(scoring, str) else "score")
    ax.legend()
    return ax


def odds_ratios(result: Summary, ax: "Axes | None" = None) -> "Axes":
    """The odds ratio of each term but the intercept, with its interval; at most 50, by their z."""
    if not isinstance(result, Summary):
        raise TypeError(f"Pass the result that summary returns, not {type(result).__name__}.")
    coef, low, high, z = map(np.atleast_2d, (result.coef, result.ci_low, result.ci_high, result.z))
    strength = np.nan_to_num(np.abs(z), nan=-1).max(axis=0)
    strength[: result.has_intercept] = -1
    shown = np.sort(np.argsort(-strength, kind="stable")[: min((strength >= 0).sum(), _MOST_TERMS)])
    ax = _axes(ax, height=max(4.8, 1 + 0.2 * len(shown)))
    places = np.arange(len(shown))
    for output, label in enumerate(result.classes.tolist()):
        middle, *ends = (np.exp(each[output, shown].clip(-230, 230)) for each in (coef, low, high))
        shift = 0.6 * ((output + 0.5) / len(coef) - 0.5)
        ax.errorbar(
            middle,
            places + shift,
            xerr=np.abs(ends - middle),
            fmt="o",
            markersize=4,
            label=_text(label),
        )
    ax.axvline(1, color="grey", linestyle=":")
    ax.set_yticks(places, [_text(term) for term in result.terms[shown]])
    subject = _text(result.classes[0]) if len(coef) == 1 else "each class"
    title = f"odds ratio of {subject} against {_text(result.reference)}"
    title += f", with its {100 * result.level:g}% interval"
    if hidden := len(result.terms) - result.has_intercept - len(shown):
        title += f"\n{hidden} weaker or not estimable terms are not shown"
    ax.set(xscale="log", xlabel=title, ylim=(max(len(shown), 1) - 0.5, -0.5))
    ax.xaxis.set_major_formatter("{x:g}")
    narrow = ax.get_xlim()[1] / ax.get_xlim()[0]
    ax.xaxis.set_minor_formatter(
        lambda x, _: f"{x:g}" * bool(narrow < 4 or (narrow < 100 and f"{x:e}"[0] in "25"))
    )
    if 1 < len(coef) <= _MOST_NAMED:
        ax.legend()
    return ax


def _require_report(report: Any) -> None:
    if not isinstance(report, Report):
        raise TypeError(f"Pass the report that evaluate returns, not {type(report).__name__}.")
