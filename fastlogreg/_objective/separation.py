"""The columns whose coefficients diverge, judging by the rows that have lost their curvature."""

import numpy as np

from .._kernels.arrays import Array
from .composite import Composite
from .curvature import MAX_ENTRIES
from .hessian import Full
from .identification import EXTINCT, Separation
from .objective import Objective

_NOTABLE = 0.2  # of the largest effect
_SURELY_EXTINCT = 1e-9


def separating_columns(
    objective: Objective, coef: Array, centre: Array, extinct: float = EXTINCT
) -> list[int]:
    """By falling effect. Empty if the rows that keep some curvature determine every coefficient."""
    free = np.broadcast_to(np.ravel(objective.ridge) == 0, objective.columns - 1)
    if isinstance(objective, Composite):
        lasso, lower, upper = (array[:-1, None] for array in objective.kinks)
        free = free & ((lasso == 0) & (lower < coef[:-1]) & (coef[:-1] < upper)).any(axis=1)
    effects = np.ptp(coef[:-1], axis=1) if objective.is_softmax else np.abs(coef[:-1, 0])
    effects = effects * np.sqrt(objective.variances()) * free
    named = effects >= _NOTABLE * effects.max()
    if Full.entries(objective) <= MAX_ENTRIES:
        outputs = np.arange(objective.is_softmax, objective.outputs)
        found = Separation.of(objective, coef, outputs, centre, free, extinct)
        if found.of_the_rest.kept.any():  # else every column could diverge, as no row is left
            named = found.diverging.reshape(len(outputs), -1)[:, 1:].any(axis=0)
    return [column for column in np.argsort(-effects, kind="stable").tolist() if named[column]]


def diverges(objective: Objective, coef: Array, suspected: bool) -> bool:
    """Whether some coefficient does. Unless `suspected`, rows must have lost all curvature."""
    extinct = EXTINCT if suspected else _SURELY_EXTINCT
    return bool(separating_columns(objective, coef, np.zeros(len(coef) - 1), extinct))
