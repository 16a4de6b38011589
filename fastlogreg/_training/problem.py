"""Weighted targets and a design as an objective, which sees only the classes that have weight."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.source import Part
from .._datasets.dataset import Dataset
from .._input.chunk import Chunk
from .._input.design import IMPOSSIBLE_SCORE, Design
from .._input.penalties import ColumnTerms
from .._kernels.arrays import NO_LABELS, NO_MATRIX, Array
from .._kernels.proximal import Kinks
from .._objective.composite import Composite
from .._objective.firth import Firth
from .._objective.objective import Objective, centre_classes
from .outcomes import Outcomes


class Penalty(NamedTuple):
    C: float
    l1_ratio: float = 0.0
    terms: ColumnTerms = ColumnTerms()  # for each coefficient
    firth: bool = False

    @property
    def is_smooth(self) -> bool:
        return self.terms.bounds is None and not (self.l1_ratio and np.inf > self.C)

    @property
    def is_plain_ridge(self) -> bool:
        return self.is_smooth and self.terms.factors is None and np.inf > self.C

    def kinks(self, strength: float, columns: int) -> Kinks:
        kinks = Kinks(np.zeros(columns), np.full(columns, -np.inf), np.full(columns, np.inf))
        factors, bounds = self.terms.factors, self.terms.bounds
        kinks.lasso[:-1] = strength * self.l1_ratio * (1 if factors is None else factors)
        if bounds is not None:
            kinks.lower[:-1], kinks.upper[:-1] = bounds
        return kinks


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
        penalty: Penalty,
        threads: int,
        earlier_weight: float | None = None,
    ) -> Self:
        """Online, after `earlier_weight`, a class may be missing from these rows and be learnt."""
        fitted = outcomes.shares > (0 if earlier_weight is None else -1)
        outputs = count if (count := int(fitted.sum())) > 2 else 1

        def offset_of(chunk: Chunk) -> Array:
            if chunk.offset is None:
                return NO_MATRIX
            offset = chunk.offset.T
            if offset.ndim and outcomes.positive is not None:
                offset = offset[[outcomes.positive]]
            offset = np.broadcast_to(offset, (len(fitted) if len(fitted) > 2 else 1, chunk.rows))
            if not fitted.all():
                offset = offset[fitted] if outputs > 1 else np.diff(offset[fitted], axis=0)
            return np.array(offset, order="C")

        def mean_offset(chunk: Chunk) -> Array:
            return np.asarray(np.average(offset_of(chunk), axis=1, weights=chunk.weights))

        def prepare(chunk: Chunk, number: int) -> Part:
            targets, weights = outcomes.weigh(chunk.targets, chunk.weights, chunk.rows)
            codes, soft = targets.codes, targets.soft
            if not fitted.all():
                codes = np.maximum(np.cumsum(fitted) - 1, 0).astype(np.int32)[codes]
                soft = soft[fitted] if len(soft) else NO_MATRIX
            block = design.block(chunk.table)
            groups = NO_LABELS if chunk.groups is None else chunk.groups
            return Part(number, block, codes, weights, soft[-outputs:], offset_of(chunk), groups)

        # On the scale of the mean loss.
        strength = min(1 / float(penalty.C) / (outcomes.total + (earlier_weight or 0)), 1e280)
        source, factors = data.source(prepare, outputs, threads), penalty.terms.factors
        smooth: dict[str, Any] = {
            "source": source,
            "penalty": strength * (1 - penalty.l1_ratio),
            "intercept": design.intercept,
            "class_shares": outcomes.shares[fitted],
            "factors": None if factors is None else factors[:, None],
        }
        if data.census.offset_columns is not None:
            smooth["mean_offset"] = data.on_specimen(mean_offset)
        if penalty.firth:
            return cls(Firth(**smooth, total_weight=outcomes.total), design, fitted)
        if penalty.is_smooth:
            return cls(Objective(**smooth), design, fitted)
        free = np.ones((source.columns, outputs), bool)
        return cls(
            Composite(**smooth, kinks=penalty.kinks(strength, source.columns), free=free),
            design,
            fitted,
        )

    def _centre_classes(self, stacked: Array) -> None:
        """Only the coefficients for which the optimum leaves that open."""
        if isinstance(self.objective, Composite):
            lasso, lower, upper = self.objective.kinks
            rows = (lasso == 0) & np.isinf(lower) & np.isinf(upper)
            stacked[rows] = centre_classes(stacked[rows])
        else:
            centre_classes(stacked)

    def to_model(self, solution: Array, centred: bool = True) -> Array:
        """The stacked coefficients for all classes; if `centred`, summing to 0 over them."""
        stacked = self.design.to_model(solution)
        if len(self.fitted) > 2:
            if stacked.shape[1] == 1:
                stacked = np.hstack([np.zeros_like(stacked), stacked])
            if centred or not self.fitted.all():
                self._centre_classes(stacked)
        if not self.fitted.all():
            present, stacked = stacked, np.zeros((len(stacked), len(self.fitted)))
            stacked[-1] = -IMPOSSIBLE_SCORE  # the best class's is at least the mean, 0
            if not self.objective.is_smooth:  # the mean is not 0, so follow it
                stacked[:-1] = present[:-1].mean(axis=1, keepdims=True)
            stacked[:, self.fitted] = present
        return stacked

    def from_model(self, stacked: Array, centred: bool = True) -> Array:
        if len(self.fitted) > 2:
            stacked = stacked[:, self.fitted]
            if self.objective.outputs == 1:
                stacked = np.diff(stacked)
            elif centred:
                self._centre_classes(stacked)
        return self.design.from_model(stacked)
