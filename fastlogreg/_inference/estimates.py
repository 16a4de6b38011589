"""Coefficients against a reference class and their covariance, in the units of X."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from .._data.source import Part
from .._kernels.arrays import Array
from .._objective.identification import (
    Basis,
    Separation,
    as_variables,
    information,
    without_collinear,
)
from .covariance import group_scatter, row_scatter
from .fitted import Fitted

_LOST_VARIANCE = 1e-6  # of the model's: the gradients of the groups are 0 by construction
_FAR = 0.01  # standard errors from the optimum; a fit ends within 0.001


@dataclass
class Estimates:
    """By variable, as in `identification.py`. Those that are not estimable hold NaN."""

    coef: Array
    covariance: Array
    collinear: Array
    diverging: Array
    observations: float  # the total weight, or under sampling weights the rows that have some
    groups: int | None  # those with weight


def estimate(
    fitted: Fitted, reference: int, separated: bool, robust: bool, group_count: int | None
) -> Estimates:
    objective, centre = fitted.problem.objective, fitted.trainer.design.centre
    coef, outputs = fitted.loss.coef, np.zeros(1, np.intp)
    if objective.is_softmax:
        coef = coef - coef[:, [reference]]
        outputs = np.delete(np.arange(objective.outputs), reference)
    hessian = information(objective, fitted.loss.coef, outputs)
    if separated:
        found = Separation.of(objective, fitted.loss.coef, outputs, centre)
        whole, diverging = found.of_all_rows, found.diverging
        basis = Basis.of(hessian, found.of_the_rest.kept)
    else:
        whole = basis = Basis.of(hessian)
        diverging = np.zeros(len(hessian), bool)
    variables = as_variables(
        without_collinear(objective, whole, coef, outputs, fitted.outcomes.total), outputs
    )
    inverse = np.zeros(hessian.shape)
    inverse[np.ix_(basis.kept, basis.kept)] = basis.inverse()
    gradient = as_variables(fitted.minimised.gradient, outputs)
    if (distance := float(fitted.outcomes.total * gradient @ inverse @ gradient) ** 0.5) > _FAR:
        raise ValueError(
            f"The coefficients lie {distance:.2g} standard errors from the optimum for this data. "
            "Fit again, with the default solver, and pass the same data here."
        )
    if separated:  # such a fit ends without its last step
        variables -= inverse @ gradient

    def uncentred(values: Array) -> Array:
        by_output = values.reshape(len(outputs), objective.columns, -1).copy()
        by_output[:, 0] -= centre @ by_output[:, 1:]
        return by_output.reshape(values.shape)

    observations, groups = fitted.rows() if robust else fitted.outcomes.total, None
    covariance = uncentred(uncentred(inverse / observations).T)
    if robust:
        scatter, groups = _scatter(
            fitted, outputs, group_count, observations, int(whole.kept.sum())
        )
        sandwich = uncentred(uncentred(inverse @ scatter @ inverse).T)
        lost = sandwich.diagonal() < _LOST_VARIANCE * covariance.diagonal()
        covariance = np.where(lost | lost[:, None], np.nan, sandwich)
    variables = uncentred(variables) * (-1 if reference and not objective.is_softmax else 1)
    unknown = diverging | ~basis.kept
    variables[unknown] = covariance[unknown] = covariance[:, unknown] = np.nan
    return Estimates(variables, covariance, ~whole.kept, unknown & whole.kept, observations, groups)


def _scatter(
    fitted: Fitted, outputs: Array, group_count: int | None, rows: float, rank: int
) -> tuple[Array, int | None]:
    objective, coef = fitted.problem.objective, fitted.loss.coef
    if group_count is None:
        return row_scatter(objective, coef, outputs), None
    scatter, groups = group_scatter(objective, coef, outputs, group_count)
    if groups < 2:
        raise ValueError("Clustered errors need at least 2 groups with weight.")
    return scatter * (groups / (groups - 1) * (rows - 1) / max(rows - rank, 1)), groups


def log_likelihoods(fitted: Fitted, observations: float) -> tuple[float, float, float]:
    """Of the model; of the intercept and offset alone; and of the targets themselves."""
    objective, saturated = fitted.problem.objective, 0.0
    null = objective.null_model()[1]
    if objective.mean_offset is not None:
        null = fitted.trainer.fit_only(fitted.outcomes, np.zeros(objective.columns - 1, bool)).value
    if fitted.trainer.data.census.has_matrix:

        def own(part: Part) -> float:
            shares = (
                np.vstack([part.targets, 1 - part.targets])
                if len(part.targets) == 1
                else part.targets
            )
            return float(xlogy(shares, shares).sum(axis=0) @ part.weights) if len(shares) else 0.0

        saturated = sum(objective.source.map(own, objective.source.pass_work))
    return -fitted.loss.value * observations, -null * observations, saturated * observations
