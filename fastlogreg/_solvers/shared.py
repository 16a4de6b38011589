"""Many binary models in shared passes."""

from dataclasses import replace

import numpy as np

from .._objective.objective import Objective
from .._objective.separate import SeparateModels
from .minimise import Settings, minimise, only_coarse_curvature_is_in_reach
from .result import Result, Status

_LEAST_MODELS, _MOST_MODELS = 4, 8  # more would push their coefficients out of the cache
_ITERATIONS = 30
_MARGIN = 2  # for the models that gain more than others on their null model


def group_size(binary: Objective, settings: Settings) -> int:
    """How many models like `binary` should share their passes; 1 if none.

    Sharing pays where passes take the time, and not where each model's own Hessian does.
    """
    size = min(binary.remembered_outputs, _MOST_MODELS)
    plain = binary.penalty and binary.is_smooth and binary.factors is binary.mean_offset is None
    pays = plain and settings.solver != "lbfgs" and only_coarse_curvature_is_in_reach(binary)
    return size if pays and size >= _LEAST_MODELS else 1


def minimise_together(objective: SeparateModels, settings: Settings) -> list[Result]:
    """Each model's result. One that has not converged needs to be finished alone."""
    joint = replace(
        settings,
        solver="newton",
        tolerance=settings.tolerance / (_MARGIN * objective.outputs),
        max_iter=min(settings.iterations, _ITERATIONS),
    )
    result = minimise(objective, joint)
    coef = result.coef / objective.scales
    curves = np.reshape(result.values, (-1, objective.outputs))
    gaps = np.full(objective.outputs, np.inf)
    if result.status is Status.CONVERGED:  # at worst, one model has all of the joint gap
        shares = curves[-1] * objective.scales**2
        gaps = result.gap * shares.sum() / shares
    return [
        Result(
            coef[:, [model]],
            Status.CONVERGED if gap <= settings.tolerance else Status.OUT_OF_ITERATIONS,
            gap,
            curves[:, model].tolist(),
        )
        for model, gap in enumerate(gaps.tolist())
    ]
