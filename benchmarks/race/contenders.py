"""Each library as a function from (X, y, tol, C, l1_ratio) to (coef, intercept)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

OURS = "fastlogreg"
_ITERATIONS = 100_000  # so that only the tolerance or the clock stops a peer

Fit = Callable[[Any, Any, float, float, float], tuple[Any, Any]]


class Contender(NamedTuple):
    fit: Fit
    softmax: bool = True
    most_coefficients: float = np.inf  # for those that form the Hessian
    l1_ratios: tuple[float, ...] | None = (0.0,)  # None for any

    def can_fit(self, columns: int, classes: int, l1_ratio: float) -> bool:
        if self.l1_ratios and l1_ratio not in self.l1_ratios:
            return False
        outputs = classes if classes > 2 else 1
        return (self.softmax or outputs == 1) and columns * outputs <= self.most_coefficients


def _fitted(model: Any, X: Any, y: Any) -> tuple[Any, Any]:
    model.fit(X, y)
    return model.coef_, model.intercept_


def _ours(X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from fastlogreg import LogisticRegression

    return _fitted(LogisticRegression(C=C, l1_ratio=l1_ratio, tol=tol), X, y)


def _sklearn(solver: str, X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from sklearn.linear_model import LogisticRegression

    return _fitted(
        LogisticRegression(C=C, l1_ratio=l1_ratio, solver=solver, tol=tol, max_iter=_ITERATIONS),
        X,
        y,
    )


def _intelex(solver: str, X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from sklearnex.linear_model import LogisticRegression

    return _fitted(
        LogisticRegression(C=C, l1_ratio=l1_ratio, solver=solver, tol=tol, max_iter=_ITERATIONS),
        X,
        y,
    )


def _glum(X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial",
        alpha=1 / (C * len(y)),
        l1_ratio=l1_ratio,
        gradient_tol=tol,
        max_iter=_ITERATIONS,
    )
    return _fitted(model, X, y)


def _skglm(X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(
        alpha=1 / (C * len(y)), l1_ratio=l1_ratio, tol=tol, max_iter=1000
    )
    return _fitted(model, X, y)


def _liblinear(X: Any, y: Any, tol: float, C: float, l1_ratio: float) -> tuple[Any, Any]:
    from liblinear.liblinearutil import train
    from scipy.sparse import csr_matrix

    model = train(
        y.astype(float), csr_matrix(X), f"-s {6 if l1_ratio else 0} -c {C} -B 1 -R -q -e {tol}"
    )  # -R: free intercept
    weights = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,))
    weights = weights * (1 if model.get_labels()[0] == 1 else -1)
    return weights[:-1], weights[-1]


# The usual winners come first, because the best time so far cuts the others short.
CONTENDERS = {
    OURS: Contender(_ours),
    "scikit-learn newton-cg": Contender(partial(_sklearn, "newton-cg")),
    "scikit-learn newton-cholesky": Contender(partial(_sklearn, "newton-cholesky"), True, 10_000),
    "intelex lbfgs": Contender(partial(_intelex, "lbfgs")),
    "intelex newton-cg": Contender(partial(_intelex, "newton-cg")),
    "scikit-learn lbfgs": Contender(partial(_sklearn, "lbfgs")),
    "scikit-learn sag": Contender(partial(_sklearn, "sag")),
    "glum": Contender(_glum, False, 25_000, None),
    "skglm": Contender(_skglm, False, l1_ratios=None),
    "LIBLINEAR": Contender(_liblinear, False, l1_ratios=(0.0, 1.0)),
    "scikit-learn saga": Contender(partial(_sklearn, "saga"), l1_ratios=None),
}

WINNERS = {
    "tall": ("glum", 1e-3),
    "tall-multi": ("intelex newton-cg", 1e-4),
    "embeddings": ("scikit-learn newton-cg", 1e-5),
    "wide": ("scikit-learn newton-cg", 1e-6),
    "flights": ("scikit-learn newton-cholesky", 3e-4),
    "fashion": ("intelex newton-cg", 3e-6),
    "text": ("LIBLINEAR", 3e-5),
    "text-multi": ("scikit-learn sag", 3e-3),
    "text-l1": ("LIBLINEAR", 1e-5),
    "flights-enet": ("glum", 1e-4),
}
