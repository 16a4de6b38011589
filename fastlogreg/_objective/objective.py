"""f(W, b) = sum_i w_i loss_i + penalty / 2 sum_j factor_j |W_j|^2, for weights w that sum to 1.

Coefficients are one array, columns by outputs, whose last row is the intercept. A binary model
has one output.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._data import cost
from .._data.source import Part, Source
from .._kernels.arrays import NO_MATRIX, NO_ROWS, Array
from .._kernels.losses import CROSS_ENTROPY, QUADRATIC
from .._kernels.updates import add_multiple, dot

CURVATURE_BYTES = 1 << 28  # per-row curvature beyond this is recomputed part by part
_SINGLE_PENALTY = 1e-20
_SINGLE_PASS_WORK = 2e6


class NotFiniteError(ArithmeticError):
    """A sum over the data is NaN or has overflowed."""


@dataclass(frozen=True)
class Point:
    coef: Array  # never changed in place: what is remembered about it goes by its identity
    value: float
    gradient: Array
    single: bool  # whether it was computed with float32 products
    values: Array | None = None  # of each model, if the objective has several
    smooth: "Point | None" = None  # without the L1 penalty and bounds, if it has those

    @property
    def is_finite(self) -> bool:
        """NaN or infinity anywhere in X shows in the gradient."""
        return math.isfinite(self.value + self.gradient.sum())


@dataclass(eq=False)
class Objective:
    source: Source
    penalty: float
    intercept: bool
    class_shares: Array  # of the total weight
    single: bool = False  # whether passes multiply in float32
    work: float = 0.0  # spent so far; see `_data/cost.py`
    factors: Array | None = None  # of the penalty: features by 1
    mean_offset: Array | None = None  # of each output, roughly; None if there is no offset
    held: Array = field(default_factory=lambda: NO_ROWS)  # columns; see `redundancy.py`
    is_smooth = True
    coupled = True  # whether several outputs are the classes of one softmax

    def __post_init__(self) -> None:
        self.columns, self.outputs = self.shape = (self.source.columns, self.source.outputs)
        self._remembered: Array | None = None  # the coefficients of the parts' curvature
        self._remembers, self._unasked = False, 0  # evaluations since curvature was asked for
        self.leverage_scales: Array | None = None  # see `grams.py`
        self.ridge = self.penalty if self.factors is None else self.penalty * self.factors
        self.least_ridge = self.penalty if self.factors is None else float(np.min(self.ridge))

    @property
    def has_optimum(self) -> bool:
        """Whether it is sure to have one, however the classes lie."""
        return self.least_ridge > 0

    @property
    def pass_work(self) -> float:
        vectors = 4 * self.columns * self.outputs * cost.VECTOR_ENTRY
        return self.source.elapsed(self.source.pass_work * (0.6 if self.single else 1)) + vectors

    @property
    def remembered_outputs(self) -> int:
        """The most outputs for which the curvature of every row is kept."""
        return CURVATURE_BYTES // (8 * self.source.rows) * self.source.resident

    @property
    def is_softmax(self) -> bool:
        return self.coupled and self.outputs > 1

    @cached_property
    def least_weight(self) -> float:
        def least(part: Part) -> float:
            return float(part.weights.min(where=part.weights > 0, initial=1.0))

        return min(self.source.map(least, self.source.rows * cost.VECTOR_ENTRY))

    @property
    def tolerates_single(self) -> bool:
        """Whether the penalty outweighs all that float32 rounds to zero."""
        return bool(self.least_ridge > _SINGLE_PENALTY)

    def use_single_if_it_pays(self) -> None:
        """Multiply in float32, if that speeds up passes by enough to repay compiling for it."""
        gains = self.source.gains_from_single
        self.single = gains and self.tolerates_single and self.pass_work >= _SINGLE_PASS_WORK

    @property
    def dtype(self) -> DTypeLike:
        """Of points. Sparse data gains from float32 by coefficients that take less cache."""
        return np.float32 if self.single and not self.source.multiplies_single else np.float64

    def give_up_single(self) -> None:
        self.single = False

    def in_double(self, point: Point) -> Point:
        """Give up float32 for good, and return `point` as float64 sees it."""
        self.give_up_single()
        return self.evaluate(point.coef) if point.single else point

    def null_model(self) -> tuple[Array, float]:
        """The best coefficients that ignore X, and their objective. Under an offset, a guess."""
        coef, shares = np.zeros(self.shape), self.class_shares
        if not self.intercept:
            return coef, float(np.log(len(shares)))
        logs = np.log(shares)
        coef[-1] = logs[1] - logs[0] if self.outputs == 1 else logs - logs.mean()
        if self.mean_offset is not None:
            coef[-1] -= self.mean_offset
        return coef, -float(shares @ logs)

    def evaluate(self, coef: Array) -> Point:
        coef = coef.astype(self.dtype, copy=False)
        self._stop_remembering_in_vain()

        def add(part: Part, out: Array) -> Any:
            table = part.curvature if self._remembers else NO_MATRIX
            assert table is not None
            loss = part.loss(CROSS_ENTROPY, table, self._models())
            value = part.block.sweep(loss, coef, out, self.single)
            return loss.models[1] if len(loss.models) else value

        gradient, losses = self._pass(add, coef)
        self._remembered = coef if self._remembers else None
        return self._point(coef, gradient, losses)

    def _stop_remembering_in_vain(self) -> None:
        """Once writing unused curvature has cost a quarter of a pass. Recomputing costs half."""
        writing = self._unasked * self.source.rows * self.outputs * 2 * cost.READ
        self._remembers &= writing < self.source.pass_work / 4
        self._unasked += 1

    def value_at(self, coef: Array) -> Point:
        """A point without its gradient, for half the work."""

        def losses(part: Part) -> float:
            return part.block.sweep(part.loss(CROSS_ENTROPY, NO_MATRIX), coef, NO_MATRIX)

        return self._point(coef, NO_MATRIX, self.source.map(losses, self.source.pass_work))

    def ridge_gap(self, point: Point) -> float:
        """Bounds the relative gap in all but the intercept: no curvature is below the ridge."""
        scale = 2 * self.least_ridge * point.value
        return float(np.vdot(point.gradient, point.gradient)) / scale if scale else math.inf

    def unpenalised(self, point: Point) -> Point:
        """That of the loss alone."""
        return self._add_ridge(point, -1)

    def penalised(self, loss: Point) -> Point:
        """The reverse, for another penalty on the same rows. It takes no pass."""
        return self._add_ridge(loss, 1)

    def _add_ridge(self, point: Point, sign: float) -> Point:
        pull = np.zeros(self.shape)
        pull[:-1] = sign * self.ridge * point.coef[:-1]
        value = point.value + float(np.vdot(pull, point.coef)) / 2
        return replace(point, value=value, gradient=point.gradient + pull)

    def _models(self) -> Array:
        """A new array for that field of a `Loss`."""
        return NO_MATRIX

    def _point(self, coef: Array, gradient: Array, losses: list[Any]) -> Point:
        ridge = self.penalty / 2 * dot(self._factored(coef), coef[:-1]) if self.penalty else 0.0
        return Point(coef, float(sum(losses) + ridge), gradient, self.single)

    def _factored(self, coef: Array) -> Array:
        return coef[:-1] if self.factors is None else (coef[:-1] * self.factors).astype(coef.dtype)

    def hessian_product(self, coef: Array, direction: Array) -> Array:
        curvature = self.curvature(coef)

        def add(part: Part, out: Array) -> float:
            loss = part.loss(QUADRATIC, curvature(part), self._models())
            return part.block.sweep(loss, direction, out, self.single)

        return self._pass(add, direction)[0]

    def _pass(self, add: Callable[[Part, Array], Any], coef: Array) -> tuple[Array, list[Any]]:
        self.work += self.pass_work
        total, values = self.source.sum(add, self.shape, self.source.pass_work, coef.dtype)
        add_multiple(total[:-1], self.penalty, self._factored(coef))
        return total, values

    def curvature(self, coef: Array) -> Callable[[Part], Array]:
        """Gives the curvature of each row of a part at `coef`, as `_kernels/losses.py` defines it.

        Once asked for, evaluations keep it up to date, while that pays and fits the budget.
        """

        def compute(part: Part, table: Array | None = None) -> Array:
            table = np.empty((self.outputs, part.block.rows)) if table is None else table
            loss = part.loss(CROSS_ENTROPY, table, self._models())
            part.block.sweep(loss, coef, NO_MATRIX, self.single)
            return table

        def remember(part: Part) -> None:
            part.curvature = compute(part, part.curvature)

        def recall(part: Part) -> Array:
            assert part.curvature is not None
            return part.curvature

        self._unasked = 0
        if self._remembered is not coef:
            self.work += self.pass_work / 2 * self.source.resident  # else within the caller's read
            if self.outputs > self.remembered_outputs:
                return compute
            self.source.map(remember, self.source.pass_work)
            self._remembered, self._remembers = coef, True
        return recall

    def expect_curvature(self) -> None:
        """Have evaluations keep the curvature from now on, which saves its own pass."""

        def make_room(part: Part) -> None:
            part.curvature = np.empty((self.outputs, part.block.rows))

        if self.outputs <= self.remembered_outputs and not self._remembers:
            self.source.map(make_room, 0)
            self._remembers = True

    def largest_change(self, step: Array, coef: Array | None = None) -> float:
        """How far `step` moves a row's scores against each other.

        Given `coef`, counts only the log-probabilities that still have curvature there.
        """

        def largest(part: Part, curvature: Callable[[Part], Array] | None) -> float:
            change = part.block.forward(step)
            spread = float(
                np.ptp(change, axis=0).max() if self.is_softmax else np.abs(change).max()
            )
            if curvature is None or spread < 0.1:
                return spread
            table = curvature(part)
            if self.is_softmax:
                change -= np.einsum("kn,kn->n", table, change)
            return float(np.abs(change).max(where=(table > 0) & (part.weights > 0), initial=0))

        self.work += self.pass_work
        curvature = None if coef is None else self.curvature(coef)
        return max(self.source.map(lambda part: largest(part, curvature), self.source.pass_work))

    def mean_squares(self) -> Array:
        """Of each column, under the weights: columns by 1."""
        return self._means(squared=True)

    def variances(self) -> Array:
        """Of each feature; without an intercept, about 0."""
        squares = self.mean_squares()[:-1, 0]
        variances = squares - self._means(squared=False)[:-1, 0] ** 2 * self.intercept
        return np.where(variances > 1e-12 * squares, variances, 0)

    def _means(self, squared: bool) -> Array:
        def add(part: Part, out: Array) -> None:
            (part.block.squared() if squared else part.block).add_transposed(
                part.weights[None], out
            )

        means = self.source.sum(add, (self.columns, 1), self.source.pass_work)[0]
        if not np.isfinite(means).all():
            raise NotFiniteError
        return means

    def sample(self, seed: int) -> "Objective":
        """An estimate of the objective from a sample of rows, half spread evenly by class."""
        boost = 1 + 1 / (len(self.class_shares) * self.class_shares)
        return replace(self, source=self.source.sample(boost, seed), single=False, work=0.0)


def centre_classes(coef: Array) -> Array:
    """Remove, in place, the mean over classes, which no softmax probability depends on."""
    classes = coef.shape[1]
    if classes > 1:
        coef -= (coef @ np.full(classes, 1 / classes))[:, None]
    return coef
