"""What every solver returns."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._kernels.arrays import Array


class Status(enum.Enum):
    CONVERGED = enum.auto()
    SEPARATED = enum.auto()  # the objective has no minimum
    PERHAPS_SEPARATED = enum.auto()  # only a Hessian that is too large to form could tell
    OUT_OF_ITERATIONS = enum.auto()
    OUT_OF_EPOCHS = enum.auto()  # as mini-batches are meant to end
    STALLED = enum.auto()  # no step lowers the objective, on the best curvature there is


@dataclass(frozen=True)
class Result:
    coef: Array
    status: Status
    gap: float  # the last estimate
    values: list[Any]  # the objective after each iteration, or an array of its models'
    separating: Sequence[int] = ()  # the columns to blame, if it is separated
