"""Several binary models of the same rows as one objective, so that they share each pass."""

from dataclasses import dataclass

import numpy as np

from .._kernels.arrays import Array
from .objective import Objective, Point


@dataclass(eq=False)
class SeparateModels(Objective):
    """The sum of the models' objectives, each over its value for the null model.

    `class_shares` holds each model's share of positives. Dividing gives a rare class the same say
    as a common one. A model's coefficients are held divided by the root of that value, which
    leaves its Hessian and its penalty as they were.
    """

    coupled = False

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = self.class_shares
        entropies = -shares * np.log(shares) - (1 - shares) * np.log1p(-shares)
        self.scales = (entropies if self.intercept else np.full(len(shares), np.log(2))) ** -0.5

    def null_model(self) -> tuple[Array, float]:
        coef, shares = np.zeros(self.shape), self.class_shares
        coef[-1] = (np.log(shares) - np.log1p(-shares)) * self.scales * self.intercept
        return coef, float(self.outputs)

    def _models(self) -> Array:
        return np.stack([self.scales, np.zeros(self.outputs)])

    def _point(self, coef: Array, gradient: Array, losses: list[Array]) -> Point:
        values = sum(losses) + self.penalty / 2 * np.einsum(
            "jk,jk->k", coef[:-1], coef[:-1], dtype=float
        )
        return Point(coef, float(values.sum()), gradient, self.single, values / self.scales**2)
