"""The values of C to try: those given, or a grid that suits the data and its units."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from .._input.keywords import checked_values
from .._kernels.arrays import Array
from .._training.outcomes import Outcomes
from .._training.problem import Penalty
from .._training.trainer import Trainer

_MOST_VALUES = 10_000
_LEAST_RANGE = 100.0
# The grid ends where the prior that the penalty stands for gives a typical score this spread.
_SCORE_SPREAD = 100.0
_RIDGE_START = 0.1  # the largest column's curvature, over the penalty


class Grid(NamedTuple):
    """What `Cs` asks for."""

    size: int
    given: list[float]  # rising; empty if the data is to decide

    @classmethod
    def of(cls, Cs: Any) -> Self:
        if not isinstance(Cs, Integral) or isinstance(Cs, bool):
            given = checked_values(Cs, "Cs", "C")
            return cls(len(given), given)
        if not 1 <= int(Cs) <= _MOST_VALUES:
            raise ValueError(
                f"Cs must be a count from 1 to {_MOST_VALUES:,} or a sequence, not {Cs}."
            )
        return cls(int(Cs), [])

    def any_penalty(self, l1_ratio: float) -> Penalty:
        """One with which to lay out the data: it is finite unless all are infinite."""
        return Penalty(self.given[0] if self.given else 1.0, l1_ratio)

    def values(
        self, trainer: Trainer, outcomes: list[Outcomes], l1_ratios: list[float]
    ) -> list[list[float]]:
        """For each ratio."""
        if self.given:
            return [self.given] * len(l1_ratios)
        return _default_grids(trainer, outcomes, self.size, l1_ratios)


def _default_grids(
    trainer: Trainer, outcomes: list[Outcomes], count: int, l1_ratios: list[float]
) -> list[list[float]]:
    """For each ratio, from where the first coefficient enters to where the penalty hardly acts."""
    given = trainer.penalty.terms.factors
    weighted = [each for each in outcomes if each.shares.min() > 0]
    weighted = weighted or outcomes
    variances = trainer.problem(weighted[0]).objective.variances()
    factors = np.ones(len(variances)) if given is None else given
    sizes = (variances / np.where(factors > 0, factors, np.inf))[(variances > 0) & (factors > 0)]
    if not len(sizes):  # no penalty changes anything
        return [[1.0] for _ in l1_ratios]
    norm, total = len(sizes) * float(np.median(sizes)), weighted[0].total
    entry = min(_entry(trainer, each, factors) for each in weighted) if any(l1_ratios) else np.inf

    def grid(l1_ratio: float) -> list[float]:
        first, last = _RIDGE_START / (total * sizes.max() / 4), _SCORE_SPREAD**2 / norm
        if l1_ratio and entry < np.inf:
            first = entry * l1_ratio
            last = min(last / max(1 - l1_ratio, 1e-100), _SCORE_SPREAD / norm**0.5 / l1_ratio)
        return list(np.geomspace(first, max(last, first * _LEAST_RANGE), count).tolist())

    return list(map(grid, l1_ratios))


def _entry(trainer: Trainer, outcomes: Outcomes, factors: Array) -> float:
    """The C up to which a pure L1 penalty leaves the penalised coefficients at rest."""
    bounds, point = trainer.penalty.terms.bounds, trainer.fit_only(outcomes, factors == 0)
    if bounds is None:
        bounds = np.array([[-np.inf], [np.inf]])
    assert point.smooth is not None
    slopes, at_rest = point.smooth.gradient[:-1], point.coef[:-1]
    rising, falling = at_rest < bounds[1, :, None], at_rest > bounds[0, :, None]
    pulls = np.maximum(-slopes * rising, slopes * falling).max(axis=1)
    strongest = float((pulls[factors > 0] / factors[factors > 0]).max()) * (1 + 1e-9)
    return 1 / (strongest * outcomes.total) if strongest > 0 else np.inf
