"""One call of `fit` or `partial_fit`, from weights to fitted attributes and warnings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._datasets.census import Census
from .._datasets.dataset import Dataset
from .._input.keywords import check_threshold
from .._input.layout import Layout
from .._kernels.arrays import Array
from .._progress import progress
from .._solvers.gradient_descent import Experience
from .._solvers.result import Status
from .one_vs_rest import fit_each_class
from .outcomes import Outcomes
from .trainer import Model, Trainer
from .warning import warn_of_absent_classes, warn_unless_converged

MAX_COEFFICIENTS = 1 << 30


def strategy_for(multi_class: str, census: Census) -> str:
    if census.multilabel:
        return "multilabel"
    return multi_class if len(census.classes) > 2 else "binary"


def coef_shape(strategy: str, census: Census, layout: Layout) -> tuple[int, int]:
    count, width = len(census.classes), layout.width
    if (width + 1) * count > MAX_COEFFICIENTS:
        raise ValueError(
            f"{width:,} columns and {count:,} classes need more than the "
            f"limit of {MAX_COEFFICIENTS:,} coefficients. Is y a column of identifiers?"
        )
    return 1 if strategy == "binary" else count, width


def train(
    keywords: Any,
    data: Dataset,
    layout: Layout,
    start: Array | None,
    history: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The fitted attributes. Given the `history` of earlier calls, even an empty one, online."""
    census, class_weight = data.census, keywords.class_weight
    strategy, classes = strategy_for(keywords.multi_class, census), census.classes
    outputs = coef_shape(strategy, census, layout)[0]
    check_threshold(keywords.threshold, strategy in ("binary", "multilabel"))
    separate = strategy in ("ovr", "multilabel")
    # Under one-vs-rest, "balanced" balances each class against the rest.
    by_class = not separate or (strategy == "ovr" and isinstance(class_weight, Mapping))
    outcomes = Outcomes.of(classes, census.totals, class_weight if by_class else None)
    if strategy != "multilabel":
        _require_two_classes(outcomes, online=history is not None)
    elif isinstance(class_weight, Mapping) and not set(class_weight) <= {0, 1}:
        raise ValueError(
            "For multilabel, class_weight weighs the 0 and the 1 within each label, so it can have "
            f"no other keys. It has {list(class_weight)[:10]}."
        )
    pasts = None
    if history is not None:
        empty: list[dict[str, Any]] = [{}] * (outputs if separate else 1)
        pasts = [Experience(**past) for past in history.get("models", empty)]
    with progress(keywords.verbose, keywords.tol) as report:
        trainer = Trainer(keywords, data, layout, outputs, report, (history or {}).get("centre"))
        if separate:
            models = fit_each_class(
                trainer, outcomes, None if by_class else class_weight, start, pasts
            )
        else:
            models = [trainer.fit(outcomes, start, pasts[0] if pasts else None)]
    if history is None and strategy != "multilabel":
        warn_of_absent_classes(classes[outcomes.shares == 0])
    warn_unless_converged([model.result for model in models], classes, trainer.plan)
    # Plain containers, so that a pickle names no private class.
    learnt: dict[str, Any] = {"models": [vars(model.experience) for model in models]}
    if history is not None:
        learnt["centre"] = trainer.design.centre
    return _attributes(models, separate) | {
        "classes_": classes,
        "_strategy": strategy,
        "_history": learnt,
    }


def _attributes(models: list[Model], separate: bool) -> dict[str, Any]:
    results = [model.result for model in models]
    curves = [np.array(result.values, float) for result in results]
    return {
        "coef_": np.ascontiguousarray(np.concatenate([result.coef[:-1].T for result in results])),
        "intercept_": np.concatenate([result.coef[-1] for result in results]),
        "n_iter_": np.array([len(curve) for curve in curves], np.int32),
        "converged_": all(result.status is Status.CONVERGED for result in results),
        "loss_curve_": curves if separate else curves[0],
    }


def _require_two_classes(outcomes: Outcomes, online: bool) -> None:
    classes = outcomes.classes
    if len(classes) < 2:
        raise ValueError(
            f"A fit needs at least 2 classes, but y has only one class: {classes.tolist()[0]!r}."
        )
    if len(weighted := classes[outcomes.shares > 0]) < 2 and not online:
        raise ValueError(
            "A fit needs at least 2 classes with weight, but the weights leave 1 class: "
            f"{weighted.tolist()}."
        )
