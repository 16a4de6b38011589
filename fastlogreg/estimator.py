"""The estimator. Pickles name this module, so it keeps its name."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._data.block import Block
from ._data.threads import one_blas_thread, thread_count
from ._evaluation.accuracy import accuracy
from ._input.columns import (
    COLUMN_ATTRIBUTES,
    check_column_order,
    column_labels,
    describe_columns,
    fitted_labels,
)
from ._input.design import earlier_start, given_start, stack_coefficients
from ._input.features import as_block, explaining_values
from ._input.keywords import check_keywords, check_threshold
from ._input.labels import encode_labels
from ._input.targets import Targets, target_matrix
from ._kernels.arrays import Array
from ._kernels.links import LOG_PROBABILITIES, PROBABILITIES
from ._objective import scoring
from ._training.training import coef_shape, strategy_for, train
from .descent import GradientDescent


def _learns_online(model: "LogisticRegression") -> bool:
    if not (isinstance(model.solver, GradientDescent) or model.solver == "sgd"):
        raise AttributeError('partial_fit needs solver="sgd" or a GradientDescent.')
    return True


class LogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Binary, softmax, one-vs-rest and multilabel logistic regression, on unscaled data.

    Minimises scikit-learn's objective, ``C * sum(s_i * loss_i) + |W|^2 / 2``, where ``s`` is the
    sample weight times the class weight. The intercept is not penalised.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the L2 penalty; ``numpy.inf`` for none.
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None, default=None
        A weight for each label. "balanced" gives every class the same total weight.
    multi_class : {"multinomial", "ovr"}, default="multinomial"
        One softmax model, or one binary model for each class. A 2-D `y` is then one-hot or
        probability targets, or a multilabel indicator.
    threshold : float, default=0.5
        The probability from which a binary or multilabel model predicts the positive class.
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
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), for a dataframe with string column names
    n_iter_ : ndarray of shape (1,), or (n_classes,) for one-vs-rest and multilabel
    converged_ : bool
    loss_curve_ : ndarray of shape (n_iter_[0],), or a list of one for each entry of n_iter_
        After each iteration, the weighted mean loss plus ``|W|^2 / (2 * C * sum(s))``.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "multinomial",
        threshold: float = 0.5,
        solver: str | GradientDescent = "auto",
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
        self.multi_class = multi_class
        self.threshold = threshold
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self.multi_class == "ovr"
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
    ) -> Self:
        """Fit to an array, sparse matrix or numeric dataframe. An error changes nothing.

        `coef_init` and `intercept_init` give the start, in the shapes of `coef_` and `intercept_`.
        """
        check_keywords(self)
        block = as_block(X, self.fit_intercept)
        targets = Targets.of(y, block.rows, multilabel=self.multi_class == "ovr")
        strategy, start = strategy_for(self.multi_class, targets), None
        shape = coef_shape(strategy, targets, block)
        if coef_init is not None or intercept_init is not None:
            start = given_start(coef_init, intercept_init, shape, self.fit_intercept)
        elif self.warm_start and self._has_fit_like(X, targets, strategy, shape):
            start = earlier_start(self.coef_, self.intercept_)
        self._learn(describe_columns(X, shape[1]), X, block, targets, sample_weight, start)
        return self

    @available_if(_learns_online)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn online: one epoch over these rows, with the penalty of all the weight seen so far.

        The first call needs `classes`, unless `y` has a column for each.
        """
        check_keywords(self)
        if self.class_weight == "balanced":
            raise ValueError("partial_fit cannot balance classes: give class_weight as a dict.")
        block, fitted = as_block(X, self.fit_intercept), hasattr(self, "coef_")
        known = self._online_classes(classes)
        if known is None and target_matrix(y, block.rows) is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        targets = Targets.of(y, block.rows, self.multi_class == "ovr", known)
        if not fitted:
            self._learn(
                describe_columns(X, block.columns - 1), X, block, targets, sample_weight, None, {}
            )
            return self
        self._check_columns(X, block)
        if (strategy := strategy_for(self.multi_class, targets)) != self._fitted_strategy():
            raise ValueError(
                f"The model is {self._fitted_strategy()}, but this call is {strategy}."
            )
        start = earlier_start(self.coef_, self.intercept_)
        columns = {name: vars(self)[name] for name in COLUMN_ATTRIBUTES if name in vars(self)}
        self._learn(columns, X, block, targets, sample_weight, start, getattr(self, "_history", {}))
        return self

    def _online_classes(self, classes: Any) -> Array | None:
        fitted: Array | None = getattr(self, "classes_", None)
        if classes is None:
            return fitted
        given = encode_labels(list(classes) if isinstance(classes, set) else classes, len(classes))[
            0
        ]
        if fitted is not None and given.tolist() != fitted.tolist():
            raise ValueError(
                f"classes={given.tolist()} differs from the model's {fitted.tolist()}."
            )
        return given

    def _learn(
        self,
        columns: dict[str, Any],
        X: Any,
        block: Block,
        targets: Targets,
        sample_weight: Any,
        start: Array | None,
        history: dict[str, Any] | None = None,
    ) -> None:
        with one_blas_thread(), explaining_values(block, X), np.errstate(all="ignore"):
            fitted = train(self, block, targets, sample_weight, start, history)
        if history and hasattr(self, "loss_curve_"):
            old, new = self.loss_curve_, fitted["loss_curve_"]
            several = isinstance(new, list)
            fitted["loss_curve_"] = (
                list(map(np.append, old, new)) if several else np.append(old, new)
            )
            fitted["n_iter_"] += self.n_iter_
        kept = {name: value for name, value in vars(self).items() if name not in COLUMN_ATTRIBUTES}
        # One assignment, so that not even Ctrl-C leaves half of each fit.
        self.__dict__ = kept | columns | fitted

    def _has_fit_like(
        self, X: Any, targets: Targets, strategy: str, shape: tuple[int, int]
    ) -> bool:
        return (
            hasattr(self, "coef_")
            and hasattr(self, "classes_")
            and self.classes_.tolist() == targets.classes.tolist()
            and np.shape(self.coef_) == shape
            and self._fitted_strategy() == strategy
            and column_labels(X) == fitted_labels(self)
        )

    def _checked_coef(self) -> Array:
        """Users may have set `coef_` themselves."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef = np.atleast_2d(self.coef_)
        if coef.ndim != 2 or max(len(coef), 2) != len(self.classes_):
            raise ValueError(f"coef_ has shape {coef.shape} for {len(self.classes_)} classes.")
        return coef

    def _fitted_strategy(self) -> str:
        """Binary, multinomial, ovr or multilabel. Setting `multi_class` does not change a fit."""
        binary = len(self._checked_coef()) == 1
        return "binary" if binary else getattr(self, "_strategy", self.multi_class)

    def _check_columns(self, X: Any, block: Block) -> None:
        check_column_order(self, X)
        if block.columns - 1 != (expected := self._checked_coef().shape[1]):
            raise ValueError(
                f"X has {block.columns - 1} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )

    def _score_rows(
        self, X: Any, write: scoring.Writer, shape: tuple[int, ...], dtype: type = float
    ) -> Array:
        block = as_block(X, intercept=True)
        self._check_columns(X, block)
        out: Array = np.empty((block.rows, *shape), dtype)
        trimmed, used = block.trimmed()
        stacked = stack_coefficients(self._checked_coef()[:, used], self.intercept_)
        with explaining_values(block, X):
            return scoring.score_rows(trimmed, stacked, write, out, thread_count(self.n_jobs))

    def decision_function(self, X: Any) -> Array:
        """The scores: shape (n_samples,) for two classes, else (n_samples, n_classes)."""
        outputs = len(self._checked_coef())
        scores = self._score_rows(X, scoring.write_scores, (outputs,))
        return scores[:, 0] if outputs == 1 else scores

    def predict(self, X: Any) -> Array:
        """The label of each row, or for a multilabel model a matrix of 0 and 1."""
        strategy = self._fitted_strategy()
        by_threshold = strategy in ("binary", "multilabel")
        write = scoring.at_least(check_threshold(self.threshold, by_threshold))
        if strategy == "multilabel":
            return self._score_rows(X, write, (len(self.classes_),), int)
        if by_threshold:
            codes = self._score_rows(X, write, (1,), np.intp)[:, 0]
        else:
            codes = self._score_rows(X, scoring.write_best_class, (), np.intp)
        labels: Array = np.asarray(self.classes_)[codes]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of `classes_`. Each row sums to 1, except for a multilabel model."""
        return self._linked(X, PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, finite even where those round to 0."""
        return self._linked(X, LOG_PROBABILITIES)

    def _linked(self, X: Any, kind: int) -> Array:
        strategy = self._fitted_strategy()
        if strategy in ("ovr", "multilabel"):
            write = scoring.separate_link(kind, normalised=strategy == "ovr")
        else:
            write = scoring.link(kind, binary=strategy == "binary")
        return self._score_rows(X, write, (len(self.classes_),))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, for any `y` that `fit` takes.

        A multilabel row counts only if all its labels are right. A row of probabilities counts
        with that of the predicted class.
        """
        return accuracy(y, self.predict(X), len(self.classes_), sample_weight)
