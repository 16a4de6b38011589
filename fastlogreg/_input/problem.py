"""Training data as an objective, and the way between its coefficients and the model's.

The objective sees centred and perhaps merged columns, and only the classes that have weight.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._data.block import Block, typical_rows
from .._data.merging import merge_rare_columns
from .._data.source import Source
from .._kernels.arrays import Array
from .._objective.objective import Objective, centre_classes
from .features import real_array
from .labels import encode_labels
from .weights import class_factors, class_totals, row_weights

MAX_COEFFICIENTS = 1 << 30
_ABSENT_SCORE = -100.0  # below the best class's, which is at least the mean score, 0


@dataclass
class Problem:
    objective: Objective
    classes: Array
    weighted: Array  # which classes have any weight
    centre: Array
    basis: Any  # the sparse map from merged columns' coefficients to the model's, or None
    observations: float

    @classmethod
    def of(
        cls,
        block: Block,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        C: float,
        intercept: bool,
        threads: int,
    ) -> Self:
        classes, codes = encode_labels(y, block.rows)
        weights = row_weights(sample_weight, block.rows)
        totals = class_totals(codes, weights, len(classes))
        if class_weight is not None:
            factors = class_factors(class_weight, classes, totals)
            weights *= factors[codes]
            totals *= factors
        total = float(totals.sum())
        if not np.isfinite(total):
            raise ValueError("The sum of the weights overflows: scale them down, and C up.")
        weighted = totals > 0
        count = _count_classes(classes, weighted)
        if count < len(classes):
            codes = np.maximum(np.cumsum(weighted) - 1, 0).astype(np.int32)[codes]
        outputs = count if count > 2 else 1
        if block.columns * len(classes) > MAX_COEFFICIENTS:
            raise ValueError(
                f"{block.columns - 1:,} columns and {len(classes):,} classes need more than the "
                f"limit of {MAX_COEFFICIENTS:,} coefficients. Is y a column of identifiers?"
            )
        weights /= total
        centre = np.zeros(block.columns - 1)
        if intercept:
            block, centre = block.centred(typical_rows(weights))
        penalty = min(1 / float(C) / total, 1e280)
        block, basis = merge_rare_columns(block, outputs) if penalty else (block, None)
        source = Source.of(block, codes, weights, outputs, threads)
        objective = Objective(source, penalty, intercept, totals[weighted] / total)
        return cls(objective, classes, weighted, centre, basis, max(total, block.rows))

    def to_model(self, solution: Array) -> tuple[Array, Array]:
        """`coef_` and `intercept_`."""
        solution = solution.copy() if self.basis is None else self.basis @ solution
        solution[-1] -= self.centre @ solution[:-1]
        if len(self.classes) > 2:
            if solution.shape[1] == 1:
                solution = solution * [-0.5, 0.5]
            centre_classes(solution)
        if not self.weighted.all():
            present, solution = solution, np.zeros((len(solution), len(self.classes)))
            solution[-1] = _ABSENT_SCORE
            solution[:, self.weighted] = present
        return np.ascontiguousarray(solution[:-1].T), solution[-1].copy()

    def from_model(self, solution: Array) -> Array:
        """The reverse, from what `stack_coefficients` made, which it overwrites."""
        if len(self.classes) > 2:
            solution = centre_classes(np.ascontiguousarray(solution[:, self.weighted]))
            if self.objective.outputs == 1:
                solution = 2 * solution[:, 1:]
        solution[-1] = (solution[-1] + self.centre @ solution[:-1]) * self.objective.intercept
        if self.basis is not None:
            solution = self.basis.T @ solution
        return np.ascontiguousarray(solution, np.float64)


def stack_coefficients(coef: Any, intercept: Any) -> Array:
    """A model's coefficients in the layout of the kernels: columns, then intercept, by outputs."""
    matrix, offsets = np.atleast_2d(real_array(coef, "coef")), real_array(intercept, "intercept")
    if matrix.ndim != 2 or matrix.size == 0 or offsets.shape not in ((), (len(matrix),)):
        raise ValueError(
            "coef must be a matrix and intercept must have one entry for each of its rows, but "
            f"their shapes are {matrix.shape} and {offsets.shape}."
        )
    stacked = np.empty((matrix.shape[1] + 1, len(matrix)))
    stacked[:-1], stacked[-1] = matrix.T, offsets
    return stacked


def _count_classes(classes: Array, weighted: Array) -> int:
    count = int(weighted.sum())
    if len(classes) < 2:
        raise ValueError(
            f"A fit needs at least 2 classes, but y has only one class: {classes.tolist()[0]!r}."
        )
    if count < 2:
        raise ValueError(
            f"A fit needs at least 2 classes with weight, but the weights leave {count} class"
            f"{'' if count else 'es'}: {classes[weighted].tolist()}."
        )
    return count
