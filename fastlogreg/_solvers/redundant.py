"""The minimum of an objective with redundant columns; see `_objective/redundancy.py`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._kernels.arrays import Array
from .._objective.objective import Objective
from .._objective.redundancy import Redundancy
from .line_search import line_search
from .minimise import Settings
from .result import Result, Status

_ROUNDS = 12


def minimise_despite(
    redundancy: Redundancy,
    minimise: Callable[[Objective, Settings, Array | None], Result],
    objective: Objective,
    settings: Settings,
    start: Array | None,
) -> tuple[Objective, Result]:
    """Goes on while the ridges turn out to be wrong, or a step along a real difference gains.

    Also returns the objective with the last ridges.
    """
    value, iterations = 1.0, settings.iterations
    values: list[Any] = []
    for _ in range(_ROUNDS):
        guarded = redundancy.added_to(objective, value)
        result = minimise(guarded, settings, start)
        result = replace(result, values=(values := values + result.values))
        if result.status is not Status.CONVERGED:
            return guarded, result
        start, gap, settled = result.coef, result.gap, True
        if redundancy.faint.any() and values[-1] < value / 10:
            value, settled = values[-1], False
        if redundancy.sizes.any():
            if redundancy.release(guarded, point := guarded.evaluate(start)):
                guarded, settled = redundancy.added_to(objective, value), False
                point = guarded.evaluate(start)
            found = line_search(guarded, point, redundancy.step(guarded, point), flatness=0.5)
            if found and (fall := 1 - found[0].value / point.value) > settings.tolerance:
                start, gap, settled = found[0].coef, fall, False
        if settled:
            return guarded, result
        if len(values) >= iterations:
            return guarded, replace(result, status=Status.OUT_OF_ITERATIONS, gap=gap)
        if settings.shelf:
            settings.shelf.last = None  # it would take the place of `start`
        settings = replace(settings, max_iter=iterations - len(values))
    return guarded, replace(result, status=Status.STALLED, gap=gap)
