"""What one fit of a path leaves for the next, which has the same rows and another penalty."""

from dataclasses import dataclass

from .._kernels.arrays import Array
from .._objective.curvature import Curvature
from .._objective.objective import Point


@dataclass
class Shelf:
    curvature: Curvature | None = None
    scales: Array | None = None  # of the columns, for working sets
    last: Point | None = None  # the optimum, with the value and gradient of the loss alone
