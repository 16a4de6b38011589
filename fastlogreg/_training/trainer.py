"""Fits one model, binary or softmax, with the solver that the keywords choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.block import typical_rows
from .._data.compressing import compress_zeros
from .._data.merging import merge_rare_columns
from .._data.threads import thread_count
from .._datasets.dataset import Dataset
from .._input.chunk import Chunk
from .._input.design import Design
from .._input.keywords import SOLVERS, descent_keywords, seed_from
from .._input.layout import Layout
from .._kernels.arrays import Array
from .._solvers.gradient_descent import Experience, Plan, gradient_descent
from .._solvers.minimise import Settings, minimise
from .._solvers.result import Result
from .outcomes import Outcomes
from .problem import Problem, penalty_for

_MAPPED_BYTES = 1 << 31  # a larger memory-mapped X may not leave room for even a sparse copy


@dataclass
class Model:
    result: Result  # its coefficients are stacked, in the model's units
    experience: Experience


class Trainer:
    """What the models of one call share."""

    def __init__(
        self,
        keywords: Any,
        data: Dataset,
        layout: Layout,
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
            observations=data.census.rows,
            report=report,
        )
        if self.plan and self.plan.batch and data.in_pieces:
            raise ValueError(
                "Mini-batches are drawn from all rows, so they need the data in memory. Leave "
                "solver out, which needs fewer reads too, or call partial_fit on each batch."
            )
        self._literal = bool(self.plan and self.plan.rate)  # steps are in the user's own units
        intercept = keywords.fit_intercept
        if self._literal or not intercept:
            centre = np.zeros(layout.width)
        self.data = data
        if data.whole is not None:
            self.design = self._design_in_memory(data.whole, layout, intercept, outputs, centre)
            return

        def centre_of(chunk: Chunk) -> Array:
            return layout.block(chunk.table, True).centre_of(
                typical_rows(chunk.weights, chunk.rows)
            )

        self.design = Design(
            layout, intercept, data.on_specimen(centre_of) if centre is None else centre
        )

    def _design_in_memory(
        self, whole: Chunk, layout: Layout, intercept: bool, outputs: int, centre: Array | None
    ) -> Design:
        block, basis = layout.block(whole.table, intercept), None
        mapped = isinstance(whole.table.numbers, np.memmap) and block.nbytes > _MAPPED_BYTES
        if not (self.plan or mapped):
            block = compress_zeros(block, outputs, self.threads)
        if centre is None:
            centre = block.centre_of(typical_rows(whole.weights, whole.rows))
        block = block.shifted(centre)
        if not self.plan and np.isfinite(self.C):
            block, basis = merge_rare_columns(block, outputs)
        return Design(layout, intercept, centre, basis, block)

    def problem(self, outcomes: Outcomes, past: Experience | None = None) -> Problem:
        """Online, a class may be missing from some rows and still be learnt."""
        fitted = np.full(len(outcomes.shares), True) if past else outcomes.shares > 0
        penalty = penalty_for(self.C, outcomes.total + (past.weight if past else 0))
        return Problem.of(self.data, self.design, outcomes, penalty, self.threads, fitted)

    def fit(
        self,
        outcomes: Outcomes,
        start: Array | None,
        past: Experience | None = None,
        spent: int = 0,
    ) -> Model:
        """Given `past`, learns online. `spent` iterations count against `max_iter`."""
        problem, rows = self.problem(outcomes, past), self.data.census.rows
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
