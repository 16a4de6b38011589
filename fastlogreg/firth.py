"""Firth's estimator. Pickles name this module, so it keeps its name."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._input.chunk import Batch
from ._input.guards import computing
from ._input.keywords import Keywords
from ._model.classifier import LinearClassifier
from ._training.problem import Penalty
from ._training.training import Task, open_for, train

_MOST_COLUMNS = 5000


class FirthLogisticRegression(LinearClassifier):
    """Binary logistic regression with Firth's bias reduction, for separated or rare classes.

    Maximises the log-likelihood plus half the log-determinant of the information, which gives
    finite estimates on any data. The keywords and attributes are those of `LogisticRegression`,
    and weights are counts of observations. `summary` gives the standard errors.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        threshold: float = 0.5,
        unknown_levels: str = "warn",
        tol: float = 1e-8,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.threshold = threshold
        self.unknown_levels = unknown_levels
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _penalty(self) -> Penalty:
        return Penalty(np.inf, firth=True)

    def fit(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, offset: Any = None
    ) -> Self:
        """As in `LogisticRegression`."""
        keywords = Keywords.of(self)
        data = open_for(keywords, Batch(X, y, sample_weight, offset))
        if len(classes := data.census.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(classes)} classes. Use "
                "LogisticRegression with a penalty."
            )
        task = Task.of(keywords, data, self._penalty())
        if task.layout.width > _MOST_COLUMNS:
            raise ValueError(
                f"Firth's method inverts the Hessian at every step, so it takes at most "
                f"{_MOST_COLUMNS:,} columns and levels, not {task.layout.width:,}."
            )
        self._learn(task)
        return self

    def _learn(self, task: Task) -> None:
        with computing(task.data):
            self._adopt(task.layout, train(task, None))
