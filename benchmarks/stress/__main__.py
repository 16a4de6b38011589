"""Fits each problem, and lists those that warn, crash, or claim an optimum that is none."""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fastlogreg import LogisticRegression, SeparationWarning

from .oracle import Objective
from .problems import Problem, draw

_GAP = 1e-7
_PROGRAM_ROWS = 2000  # of a linear program


def parts(problem: Problem, model: Any) -> Iterator[tuple[Objective, Any, Any]]:
    """For each of the model's own objectives: that, its coefficients and its predicted scores."""
    used = problem.weights > 0
    X, y, weights = problem.exact[used], problem.y[used], problem.weights[used]
    centre, columns = np.median(X, axis=0) * model.fit_intercept, X.shape[1]
    X = np.column_stack([X - centre, np.full(len(X), float(model.fit_intercept))])
    factors = np.ones(columns) if model.penalty_factor is None else model.penalty_factor
    strength = np.append(factors / model.C / weights.sum(), 0)
    lower, upper = model.bounds or np.outer([-np.inf, np.inf], np.ones(columns))
    terms = strength * (1 - model.l1_ratio), strength * model.l1_ratio
    terms += np.append(lower, -np.inf), np.append(upper, np.inf)
    coef = np.column_stack([model.coef_, model.intercept_ + model.coef_ @ centre])
    scores = model.decision_function(problem.X).reshape(len(used), -1)[used]
    if model.multi_class == "ovr" and len(coef) > 1:
        for k in range(len(coef)):
            objective = Objective(X, (y == k) * 1, weights / weights.sum(), *terms)
            yield objective, coef[[k]], scores[:, [k]]
    else:
        yield Objective(X, y, weights / weights.sum(), *terms), coef, scores


def verdict(problem: Problem) -> tuple[str, str]:
    """What became of the fit, and the particulars of a bad one."""
    model = LogisticRegression(**problem.keywords)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.fit(problem.X, problem.y, problem.weights)
        except Exception as error:
            return "CRASHED", repr(error)
    if not np.isfinite(model.coef_.sum() + model.intercept_.sum()):
        return "NOT FINITE", "coefficients"
    if any(each.category is SeparationWarning for each in caught):
        return ("separated", "") if np.isinf(model.C) else ("WRONG", "separated under a penalty")
    if not model.converged_:
        reasons = [str(each.message) for each in caught if each.category is ConvergenceWarning]
        return "warned", reasons[0][:75]
    for objective, coef, scores in parts(problem, model):
        # A score is no more exact than the intercept, which makes up for columns far from zero.
        rounding = np.spacing(np.abs(model.intercept_).max()) / len(scores) ** 0.5
        if (gap := objective.value(coef, scores) / objective.lowest(coef) - 1) > _GAP + rounding:
            return "WRONG", f"gap {gap:.1e}"
        if np.isinf(model.C) and len(scores) < _PROGRAM_ROWS and objective.is_separated():
            return "WRONG", "converged though separated"
    return "optimal", ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stress", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first problem")
    parser.add_argument("--cases", type=int, default=1000)
    options, counts = parser.parse_args(), Counter[str]()
    with threadpool_limits(1), np.errstate(all="ignore"):
        for seed in range(options.seed, options.seed + options.cases):
            outcome, particulars = verdict(problem := draw(seed))
            counts[outcome] += 1
            if particulars:
                print(f"{outcome} {seed}: {particulars}; {problem}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
