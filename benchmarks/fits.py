"""Whole fits and predictions for asv, on the workloads that need no download."""

import tracemalloc
from typing import Any
from unittest import mock

import numpy as np

from fastlogreg import LogisticRegression
from fastlogreg._data.dense import DenseBlock
from fastlogreg._data.sparse import SparseBlock

from . import workloads

_SHRINK = {"small": 50, "large": 1}
_DATA = {
    "tall": lambda by: workloads.synthetic(1_000_000 // by, 100, 2, seed=0),
    "tall-multi": lambda by: workloads.synthetic(500_000 // by, 54, 7, seed=1),
    "embeddings": lambda by: workloads.synthetic(50_000 // by, 384, 100, 2, np.float32, 3.0),
    "wide": lambda by: workloads.wide(500, 20_000 // by),
    "words": lambda by: workloads.words(100_000 // by, 2),
    "words-multi": lambda by: workloads.words(50_000 // by, 10),
}


class Fits:
    params = (tuple(_DATA), tuple(_SHRINK))
    param_names = ("workload", "size")

    def setup(self, workload: str, size: str) -> None:
        self.X, labels = _DATA[workload](_SHRINK[size])
        self.y = np.unique(labels, return_inverse=True)[1]  # a small size may lack some classes
        self.model = LogisticRegression().fit(self.X, self.y)
        self.model.predict_proba(self.X)

    def time_fit(self, *_: object) -> None:
        self.model.fit(self.X, self.y)

    def time_predict_proba(self, *_: object) -> None:
        self.model.predict_proba(self.X)

    def track_objective(self, *_: object) -> float:
        return float(workloads.objective(self.X, self.y, self.model.coef_, self.model.intercept_))

    def track_passes(self, *_: object) -> float:
        """Rows swept over rows of X, so that a pass over a sample counts as a part of one."""
        kind = DenseBlock if isinstance(self.X, np.ndarray) else SparseBlock
        sweep, rows = kind.sweep, []

        def counted(block: Any, *arguments: Any) -> float:
            rows.append(block.rows)
            return sweep(block, *arguments)

        with mock.patch.object(kind, "sweep", counted):
            self.model.fit(self.X, self.y)
        return sum(rows) / len(self.y)

    track_objective.unit, track_passes.unit = "objective", "passes"


class TallMemory:
    """The process's own peak is set by making the data, so this traces the fit's allocations."""

    params = (("float64", "float32"), ("C", "F"), tuple(_SHRINK))
    param_names = ("dtype", "order", "size")
    unit = "% of X"

    def setup(self, dtype: str, order: str, size: str) -> None:
        X, self.y = _DATA["tall"](_SHRINK[size])
        self.X = np.asarray(X, dtype, order)
        LogisticRegression().fit(self.X, self.y)

    def track_peak_memory(self, *_: object) -> float:
        tracemalloc.start()
        LogisticRegression().fit(self.X, self.y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return 100 * peak / self.X.nbytes
