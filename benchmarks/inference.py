"""A fit with its standard errors: for asv, and against statsmodels as a script."""

import tracemalloc
from functools import partial
from typing import Any

import numpy as np

from fastlogreg import FirthLogisticRegression, LogisticRegression, summary

from . import workloads
from .timing import median_seconds, once

_SHRINK = {"small": 50, "large": 1}
_DATA = {
    "tall": lambda by: workloads.synthetic(1_000_000 // by, 100, 2, seed=0),
    "tall-multi": lambda by: workloads.synthetic(500_000 // by, 54, 7, seed=1),
}


def _summarised(X: Any, y: Any) -> Any:
    return summary(LogisticRegression(C=np.inf).fit(X, y), X, y)


def _percent_of_memory(X: Any, y: Any) -> float:
    tracemalloc.start()
    _summarised(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float(100 * peak / X.nbytes)


class Inference:
    params = (tuple(_DATA), tuple(_SHRINK))
    param_names = ("workload", "size")

    def setup(self, workload: str, size: str) -> None:
        self.X, self.y = _DATA[workload](_SHRINK[size])
        _summarised(self.X, self.y)

    def time_fit_and_summary(self, *_: object) -> None:
        _summarised(self.X, self.y)

    def time_firth(self, *_: object) -> None:
        FirthLogisticRegression().fit(self.X, self.y == 0)

    def track_peak_memory(self, *_: object) -> float:
        return _percent_of_memory(self.X, self.y)

    track_peak_memory.unit = "% of X"


def main() -> None:
    import statsmodels.api as sm

    for name, peer in (("tall", sm.Logit), ("tall-multi", sm.MNLogit)):
        X, y = _DATA[name](1)
        ours = median_seconds(partial(_summarised, X, y), 5)
        design = sm.add_constant(X)
        theirs, errors = once(lambda: peer(y, design).fit(disp=0).bse)  # noqa: B023
        difference = np.abs(_summarised(X, y).std_err / errors.T - 1).max()
        print(f"{name}: {ours:.3f} s, statsmodels {theirs:.1f} s, {theirs / ours:.1f}x")
        print(f"  errors differ by {difference:.0e}; memory {_percent_of_memory(X, y):.1f}% of X")


if __name__ == "__main__":
    main()
