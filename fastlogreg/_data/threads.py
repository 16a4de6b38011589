"""One thread pool for all kernels, and the hold on BLAS's own threads while we use it.

Numba's `parallel=True` is no option: it kills forked children or aborts on concurrent calls.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from . import cost

Returned = TypeVar("Returned")

_WORK_PER_THREAD = 4 * cost.CALL  # less than this does not repay the dispatch
_UNINTERRUPTED_WORK = 1e8  # more than this leaves the calling thread free to notice Ctrl-C


class _Process:
    """What a forked child must not inherit."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(1024, "fastlogreg")  # starts threads only as needed
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limiter: Any = None


_process = _Process()


def _after_fork() -> None:
    global _process
    if _process.blas_holders:
        _process.blas_limiter.restore_original_limits()
    _process = _Process()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None and -1 mean all usable cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    usable = min([_cores(), *(int(limit) for limit in limits if limit.isdecimal() and int(limit))])
    return max(usable + 1 + (n_jobs or -1), 1)


def lanes_for(work: float, threads: int) -> int:
    """How many of `threads` that much work keeps busy."""
    return max(min(threads, int(work / _WORK_PER_THREAD)), 1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Counted, since overlapping threadpoolctl limits would restore each other's values."""
    process = _process
    with process.lock:
        if not process.blas_holders:
            process.blas_limiter = _blas().limit(limits=1)
        process.blas_holders += 1
    try:
        yield
    finally:
        with process.lock:
            process.blas_holders -= 1
            if not process.blas_holders:
                process.blas_limiter.restore_original_limits()


def in_lanes(
    function: Callable[[Iterator[Any]], Returned], items: Sequence[Any], lanes: int, work: float
) -> list[Returned]:
    """Call `function` on each of `lanes` consecutive runs of `items` at once; results in order.

    After an error or Ctrl-C the other lanes' iterators end early.
    """
    lanes = min(lanes, len(items))
    inline = int(work / lanes < _UNINTERRUPTED_WORK)
    if lanes == inline:
        return [function(iter(items))]
    abandoned = False

    def run(lane: int) -> Returned:
        share = items[lane * len(items) // lanes : (lane + 1) * len(items) // lanes]
        return function(item for item in share if not abandoned)

    futures: list[Future[Returned]] = []
    try:
        context = contextvars.copy_context  # carries NumPy's error state to the workers
        futures += (_process.pool.submit(context().run, run, lane) for lane in range(inline, lanes))
        return [run(lane) for lane in range(inline)] + [future.result() for future in futures]
    finally:
        abandoned = True


def parallel_map(
    function: Callable[[Any], Returned], items: Sequence[Any], threads: int, work: float
) -> list[Returned]:
    """[function(item) for item in items], on as many threads as their total `work` repays."""
    if work < _WORK_PER_THREAD:
        return list(map(function, items))
    lanes = lanes_for(work, threads)
    shares = in_lanes(lambda share: [function(item) for item in share], items, lanes, work)
    return [result for share in shares for result in share]


def overlapped(function: Callable[[Any], Returned], items: Iterable[Any]) -> Iterator[Returned]:
    """map(function, items), working on one item in the pool while this thread gets the next.

    The items are made on the caller's thread, to which a database connection may be bound.
    """
    pending: Future[Returned] | None = None
    for item in items:
        if pending:
            yield pending.result()
        pending = _process.pool.submit(contextvars.copy_context().run, function, item)
    if pending:
        yield pending.result()
