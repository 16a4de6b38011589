"""The classes of one model with their final weights, and how any rows get those weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._input.targets import Targets
from .._input.weights import class_factors
from .._kernels.arrays import Array


@dataclass(frozen=True)
class Outcomes:
    classes: Array  # of the data
    totals: Array  # the final weight of each class of the model
    factors: Array | None = None  # the weight of each class of the data
    positive: int | None = None  # the one class that the model sets against the rest
    sides: Array | None = None  # then the weights of the rest and of that class

    def __post_init__(self) -> None:
        if not np.isfinite(self.total):
            raise ValueError("The sum of the weights overflows: scale them down, and C up.")
        if not self.total:
            raise ValueError("class_weight leaves every row with a weight of zero.")

    @classmethod
    def of(cls, classes: Array, totals: Array, class_weight: Any) -> Self:
        """`totals` is as in a census."""
        if class_weight is None:
            return cls(classes, totals)
        factors = class_factors(class_weight, classes, totals)
        return cls(classes, totals * factors, factors)

    @property
    def total(self) -> float:
        return float(self.totals.sum())

    @property
    def shares(self) -> Array:
        return self.totals / self.total

    def against_the_rest(self, index: int, class_weight: Any) -> Self:
        """`class_weight` applies to the binary problem, whose classes are 0 and 1."""
        if self.totals.ndim == 2:
            totals = self.totals[:, index]
        else:
            totals = np.array([np.delete(self.totals, index).sum(), self.totals[index]])
        binary = self.of(np.arange(2), totals, class_weight)
        return replace(self, totals=binary.totals, positive=index, sides=binary.factors)

    def weigh(
        self, targets: Targets, sample_weights: Array | None, rows: int
    ) -> tuple[Targets, Array]:
        """Some rows as the model sees them. Over all rows, the weights sum to 1.

        A soft target counts as one row for each class.
        """
        targets = targets.among(self.classes)
        weights = (
            np.full(rows, 1 / self.total) if sample_weights is None else sample_weights / self.total
        )
        if self.factors is not None and len(targets.soft):
            soft = targets.soft * self.factors[:, None]
            weights *= (row_factors := soft.sum(axis=0))
            targets = replace(targets, soft=soft / np.where(row_factors > 0, row_factors, 1))
        elif self.factors is not None:
            weights *= self.factors[targets.codes]
        if self.positive is not None:
            targets = targets.against_the_rest(self.positive)
        if self.sides is not None:
            weights *= self.sides[targets.codes]
        return targets, weights
