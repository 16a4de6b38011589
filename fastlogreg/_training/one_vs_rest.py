"""One binary model for each class or label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data.memory import MemorySource
from .._data.source import Part
from .._input.design import IMPOSSIBLE_SCORE
from .._kernels.arrays import NO_LABELS, Array
from .._objective.separate import SeparateModels
from .._solvers.gradient_descent import Experience
from .._solvers.result import Result, Status
from .._solvers.shared import group_size, minimise_together
from .outcomes import Outcomes
from .trainer import Model, Trainer

_ABSENT_CLASS_SCORE = -1e9  # it must lose even where every other class scores far below 0


def fit_each_class(
    trainer: Trainer, each: list[Outcomes], start: Array | None, pasts: list[Experience] | None
) -> list[Model]:
    if trainer.settings.shelf is not None:  # one class's curvature does not suit the next
        trainer = replace(trainer, settings=replace(trainer.settings, shelf=None))
    begun: dict[int, Model] = {}
    if start is None and each[0].sides is None and not trainer.plan:
        begun = dict(_fit_together(trainer, each))
    models = []
    for index, outcomes in enumerate(each):
        model = begun.get(index)
        if model is None:
            if pasts or outcomes.shares.all():
                own_start = None if start is None else start[:, [index]]
                model = trainer.fit(outcomes, own_start, pasts[index] if pasts else None)
            else:
                model = _constant(trainer, outcomes, trainer.data.census.multilabel)
        elif model.result.status is not Status.CONVERGED:
            first = model.result
            model = trainer.fit(outcomes, first.coef, spent=len(first.values))
            model.result = replace(model.result, values=first.values + model.result.values)
        models.append(model)
    return models


def _constant(trainer: Trainer, outcomes: Outcomes, multilabel: bool) -> Model:
    coef = np.zeros((len(trainer.design.centre) + 1, 1))
    sign = 1 if outcomes.shares[1] else -1
    coef[-1] = sign * IMPOSSIBLE_SCORE if multilabel else _ABSENT_CLASS_SCORE
    experience = Experience(outcomes.total, trainer.data.census.rows)
    return Model(Result(coef, Status.CONVERGED, 0.0, []), experience)


def _fit_together(trainer: Trainer, each: list[Outcomes]) -> Iterator[tuple[int, Model]]:
    """The models that gain from sharing their passes. All have the same weights."""
    design, rows = trainer.design, trainer.data.whole
    if rows is None:
        return
    binary = trainer.problem(each[0], Experience()).objective
    if (size := group_size(binary, trainer.settings)) == 1:
        return
    if trainer.redundancy(binary):  # shared passes know only one penalty for all columns
        return
    assert binary.source.whole is not None
    block, weights, targets = binary.source.whole.block, binary.source.whole.weights, rows.targets
    shares = np.array([outcomes.shares[1] for outcomes in each])
    # Classes of like size need a like number of iterations.
    order = [k for k in shares.argsort().tolist() if 0 < shares[k] < 1]
    for group in (order[at : at + size] for at in range(0, len(order) - 1, size)):
        table = np.array([targets.has_class(index) for index in group])
        whole = Part(0, block, NO_LABELS, weights, table)
        source = MemorySource.of(whole, len(whole.targets), trainer.threads)
        objective = SeparateModels(source, binary.penalty, design.intercept, shares[group])
        results = minimise_together(objective, trainer.settings)
        for index, result in zip(group, results, strict=True):
            experience = Experience(each[index].total, block.rows)
            yield index, Model(replace(result, coef=design.to_model(result.coef)), experience)
