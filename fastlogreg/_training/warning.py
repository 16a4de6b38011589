"""What a fit has to tell the user."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from .._kernels.arrays import Array
from .._solvers.result import Result, Status
from ..exceptions import SeparationWarning
from .trainer import Trainer

_CALLER = 5  # this module, `train`, the estimator's helper, `fit`, and then the user's code
_MESSAGES = {
    Status.SEPARATED: (
        "The classes are separated, wholly or in part, by {columns}. Without a penalty their "
        "coefficients have no finite optimum, and were stopped at large values. Use a finite C, "
        "or for two classes FirthLogisticRegression."
    ),
    Status.PERHAPS_SEPARATED: (
        "Some rows are predicted with certainty, so the classes may be separated, and the model is "
        "too large to rule that out. Use a finite C."
    ),
    Status.OUT_OF_ITERATIONS: "The fit stopped {reached}. Raise max_iter, or {remedy}.",
    Status.STALLED: (
        "Rounding stopped the fit {reached}. Look for extreme values or nearly identical "
        "columns, or lower C."
    ),
}


def warn_of_absent_classes(classes: Array, depth: int = _CALLER) -> None:
    if len(classes):
        warnings.warn(
            f"The classes {classes.tolist()} have no weight. They stay in classes_, with "
            "negligible probability.",
            UserWarning,
            stacklevel=depth,
        )


def warn_unless_converged(
    results: list[Result], classes: Array, trainer: Trainer, depth: int = _CALLER
) -> None:
    """One warning for each cause. With several results, each belongs to one of the classes."""
    plan = trainer.plan
    remedy = 'use solver="auto"' if plan else "lower C"
    remedy = f"change learning_rate, or {remedy}" if plan and plan.rate else remedy
    for status, message in _MESSAGES.items():
        if not (places := [at for at, result in enumerate(results) if result.status is status]):
            continue
        worst = max((results[at] for at in places), key=lambda result: result.gap)
        reached = (
            f"after {len(worst.values)} iterations, at an estimated relative gap of {worst.gap:.1e}"
        )
        columns = list(dict.fromkeys(each for at in places for each in results[at].separating))
        names = trainer.design.layout.names() if columns else []
        columns = trainer.design.layout.blaming_references(columns)
        named = ", ".join(repr(names[column]) for column in columns[:10])
        named += f" and {len(columns) - 10} more" if len(columns) > 10 else ""
        text = message.format(reached=reached, remedy=remedy, columns=named)
        if len(results) > 1:
            more = f" and {len(places) - 10} more" if len(places) > 10 else ""
            text += f" This concerns the classes {classes[places[:10]].tolist()}{more}."
        warnings.warn(text, SeparationWarning if columns else ConvergenceWarning, stacklevel=depth)
