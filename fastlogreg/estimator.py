"""The estimator. Pickles name this module, so it keeps its name."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ._data.threads import one_blas_thread, thread_count
from ._input.columns import (
    COLUMN_ATTRIBUTES,
    check_column_order,
    column_labels,
    describe_columns,
    fitted_labels,
)
from ._input.features import as_block, explaining_values
from ._input.keywords import SOLVERS, check_keywords, seed_from
from ._input.problem import Problem, stack_coefficients
from ._kernels.arrays import Array
from ._kernels.links import LOG_PROBABILITIES, PROBABILITIES
from ._objective.scoring import Writer, link, score_rows
from ._progress import progress
from ._solvers.minimise import Settings, minimise
from ._solvers.result import Result, Status

_DEFAULT_MAX_ITER = 1000


class LogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Binary and multinomial logistic regression, fitted to the optimum on unscaled data.

    Minimises scikit-learn's objective, ``C * sum(s_i * loss_i) + |W|^2 / 2``, where ``s`` is the
    sample weight times the class weight. The intercept is not penalised.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the L2 penalty; ``numpy.inf`` for none.
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None, default=None
        A weight for each label. "balanced" gives every class the same total weight.
    solver : {"auto", "newton", "lbfgs"}, default="auto"
        All reach the same optimum. scikit-learn's other solver names mean "auto".
    tol : float, default=1e-8
        Bounds the estimated relative distance of the objective from its minimum.
    max_iter : int or None, default=None
        The most iterations on all rows; None allows 1,000.
    warm_start : bool, default=False
        Start from the previous fit, if it had the same classes and columns.
    random_state : int, NumPy random generator or None, default=None
        Seeds the row samples, which change the path and not the optimum. None is a fixed seed.
    n_jobs : int or None, default=None
        Threads. None and -1 use all usable cores, -2 all but one.
    verbose : int, default=0
        Show a progress bar with the estimated gap.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), for a dataframe with string column names
    n_iter_ : ndarray of shape (1,)
    converged_ : bool
    loss_curve_ : ndarray of shape (n_iter_[0],)
        After each iteration, the weighted mean loss plus ``|W|^2 / (2 * C * sum(s))``.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to an array, sparse matrix or numeric dataframe. An error changes nothing."""
        check_keywords(self)
        block = as_block(X, self.fit_intercept)
        columns = describe_columns(X, block.columns - 1)
        with one_blas_thread(), explaining_values(block, X), np.errstate(all="ignore"):
            problem = Problem.of(
                block,
                y,
                sample_weight,
                self.class_weight,
                self.C,
                self.fit_intercept,
                thread_count(self.n_jobs),
            )
            with progress(self.verbose, self.tol) as report:
                settings = Settings(
                    solver=SOLVERS[self.solver],
                    tolerance=float(self.tol),
                    max_iter=_DEFAULT_MAX_ITER if self.max_iter is None else self.max_iter,
                    seed=seed_from(self.random_state),
                    observations=problem.observations,
                    report=report,
                )
                result = minimise(problem.objective, settings, self._warm_start(problem, X))
            coef, intercept = problem.to_model(result.coef)
        _warn(problem, result)
        kept = {name: value for name, value in vars(self).items() if name not in COLUMN_ATTRIBUTES}
        # One assignment, so that not even Ctrl-C leaves half of each fit.
        self.__dict__ = (
            kept
            | columns
            | {
                "coef_": coef,
                "intercept_": intercept,
                "classes_": problem.classes,
                "n_iter_": np.array([len(result.values)], np.int32),
                "converged_": result.status is Status.CONVERGED,
                "loss_curve_": np.array(result.values),
            }
        )
        return self

    def _warm_start(self, problem: Problem, X: Any) -> Array | None:
        if not (self.warm_start and hasattr(self, "coef_") and hasattr(self, "classes_")):
            return None
        same_classes = self.classes_.tolist() == problem.classes.tolist()
        coef = self._checked_coef()
        same_columns = column_labels(X) == fitted_labels(self)
        if not (same_classes and same_columns and coef.shape[1] == len(problem.centre)):
            return None
        return problem.from_model(stack_coefficients(coef, self.intercept_))

    def _checked_coef(self) -> Array:
        """Users may have set `coef_` themselves."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef = np.atleast_2d(self.coef_)
        if coef.ndim != 2 or max(len(coef), 2) != len(self.classes_):
            raise ValueError(f"coef_ has shape {coef.shape} for {len(self.classes_)} classes.")
        return coef

    def _score_rows(
        self, X: Any, coef: Array, write: Writer, shape: tuple[int, ...], dtype: type
    ) -> Array:
        block = as_block(X, intercept=True)
        check_column_order(self, X)
        if block.columns - 1 != coef.shape[1]:
            raise ValueError(
                f"X has {block.columns - 1} features, but {type(self).__name__} is expecting "
                f"{coef.shape[1]} features as input."
            )
        out: Array = np.empty((block.rows, *shape), dtype)
        trimmed, used = block.trimmed()
        stacked = stack_coefficients(coef[:, used], self.intercept_)
        with explaining_values(block, X):
            return score_rows(trimmed, stacked, write, out, thread_count(self.n_jobs))

    def decision_function(self, X: Any) -> Array:
        """The scores: shape (n_samples,) for two classes, else (n_samples, n_classes)."""
        coef = self._checked_coef()
        scores = self._score_rows(X, coef, lambda z, out: np.copyto(out, z.T), (len(coef),), float)
        return scores[:, 0] if len(coef) == 1 else scores

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        codes = self._score_rows(X, self._checked_coef(), _write_best_class, (), np.intp)
        labels: Array = np.asarray(self.classes_)[codes]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of `classes_`, shape (n_samples, n_classes)."""
        return self._linked(X, PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, finite even where those round to 0."""
        return self._linked(X, LOG_PROBABILITIES)

    def _linked(self, X: Any, kind: int) -> Array:
        coef = self._checked_coef()
        write = link(kind, binary=len(coef) == 1)
        return self._score_rows(X, coef, write, (len(self.classes_),), float)


def _write_best_class(scores: Array, out: Array) -> None:
    out[:] = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)


def _warn(problem: Problem, result: Result) -> None:
    if not problem.weighted.all():
        warnings.warn(
            f"The classes {problem.classes[~problem.weighted].tolist()} have no weight. They stay "
            "in classes_, with negligible probability.",
            UserWarning,
            stacklevel=3,
        )
    reached = (
        f"after {len(result.values)} iterations, at an estimated relative gap of {result.gap:.1e}"
    )
    messages = {
        Status.SEPARATED: (
            "The classes are separated, wholly or in part, so without a penalty some coefficients "
            "have no finite optimum. They were stopped at large values. Use a finite C, and look "
            "for extreme values, which can have the same effect."
        ),
        Status.OUT_OF_ITERATIONS: f"The fit stopped {reached}. Raise max_iter, or lower C.",
        Status.STALLED: (
            f"Rounding stopped the fit {reached}. Look for extreme values or nearly identical "
            "columns, or lower C."
        ),
    }
    if result.status in messages:
        warnings.warn(messages[result.status], ConvergenceWarning, stacklevel=3)
