"""Fits along a grid of C."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._input.chunk import Batch
from ._input.keywords import check_keywords
from ._input.table import computing
from ._kernels.arrays import Array
from ._progress import counting_fits
from ._selection.grid import default_grids, given_grid
from ._selection.search import fit_path
from ._solvers.result import Result
from ._training.problem import Penalty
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
    keywords = LogisticRegression(l1_ratio=l1_ratio, **settings)
    check_keywords(keywords)
    grid = given_grid(Cs)
    data = open_for(keywords, Batch(X, y, sample_weight, offset))
    task = Task.of(keywords, data, Penalty(grid[0] if grid else 1.0, l1_ratio))
    count = len(grid) if grid else int(np.sum(Cs))
    if np.prod([count, *task.shape], dtype=float) > MAX_COEFFICIENTS:
        raise ValueError(
            f"{count} fits of shape {task.shape} exceed the limit of {MAX_COEFFICIENTS:,} "
            "coefficients. Ask for fewer values of C."
        )
    outcomes, models = task.outcomes(data.census), []
    unconverged: list[Result] = []
    with computing(data):
        trainer = task.trainer()
        grid = grid or default_grids(trainer, outcomes, count, [l1_ratio])[0]
        coefs = np.empty((len(grid), *task.shape))
        with counting_fits(keywords.verbose, len(grid)) as count_fit:
            for C, coef, fits in zip(
                grid, coefs, fit_path(task, trainer, outcomes, grid), strict=True
            ):
                fitted = task.attributes(fits)
                coef[:] = fitted["coef_"]
                models.append(model := clone(keywords).set_params(C=C))
                model._adopt(task.layout, fitted | {"coef_": coef})
                unconverged = unconverged if model.converged_ else [fit.result for fit in fits]
                count_fit()
    warn_of_absent_classes(task.absent_classes(outcomes), depth=3)
    warn_unless_converged(unconverged, data.census.classes, trainer, depth=3)
    intercepts = np.array([model.intercept_ for model in models])
    converged = np.array([model.converged_ for model in models])
    return LogisticPath(np.array(grid), coefs, intercepts, converged, data.census.classes, models)
