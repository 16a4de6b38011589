"""Weighted targets and a design as an objective, which sees only the classes that have weight."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data.source import Part
from .._datasets.dataset import Dataset
from .._input.chunk import Chunk
from .._input.design import IMPOSSIBLE_SCORE, Design
from .._kernels.arrays import NO_MATRIX, Array
from .._objective.objective import Objective, centre_classes
from .outcomes import Outcomes


def penalty_for(C: float, total_weight: float) -> float:
    """The penalty on the scale of the mean loss."""
    return min(1 / float(C) / total_weight, 1e280)


@dataclass
class Problem:
    objective: Objective
    design: Design
    fitted: Array  # which classes the objective has

    @classmethod
    def of(
        cls,
        data: Dataset,
        design: Design,
        outcomes: Outcomes,
        penalty: float,
        threads: int,
        fitted: Array,
    ) -> Self:
        outputs = count if (count := int(fitted.sum())) > 2 else 1

        def prepare(chunk: Chunk, number: int) -> Part:
            targets, weights = outcomes.weigh(chunk.targets, chunk.weights, chunk.rows)
            codes, soft = targets.codes, targets.soft
            if not fitted.all():
                codes = np.maximum(np.cumsum(fitted) - 1, 0).astype(np.int32)[codes]
                soft = soft[fitted] if len(soft) else NO_MATRIX
            return Part(number, design.block(chunk.table), codes, weights, soft[-outputs:])

        source = data.source(prepare, outputs, threads)
        objective = Objective(source, penalty, design.intercept, outcomes.shares[fitted])
        return cls(objective, design, fitted)

    def to_model(self, solution: Array, centred: bool = True) -> Array:
        """The stacked coefficients for all classes; if `centred`, summing to 0 over them."""
        stacked = self.design.to_model(solution)
        if len(self.fitted) > 2:
            if stacked.shape[1] == 1:
                stacked = stacked * [-0.5, 0.5]
            if centred or not self.fitted.all():
                centre_classes(stacked)
        if not self.fitted.all():
            present, stacked = stacked, np.zeros((len(stacked), len(self.fitted)))
            stacked[-1] = -IMPOSSIBLE_SCORE  # the best class's is at least the mean, 0
            stacked[:, self.fitted] = present
        return stacked

    def from_model(self, stacked: Array, centred: bool = True) -> Array:
        if len(self.fitted) > 2:
            stacked = stacked[:, self.fitted]
            if self.objective.outputs == 1:
                stacked = np.diff(stacked)
            elif centred:
                centre_classes(stacked)
        return self.design.from_model(stacked)
