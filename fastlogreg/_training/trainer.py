"""Fits one model, binary or softmax, with the solver that the keywords choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.block import Block, typical_rows
from .._data.compressing import compress_zeros
from .._data.merging import merge_rare_columns
from .._data.threads import thread_count
from .._input.design import Design
from .._input.keywords import SOLVERS, descent_keywords, seed_from
from .._input.problem import Problem, penalty_for
from .._input.weights import Outcomes
from .._kernels.arrays import Array
from .._solvers.gradient_descent import Experience, Plan, gradient_descent
from .._solvers.minimise import Settings, minimise
from .._solvers.result import Result


@dataclass
class Model:
    result: Result  # its coefficients are stacked, in the model's units
    experience: Experience


class Trainer:
    """What the models of one call share."""

    def __init__(
        self,
        keywords: Any,
        block: Block,
        weights: Array,
        outputs: int,
        report: Callable[[float], None] | None,
        centre: Array | None = None,
    ) -> None:
        """`centre` is that of earlier online calls."""
        self.C, self.threads = keywords.C, thread_count(keywords.n_jobs)
        descent = descent_keywords(keywords.solver)
        self.plan = Plan(*descent) if descent else None
        self.settings = Settings(
            solver="auto" if descent else SOLVERS[keywords.solver],
            tolerance=float(keywords.tol),
            max_iter=keywords.max_iter,
            seed=seed_from(keywords.random_state),
            observations=block.rows,
            report=report,
        )
        if not self.plan:
            block = compress_zeros(block, outputs, self.threads)
        self._literal = bool(self.plan and self.plan.rate)  # steps are in the user's own units
        if self._literal or not keywords.fit_intercept:
            centre = np.zeros(block.columns - 1)
        elif centre is None:
            centre = block.centre_of(typical_rows(weights))
        block, basis = block.shifted(centre), None
        if not self.plan and np.isfinite(self.C):
            block, basis = merge_rare_columns(block, outputs)
        self.design = Design(block, keywords.fit_intercept, centre, basis)

    def problem(self, outcomes: Outcomes, past: Experience | None = None) -> Problem:
        """Online, a class may be missing from some rows and still be learnt."""
        fitted = np.full(len(outcomes.shares), True) if past else outcomes.shares > 0
        penalty = penalty_for(self.C, outcomes.total + (past.weight if past else 0))
        return Problem.of(self.design, outcomes, penalty, self.threads, fitted)

    def fit(
        self,
        outcomes: Outcomes,
        start: Array | None,
        past: Experience | None = None,
        spent: int = 0,
    ) -> Model:
        """Given `past`, learns online. `spent` iterations count against `max_iter`."""
        problem, rows = self.problem(outcomes, past), self.design.block.rows
        settings = replace(self.settings, observations=max(outcomes.total, rows))
        if spent:
            settings = replace(settings, max_iter=settings.iterations - spent)
        start = None if start is None else problem.from_model(start, not self._literal)
        experience = replace(past) if past else Experience()
        if self.plan:
            online = experience if past else None
            result = gradient_descent(problem.objective, settings, self.plan, start, online)
        else:
            result = minimise(problem.objective, settings, start)
        experience.weight += outcomes.total
        experience.rows += rows
        coef = problem.to_model(result.coef, not self._literal)
        return Model(replace(result, coef=coef), experience)
