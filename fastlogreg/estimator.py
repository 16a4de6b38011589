"""The estimator. Pickles name this module, so it keeps its name."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ._datasets.lazy import is_lazy
from ._datasets.stream import Stream
from ._input.chunk import Batch
from ._input.columns import check_column_order
from ._input.design import earlier_start, given_start
from ._input.guards import computing
from ._input.keywords import Keywords
from ._input.labels import encode_labels
from ._input.targets import target_matrix
from ._kernels.arrays import Array
from ._model.classifier import LinearClassifier
from ._training.problem import Penalty
from ._training.training import Task, open_for, train
from .descent import GradientDescent


def _learns_online(model: "LogisticRegression") -> bool:
    if not (isinstance(model.solver, GradientDescent) or model.solver == "sgd"):
        raise AttributeError('partial_fit needs solver="sgd" or a GradientDescent.')
    return True


class LogisticRegression(LinearClassifier):
    """Binary, softmax, one-vs-rest and multilabel logistic regression, on unscaled data.

    Minimises scikit-learn's objective,
    ``C * sum(s_i * loss_i) + (1 - l1_ratio) / 2 * |W|^2 + l1_ratio * |W|_1``,
    where ``s`` is the sample weight times the class weight. The intercept is not penalised.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty; ``numpy.inf`` for none.
    l1_ratio : float, default=0.0
        0 is the L2 penalty, 1 the L1 penalty, and between them lies the elastic net.
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None, default=None
        A weight for each label. "balanced" gives every class the same total weight.
    multi_class : {"multinomial", "ovr"}, default="multinomial"
        One softmax model, or one binary model for each class. A 2-D `y` is then one-hot or
        probability targets, or a multilabel indicator.
    threshold : float, default=0.5
        The probability from which a binary or multilabel model predicts the positive class.
    penalty_factor : array, dict or None, default=None
        Multiplies each column's penalty: a value for each column of X, or a dict by its name.
    bounds : (lower, upper) or None, default=None
        Each side is None, a number, or given as `penalty_factor` is.
    unknown_levels : {"warn", "error"}, default="warn"
        What predicting does with a level that was not seen in training: no effect, or an error.
    solver : {"auto", "newton", "lbfgs", "gd", "sgd"} or GradientDescent, default="auto"
        All seek the same optimum. scikit-learn's other solver names mean "auto".
    tol : float, default=1e-8
        Bounds the estimated relative distance of the objective from its minimum.
    max_iter : int or None, default=None
        The most iterations on all rows, or epochs for mini-batches. None lets the solver choose.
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
        A category column has an entry for each of its levels.
    coef_names_ : ndarray with a name for each column of `coef_`
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), for a dataframe with string column names
    n_iter_ : ndarray of shape (1,), or (n_classes,) for one-vs-rest and multilabel
    converged_ : bool
    loss_curve_ : ndarray of shape (n_iter_[0],), or a list of one for each entry of n_iter_
        After each iteration, the weighted mean loss plus the penalty over ``C * sum(s)``.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "multinomial",
        threshold: float = 0.5,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        unknown_levels: str = "warn",
        solver: str | GradientDescent = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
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
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        solver = params.get("solver", self.solver)
        if isinstance(solver, str) and any(name.startswith("solver__") for name in params):
            raise ValueError(f"solver={solver!r} has no settings: use solver=GradientDescent(...).")
        super().set_params(**params)
        return self

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        offset: Any = None,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
    ) -> Self:
        """Fit to an array, sparse matrix, dataframe, Dask collection or source.

        A source brings its own `y`. `offset` is added to the scores. `coef_init` and
        `intercept_init` give the start, in the shapes of `coef_` and `intercept_`. An error
        changes nothing.
        """
        keywords, start = Keywords.of(self), None
        data = open_for(keywords, Batch(X, y, sample_weight, offset))
        task = Task.of(keywords, data, self._penalty())
        if coef_init is not None or intercept_init is not None:
            start = given_start(coef_init, intercept_init, task.shape, self.fit_intercept)
        elif self.warm_start and self._has_fit_like(task):
            start = earlier_start(self.coef_, self.intercept_)
        self._learn(task, start)
        return self

    @available_if(_learns_online)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        offset: Any = None,
    ) -> Self:
        """Learn online: one epoch over these rows, with the penalty of all the weight seen so far.

        The first call needs `classes`, unless `y` has a column for each.
        """
        keywords = Keywords.of(self)
        if self.class_weight == "balanced":
            raise ValueError("partial_fit cannot balance classes: give class_weight as a dict.")
        if isinstance(X, Stream) or is_lazy(X):
            raise ValueError("partial_fit takes one batch in memory. Pass a source to fit.")
        known = self._online_classes(classes)
        batch = Batch(X, y, sample_weight, offset)
        if known is None and target_matrix(y, None) is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if not hasattr(self, "coef_"):
            data = open_for(keywords, batch, classes=known)
            self._learn(Task.of(keywords, data, self._penalty()), None, {})
            return self
        check_column_order(self, X)
        layout = self._layout()
        data = open_for(keywords, batch, classes=known, categorical=layout.levels)
        self._check_count(data.census.count, layout)
        self._checked_offset(offset, data.census.rows)
        task = Task.of(keywords, data, self._penalty(), layout.extended(data.census.layout()))
        if task.strategy != self._fitted_strategy():
            raise ValueError(
                f"The model is {self._fitted_strategy()}, but this call is {task.strategy}."
            )
        start = earlier_start(self.coef_, self.intercept_)
        self._learn(task, start, getattr(self, "_history", {}))
        return self

    def _penalty(self) -> Penalty:
        return Penalty(self.C, self.l1_ratio)

    def _online_classes(self, classes: Any) -> Array | None:
        fitted: Array | None = getattr(self, "classes_", None)
        if classes is None:
            return fitted
        listed = list(classes) if isinstance(classes, set) else classes
        given = encode_labels(listed, len(listed))[0]
        if fitted is not None and given.tolist() != fitted.tolist():
            raise ValueError(
                f"classes={given.tolist()} differs from the model's {fitted.tolist()}."
            )
        return given

    def _learn(
        self, task: Task, start: Array | None, history: dict[str, Any] | None = None
    ) -> None:
        with computing(task.data):
            fitted = train(task, start, history)
        if history and hasattr(self, "loss_curve_"):
            old, new = self.loss_curve_, fitted["loss_curve_"]
            several = isinstance(new, list)
            fitted["loss_curve_"] = (
                list(map(np.append, old, new)) if several else np.append(old, new)
            )
            fitted["n_iter_"] += self.n_iter_
        self._adopt(task.layout, fitted)

    def _has_fit_like(self, task: Task) -> bool:
        return (
            hasattr(self, "coef_")
            and hasattr(self, "classes_")
            and self.classes_.tolist() == task.data.census.classes.tolist()
            and np.shape(self.coef_) == task.shape
            and self._fitted_strategy() == task.strategy
            and self._layout() == task.layout
        )
