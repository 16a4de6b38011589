"""The estimator that chooses its penalty. Pickles name this module, so it keeps its name."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._datasets.lazy import is_lazy
from ._datasets.opening import as_stream
from ._input.chunk import Batch
from ._input.guards import computing
from ._input.keywords import Keywords, checked_values
from ._model.classifier import LinearClassifier
from ._progress import counting_fits
from ._selection.folds import make_folds
from ._selection.grid import Grid
from ._selection.scoring import make_score
from ._selection.search import Search, at_penalty, choose
from ._training.problem import Penalty
from ._training.training import Task, open_for
from ._training.warning import warn_of_absent_classes, warn_unless_converged


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with `C` and `l1_ratio` chosen by cross-validation, then refitted.

    Parameters
    ----------
    Cs : int or sequence, default=10
        The values of C, or how many to take from the data, as in `logistic_path`.
    l1_ratios : float or sequence, default=0.0
    cv : int, splitter or iterable of (train, test) rows, default=5
        A count gives stratified folds, which keep `groups` together if `fit` has those.
    scoring : str, callable or None, default=None
        A scikit-learn scorer; higher is better. None is the negative log loss.
    rule : {"best", "one_se"}, default="best"
        "one_se" takes the smallest C whose mean score is within a standard error of the best.

    The others are those of `LogisticRegression`.

    Attributes
    ----------
    C_, l1_ratio_ : float
    cv_results_ : dict of arrays with an entry for each candidate, as in `GridSearchCV`
    at_edge_ : bool
        Whether the best score is at an end of the grid of C, which also gives a warning.

    The others are those of `LogisticRegression`, for the fit on all rows.
    """

    def __init__(
        self,
        *,
        Cs: int | ArrayLike = 10,
        l1_ratios: float | ArrayLike = 0.0,
        cv: Any = 5,
        scoring: Any = None,
        rule: str = "best",
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "multinomial",
        threshold: float = 0.5,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        unknown_levels: str = "warn",
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.threshold = threshold
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.unknown_levels = unknown_levels
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _penalty(self) -> Penalty:
        return Penalty(self.C_, self.l1_ratio_)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        offset: Any = None,
        groups: Any = None,
    ) -> Self:
        """`sample_weight` counts in fitting and in scoring. An error changes nothing."""
        keywords, grid = Keywords.of(self), Grid.of(self.Cs)
        ratios = checked_values(self.l1_ratios, "l1_ratios", "l1_ratio")
        if is_lazy(X) or as_stream(X):
            raise ValueError(
                "Cross-validation needs the data in memory. Use logistic_path on the source, and "
                "score its models on rows that were held out."
            )
        data = open_for(keywords, Batch(X, y, sample_weight, offset))
        task = Task.of(keywords, data, grid.any_penalty(ratios[-1]))
        outcomes = task.outcomes(data.census)
        assert data.whole is not None
        folds = make_folds(self.cv, X, data.whole, groups)
        with computing(data):
            trainer = task.trainer()
            search = Search(task, trainer, folds, make_score(self.scoring, task, trainer, X))
            grids = grid.values(trainer, outcomes, ratios)
            with counting_fits(self.verbose, sum(map(len, grids)) * len(folds)) as count_fit:
                for Cs, ratio in zip(grids, ratios, strict=True):
                    search.run(Cs, ratio, count_fit)
            chosen, at_edge = choose(results := search.results(), self.rule)
            (C, ratio), start = search.candidates[chosen], search.starts[chosen]
            final = Task.of(keywords, data, Penalty(C, ratio))
            if final.layout != task.layout:  # C is infinite, so there are reference levels
                trainer = final.trainer()
            models = final.fit(at_penalty(trainer, C, ratio), outcomes, start)
        search.warn()
        warn_of_absent_classes(task.absent_classes(outcomes), depth=3)
        warn_unless_converged(
            [each.result for each in models], data.census.classes, trainer, depth=3
        )
        if at_edge:
            search.warn_of_edge(int(results["rank_test_score"].argmin()))
        chosen_attributes = {
            "C_": C,
            "l1_ratio_": ratio,
            "cv_results_": results,
            "at_edge_": at_edge,
        }
        self._adopt(final.layout, final.attributes(models) | chosen_attributes)
        return self
