"""Coefficients against a reference class and their covariance, in the units of X."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from .._data.source import Part
from .._kernels.arrays import Array
from .._objective.identification import Basis, Separation, as_variables, information
from .covariance import group_scatter, row_scatter
from .fitted import Fitted

_FAR = 0.01  # standard errors from the optimum; a fit ends within 0.001


@dataclass
class Estimates:
    """By variable, as in `identification.py`. Those that are not estimable hold NaN."""

    coef: Array
    covariance: Array
    collinear: Array
    diverging: Array
    groups: int | None  # those with weight


def estimate(
    fitted: Fitted, reference: int, separated: bool, robust: bool, groups: int | None
) -> Estimates:
    objective, coef = fitted.problem.objective, fitted.loss.coef
    centre, total = fitted.trainer.design.centre, fitted.outcomes.total
    if objective.is_softmax:
        outputs, against = (
            np.delete(np.arange(objective.outputs), reference),
            coef - coef[:, [reference]],
        )
    else:
        outputs, against = np.zeros(1, np.intp), -coef if reference else coef
    hessian = information(objective, coef, outputs)
    if separated:
        found = Separation.of(objective, coef, outputs, centre)
        whole, diverging = found.of_all_rows, found.diverging
        basis = Basis.of(hessian, found.of_the_rest.kept)
    else:
        whole = basis = Basis.of(hessian)
        diverging = np.zeros(len(hessian), bool)
    inverse, kept = basis.inverse(), np.ix_(basis.kept, basis.kept)
    gradient = as_variables(fitted.minimised.gradient, outputs)[basis.kept]
    if (distance := float(total * gradient @ inverse @ gradient) ** 0.5) > _FAR:
        raise ValueError(
            f"The coefficients lie {distance:.2g} standard errors from the optimum for this data. "
            "Fit again, with the default solver, and pass the same data here."
        )
    covariance = np.zeros(hessian.shape)
    if groups is not None:
        scatter, groups = group_scatter(objective, coef, outputs, groups)
        if groups < 2:
            raise ValueError("Clustered errors need at least 2 groups with weight.")
        rows = fitted.rows()
        scatter *= groups / (groups - 1) * (rows - 1) / max(rows - whole.kept.sum(), 1)
    elif robust:
        scatter = row_scatter(objective, coef, outputs)
    covariance[kept] = inverse @ scatter[kept] @ inverse if robust else inverse / total

    def uncentred(values: Array) -> Array:
        by_output = values.reshape(len(outputs), objective.columns, -1).copy()
        by_output[:, 0] -= centre @ by_output[:, 1:]
        return by_output.reshape(values.shape)

    variables = whole.folded(as_variables(against, outputs))
    if separated:  # such a fit ends without its last step
        variables[basis.kept] -= (
            inverse @ gradient * (-1 if reference and len(hessian) == objective.columns else 1)
        )
    variables = uncentred(variables)
    covariance, unknown = uncentred(uncentred(covariance).T), diverging | ~basis.kept
    variables[unknown] = covariance[unknown] = covariance[:, unknown] = np.nan
    return Estimates(variables, covariance, ~whole.kept, unknown & whole.kept, groups)


def log_likelihoods(fitted: Fitted) -> tuple[float, float, float]:
    """Of the model; of the intercept and offset alone; and of the targets themselves."""
    objective, total, saturated = fitted.problem.objective, fitted.outcomes.total, 0.0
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
    return -fitted.loss.value * total, -null * total, saturated * total
