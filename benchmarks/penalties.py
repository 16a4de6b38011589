"""L1, elastic net, paths and cross-validation: for asv, and against their peers as a script."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

from fastlogreg import LogisticRegression, LogisticRegressionCV, logistic_path

from . import workloads
from .timing import median_seconds, once

_SHRINK = {"small": 50, "large": 1}
_CS = np.logspace(-4, 4, 10)


def _fit(C: float, l1_ratio: float) -> Callable[[Any, Any], Any]:
    return LogisticRegression(C=C, l1_ratio=l1_ratio).fit


_JOBS: dict[str, Callable[[int], Callable[[], Any]]] = {
    "l1-sparse": lambda by: partial(_fit(1, 1), *workloads.words(100_000 // by, 2)),
    "elastic-net": lambda by: partial(_fit(0.05, 0.5), *workloads.categories(300_000 // by)),
    "l1-softmax": lambda by: partial(_fit(0.1, 1), *workloads.synthetic(10_000 // by, 400, 10, 6)),
    "path": lambda by: partial(logistic_path, *workloads.wide(500, 20_000 // by)),
    "cv": lambda by: partial(
        LogisticRegressionCV(Cs=_CS).fit, *workloads.categories(300_000 // by)
    ),
}


class Penalties:
    params = (tuple(_JOBS), tuple(_SHRINK))
    param_names = ("job", "size")

    def setup(self, job: str, size: str) -> None:
        warnings.filterwarnings("ignore", "The best score")
        self.call = _JOBS[job](_SHRINK[size])
        self.call()

    def time_job(self, *_: object) -> None:
        self.call()


def main() -> None:
    """The race has the fits to a given gap. These are the peers' defaults."""
    warnings.simplefilter("ignore")
    X, y = workloads.WORKLOADS["fashion-l1"]()
    ours = median_seconds(partial(_fit(0.1, 1), X, y))
    model = _fit(0.1, 1)(X, y)
    theirs, saga = once(
        partial(linear_model.LogisticRegression(C=0.1, l1_ratio=1, solver="saga").fit, X, y)
    )
    gap = workloads.objective(X, y, saga.coef_, saga.intercept_, 0.1, 1) / model.loss_curve_[-1] - 1
    print(f"L1 softmax: {ours:.2f} s, saga {theirs:.1f} s at gap {gap:.0e}, {theirs / ours:.0f}x")

    X, y = workloads.flights()
    ours = median_seconds(partial(LogisticRegressionCV(Cs=_CS).fit, X, y))
    for jobs in (None, -1):
        settings = {"solver": "newton-cholesky", "scoring": "neg_log_loss", "n_jobs": jobs}
        theirs = once(partial(linear_model.LogisticRegressionCV(Cs=_CS, **settings).fit, X, y))[0]
        print(f"10 by 5: {ours:.2f} s, peer n_jobs={jobs} {theirs:.1f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
