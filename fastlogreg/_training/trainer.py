"""Fits one model, binary or softmax, with the solver that the keywords choose."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data.block import Block, typical_rows
from .._data.compressing import compress_zeros
from .._data.merging import merge_rare_columns
from .._data.threads import thread_count
from .._datasets.dataset import Dataset
from .._input.chunk import Chunk
from .._input.design import Design
from .._input.keywords import Keywords
from .._input.layout import Layout
from .._input.penalties import ColumnTerms
from .._kernels.arrays import Array
from .._objective.composite import Composite
from .._objective.firth import Firth
from .._objective.objective import Objective, Point
from .._objective.redundancy import Redundancy
from .._objective.separation import separating_columns
from .._solvers.firth import minimise_firth
from .._solvers.gradient_descent import Experience, Plan, gradient_descent
from .._solvers.minimise import Settings, minimise
from .._solvers.redundant import minimise_despite
from .._solvers.result import Result, Status
from .outcomes import Outcomes
from .problem import Penalty, Problem

_MAPPED_BYTES = 1 << 31  # a larger memory-mapped X may not leave room for even a sparse copy


@dataclass
class Model:
    result: Result  # its coefficients are stacked, in the model's units
    experience: Experience


@dataclass(frozen=True)
class Trainer:
    """What the models of one call share. A path replaces `penalty`, and a fold `data`."""

    data: Dataset
    design: Design
    penalty: Penalty
    settings: Settings
    plan: Plan | None
    threads: int

    @classmethod
    def of(
        cls,
        keywords: Keywords,
        data: Dataset,
        layout: Layout,
        penalty: Penalty,
        outputs: int,
        centre: Array | None = None,
    ) -> Self:
        """`centre` is that of earlier online calls."""
        descent = keywords.descent()
        threads = thread_count(keywords.n_jobs)
        plan, intercept = Plan(*descent) if descent else None, keywords.fit_intercept
        if plan:
            _require_descent_applies(plan, data, penalty)
        settings = Settings(
            solver=keywords.method,
            tolerance=float(keywords.tol),
            max_iter=keywords.max_iter,
            seed=keywords.draw_seed(),
            observations=data.census.rows,
        )
        if (plan and plan.rate) or not intercept:
            centre = np.zeros(layout.width)

        def centre_of(chunk: Chunk, block: Block | None = None) -> Array:
            block = block or layout.block(chunk.table, intercept)
            return block.centre_of(typical_rows(chunk.weights, chunk.rows))

        if (whole := data.whole) is None:
            design = Design(
                layout, intercept, data.on_specimen(centre_of) if centre is None else centre
            )
            return cls(data, design, penalty, settings, plan, threads)
        block, basis = layout.block(whole.table, intercept), None
        mapped = isinstance(whole.table.numbers, np.memmap) and block.nbytes > _MAPPED_BYTES
        if not (plan or mapped):
            block = compress_zeros(block, outputs, threads)
        centre = centre_of(whole, block) if centre is None else centre
        block = block.shifted(centre)
        if not plan and penalty.is_plain_ridge:
            block, basis = merge_rare_columns(block, outputs)
        return cls(
            data, Design(layout, intercept, centre, basis, block), penalty, settings, plan, threads
        )

    def under(self, penalty: Penalty) -> Self:
        return replace(self, penalty=penalty)

    def problem(self, outcomes: Outcomes, past: Experience | None = None) -> Problem:
        earlier = past.weight if past else None
        return Problem.of(self.data, self.design, outcomes, self.penalty, self.threads, earlier)

    def redundancy(self, objective: Objective) -> Redundancy | None:
        return Redundancy.of(objective, self.design.solver_centre, self.settings.seed)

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
        centred = not (self.plan and self.plan.rate)  # else steps are in the user's own units
        start = None if start is None else problem.from_model(start, centred)
        experience = replace(past) if past else Experience()
        objective = problem.objective
        if self.plan:
            online = experience if past else None
            result = gradient_descent(objective, settings, self.plan, start, online)
        elif redundancy := self.redundancy(objective):
            objective, result = minimise_despite(redundancy, _minimise, objective, settings, start)
        else:
            result = _minimise(objective, settings, start)
        if result.status is Status.SEPARATED:
            columns = separating_columns(objective, result.coef, self.design.solver_centre)
            result = replace(
                result, separating=columns, status=result.status if columns else Status.STALLED
            )
        experience.weight += outcomes.total
        experience.rows += rows
        return Model(replace(result, coef=problem.to_model(result.coef, centred)), experience)

    def fit_only(self, outcomes: Outcomes, columns: Array) -> Point:
        """The unpenalised optimum in the intercept and those `columns`; others stay nearest 0."""
        bounds = self.penalty.terms.bounds
        bounds = np.array([[-np.inf], [np.inf]]) if bounds is None else bounds
        terms = ColumnTerms(bounds=np.where(columns, bounds, np.clip(0, *bounds)))
        held = self.under(Penalty(np.inf, terms=terms)).problem(outcomes).objective
        assert isinstance(held, Composite)
        held.free[:-1] = columns[:, None]
        settings = replace(self.settings, max_iter=None, shelf=None)
        return held.evaluate(minimise(held, settings).coef)


def _minimise(objective: Objective, settings: Settings, start: Array | None) -> Result:
    if isinstance(objective, Firth):
        return minimise_firth(objective, settings)
    return minimise(objective, settings, start)


def _require_descent_applies(plan: Plan, data: Dataset, penalty: Penalty) -> None:
    if not penalty.is_smooth:
        raise ValueError("Gradient descent takes no L1 penalty and no bounds. Leave solver out.")
    if plan.batch and data.in_pieces:
        raise ValueError(
            "Mini-batches are drawn from all rows, so they need the data in memory. Leave "
            "solver out, which needs fewer reads too, or call partial_fit on each batch."
        )
