"""Passes against this machine's memory bandwidth and matrix rate, and how fits scale."""

import timeit
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from fastlogreg import LogisticRegression
from fastlogreg._data.memory import MemorySource
from fastlogreg._data.source import Part
from fastlogreg._data.threads import one_blas_thread, thread_count
from fastlogreg._input.features import block_of
from fastlogreg._objective.objective import Objective

from .workloads import WORKLOADS, synthetic

_THREADS = thread_count(None)


def _best(call: Callable[[], Any], repeats: int = 7) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def _read_seconds(X: Any) -> float:
    """A threaded sum of squares, by BLAS: faster than NumPy's own sum."""
    with ThreadPoolExecutor(_THREADS) as pool, one_blas_thread():
        shares = np.array_split(X.ravel(), _THREADS)
        return _best(lambda: list(pool.map(lambda share: np.dot(share, share), shares)))


def _multiply_add_seconds() -> float:
    square = np.ones((2000, 2000))
    return _best(lambda: square @ square) / 2000**3


def _pass_seconds(X: Any, y: Any, outputs: int) -> float:
    part = Part(0, block_of(X, True), y.astype(np.int32), np.full(len(y), 1 / len(y)))
    objective = Objective(MemorySource.of(part, outputs, _THREADS), 0.0, True, np.ones(2))
    return _best(partial(objective.evaluate, np.full(objective.shape, 0.01)))


def _peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    print("| Workload | Pass | Read | Products | Pass over floor | Fit, 1 thread over all |")
    for name in ("tall", "tall-multi", "embeddings", "fashion"):
        X, y = WORKLOADS[name]()
        outputs = int(y.max()) + 1 if y.max() > 1 else 1
        own, read = _pass_seconds(X, y, outputs), _read_seconds(X)
        products = 2 * X.size * outputs * _multiply_add_seconds()
        one, all_ = (_best(partial(LogisticRegression(n_jobs=n).fit, X, y), 3) for n in (1, None))
        times = " | ".join(f"{1000 * each:.1f} ms" for each in (own, read, products))
        print(f"| `{name}` | {times} | {own / max(read, products):.2f}x | {one / all_:.2f}x |")
    X, y = synthetic(3_000_000, 100, 2, seed=0)
    small, large = (
        partial(LogisticRegression().fit, X[:rows], y[:rows]) for rows in (300_000, None)
    )
    growth = _best(large) / _best(small), _peak_bytes(large) / _peak_bytes(small)
    print("Ten times the rows: {:.1f}x the time, {:.1f}x the memory".format(*growth))


if __name__ == "__main__":
    main()
