"""Each job gives our time and its peer's. A peer that is stopped counts with its limit."""

import math
import signal
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn.multiclass import OneVsRestClassifier

from fastlogreg import LogisticRegression, LogisticRegressionCV, evaluate, summary, to_sklearn

from ..timing import PEER_GAP, once
from ..workloads import objective
from .cases import Case, Held

Times = Iterator[tuple[str, float, float]]

LIMIT = 3  # times our own time, after which a peer is stopped
_HESSIAN_COEFFICIENTS = 3000
_UNSTOPPABLE_ITERATIONS = {"liblinear": 300, "saga": 100}  # no signal reaches their loops
_LONG = 10  # seconds


class _Stopped(BaseException):
    pass


def _stop(*_: object) -> None:
    raise _Stopped


def _timed(call: Callable[[], Any], limit: float = 0, repeat: bool = True) -> tuple[float, Any]:
    """The best of as many calls as fit in a moment; no result if the first exceeds `limit`."""
    signal.signal(signal.SIGALRM, _stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, limit and limit + 0.02)
        seconds, result = once(call)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except _Stopped:
        return math.inf, None
    return min(
        [seconds, *(once(call)[0] for _ in range(min(int(0.2 / seconds), 10 * repeat)))]
    ), result


def _ours(call: Callable[[], Any]) -> tuple[float, Any]:
    seconds, result = once(call)  # may compile
    return (seconds, result) if seconds > _LONG else _timed(call)


def _best_peer(
    case: Case, held: Held, gap: Callable[[Any], float], limit: float, l1_ratio: float, ovr: bool
) -> float:
    solvers = ["lbfgs", "newton-cg"]
    if case.columns * (1 if ovr else case.classes) < _HESSIAN_COEFFICIENTS:
        solvers.append("newton-cholesky")
    if l1_ratio:
        solvers = ["liblinear"] if case.classes == 2 else ["saga"]

    def fit(solver: str, tol: float) -> Any:
        settings = {"C": case.C, "l1_ratio": l1_ratio, "intercept_scaling": 100}
        settings["max_iter"] = _UNSTOPPABLE_ITERATIONS.get(solver, 10**5)
        peer = linear_model.LogisticRegression(solver=solver, tol=tol, **settings)
        return (OneVsRestClassifier(peer) if ovr else peer).fit(*held.for_peer())

    for solver in solvers:
        for digits in range(3, 11):
            seconds, model = _timed(partial(fit, solver, 10.0**-digits), limit, repeat=False)
            if model is None or seconds > limit:
                break
            if gap(model) <= PEER_GAP:
                limit = min(limit, seconds, _timed(partial(fit, solver, 10.0**-digits), limit)[0])
                break
    return limit


def _race(
    case: Case, X: Any, y: Any, held: Held, l1_ratio: float = 0.0, ovr: bool = False
) -> tuple[Any, tuple[str, float, float]]:
    """Our model, and the times to the optimum."""

    def value(model: Any) -> float:
        if not ovr:
            return objective(X, y, model.coef_, model.intercept_, case.C, l1_ratio)
        each = getattr(model, "estimators_", [model])
        rows = (row for one in each for row in zip(one.coef_, one.intercept_, strict=True))
        return sum(objective(X, y == k, *row, case.C) for k, row in enumerate(rows))

    strategy = "ovr" if ovr else "multinomial"
    ours = LogisticRegression(C=case.C, l1_ratio=l1_ratio, multi_class=strategy)
    seconds, model = _ours(partial(ours.fit, *held[:2]))
    lowest, limit = value(model), LIMIT * seconds
    theirs = _best_peer(case, held, lambda peer: value(peer) / lowest - 1, limit, l1_ratio, ovr)
    name = "l1" if l1_ratio else "one-vs-rest" if ovr else "fit"
    return model, (name + ("" if model.converged_ else ", NOT CONVERGED"), seconds, theirs)


def lasso(case: Case, X: Any, y: Any, held: Held) -> Times:
    yield _race(case, X, y, held, l1_ratio=1.0)[1]


def one_vs_rest(case: Case, X: Any, y: Any, held: Held) -> Times:
    if case.classes > 2:
        yield _race(case, X, y, held, ovr=True)[1]


def fit(case: Case, X: Any, y: Any, held: Held) -> Times:
    model, times = _race(case, X, y, held)
    yield times
    others = (LogisticRegression(C=case.C, solver=each) for each in ("newton", "lbfgs"))
    best = min(_timed(partial(other.fit, *held[:2]), times[1])[0] for other in others)
    yield "auto against our best", times[1], min(times[1], best)
    coded = case.holder == "categories"
    peer = to_sklearn(LogisticRegression(max_iter=0).fit(X, y) if coded else model)
    seconds, probabilities = _ours(lambda: np.asarray(model.predict_proba(held.X)))
    yield "predict", seconds, _timed(lambda: peer.predict_proba(held.for_peer()[0]))[0]
    if case.holder not in ("parquet", "dask", "categories"):
        row = held.X[:1]
        yield (
            "predict one row",
            *(_ours(partial(each.predict_proba, row))[0] for each in (model, peer)),
        )

    def their_report() -> Any:
        return metrics.classification_report(y, probabilities.argmax(axis=1)), metrics.log_loss(
            y, probabilities
        )

    seconds = _ours(lambda: repr(evaluate(y, probabilities)))[0]
    yield "evaluate", seconds, min(_timed(their_report, LIMIT * seconds)[0], LIMIT * seconds)


def sgd(case: Case, X: Any, y: Any, held: Held) -> Times:
    if case.holder not in ("parquet", "dask"):
        seconds = _ours(
            partial(LogisticRegression(C=case.C, solver="sgd", max_iter=5).fit, *held[:2])
        )[0]
        peer = linear_model.SGDClassifier(
            "log_loss", alpha=1 / (case.C * len(y)), max_iter=5, tol=None
        )
        yield "5 epochs of sgd", seconds, _timed(lambda: peer.fit(*held.for_peer()))[0]


def cross_validate(case: Case, X: Any, y: Any, held: Held) -> Times:
    """The peer keeps its default tolerance, with which it may end far from the optima."""
    if case.holder not in ("parquet", "dask"):
        Cs = case.C * np.logspace(-4, 0, 5)
        seconds = _ours(partial(LogisticRegressionCV(Cs=Cs).fit, *held[:2]))[0]
        best = LIMIT * seconds
        for solver in ("newton-cg", "newton-cholesky"):
            peer = linear_model.LogisticRegressionCV(Cs=Cs, solver=solver, scoring="neg_log_loss")
            best = min(best, _timed(lambda peer=peer: peer.fit(*held.for_peer()), best)[0])
        yield "cross-validate", seconds, best


def summarise(case: Case, X: Any, y: Any, held: Held) -> Times:
    import statsmodels.api as sm

    def theirs() -> Any:
        X, y = held.for_peer()
        design = sm.add_constant(np.asarray(X.toarray() if sparse.issparse(X) else X, float))
        return (sm.Logit if case.classes == 2 else sm.MNLogit)(y, design).fit(disp=0).summary()

    seconds, result = _ours(lambda: summary(LogisticRegression(C=np.inf).fit(*held[:2]), *held[:2]))
    if not (result.diverging or result.collinear or case.holder == "categories"):  # it would fail
        yield "summary", seconds, min(_timed(theirs, LIMIT * seconds)[0], LIMIT * seconds)


# Each with the share of the size that it gets, and its most coefficients.
JOBS: dict[str, tuple[Callable[..., Times], float, float]] = {
    "fit": (fit, 1, math.inf),
    "l1": (lasso, 0.1, 20_000),
    "ovr": (one_vs_rest, 0.3, math.inf),
    "sgd": (sgd, 0.3, math.inf),
    "cv": (cross_validate, 0.05, _HESSIAN_COEFFICIENTS),
    "summary": (summarise, 0.2, 600),
}
