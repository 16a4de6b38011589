"""Fits along a grid of C."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._input.chunk import Batch
from ._input.guards import computing
from ._input.keywords import Keywords
from ._kernels.arrays import Array
from ._progress import counting_fits
from ._selection.grid import Grid
from ._selection.search import fit_path
from ._solvers.result import Result
from ._training.training import MAX_COEFFICIENTS, Task, open_for
from ._training.warning import warn_of_absent_classes, warn_unless_converged
from .estimator import LogisticRegression


@dataclass(frozen=True, eq=False)
class LogisticPath:
    """What `logistic_path` returns. The first axis of each array runs over `Cs`."""

    Cs: Array  # rising
    coefs: Array = field(repr=False)  # each shaped like `coef_`
    intercepts: Array = field(repr=False)
    converged: Array = field(repr=False)
    classes: Array
    models: list[LogisticRegression] = field(repr=False)  # fitted; they share `coefs`

    @property
    def coef_names(self) -> Array:
        return self.models[0].coef_names_


def logistic_path(
    X: Any,
    y: Any = None,
    Cs: int | ArrayLike = 100,
    *,
    l1_ratio: float = 1.0,
    sample_weight: ArrayLike | None = None,
    offset: Any = None,
    **settings: Any,
) -> LogisticPath:
    """Fit at each value of C, starting each fit from the one before.

    Parameters
    ----------
    X, y, sample_weight, offset : as in `LogisticRegression.fit`
    Cs : the values, or how many to take from the data, starting where the first coefficient enters
    settings : further keywords of `LogisticRegression`
    """
    if "C" in settings:
        raise TypeError("logistic_path takes Cs, not C.")
    template = LogisticRegression(l1_ratio=l1_ratio, **settings)
    keywords, grid = Keywords.of(template), Grid.of(Cs)
    data = open_for(keywords, Batch(X, y, sample_weight, offset))
    task = Task.of(keywords, data, grid.any_penalty(l1_ratio))
    if np.prod([grid.size, *task.shape], dtype=float) > MAX_COEFFICIENTS:
        raise ValueError(
            f"{grid.size} fits of shape {task.shape} exceed the limit of {MAX_COEFFICIENTS:,} "
            "coefficients. Ask for fewer values of C."
        )
    outcomes, models = task.outcomes(data.census), []
    unconverged: list[Result] = []
    with computing(data):
        trainer = task.trainer()
        (values,) = grid.values(trainer, outcomes, [l1_ratio])
        coefs = np.empty((len(values), *task.shape))
        path = fit_path(task, trainer, outcomes, values)
        with counting_fits(keywords.verbose, len(values)) as count_fit:
            for C, coef, fits in zip(values, coefs, path, strict=True):
                fitted = task.attributes(fits)
                coef[:] = fitted["coef_"]
                models.append(model := clone(template).set_params(C=C))
                model._adopt(task.layout, fitted | {"coef_": coef})
                unconverged = unconverged if model.converged_ else [fit.result for fit in fits]
                count_fit()
    warn_of_absent_classes(task.absent_classes(outcomes), depth=3)
    warn_unless_converged(unconverged, data.census.classes, trainer, depth=3)
    intercepts = np.array([model.intercept_ for model in models])
    converged = np.array([model.converged_ for model in models])
    return LogisticPath(np.array(values), coefs, intercepts, converged, data.census.classes, models)
