"""Timing in this process, for the comparisons that need no process of their own."""

import math
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

PEER_GAP = 1e-6
_REPEAT_SECONDS = 10


def median_seconds(call: Callable[[], Any], repeats: int = 3) -> float:
    """After one call to warm up."""
    return statistics.median(timeit.repeat(call, number=1, repeat=repeats + 1)[1:])


def once(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def fastest_close(
    fit: Callable[[float], Any], value: Callable[[Any], float], lowest: float, first: float = 0.1
) -> tuple[float, float]:
    """The time and the loosest tolerance, in powers of ten, with which a peer gets close."""
    for tol in (first / 10**step for step in range(10)):
        seconds, model = once(partial(fit, tol))
        if value(model) <= lowest * (1 + PEER_GAP):
            return seconds if seconds > _REPEAT_SECONDS else median_seconds(partial(fit, tol)), tol
    return math.inf, tol
