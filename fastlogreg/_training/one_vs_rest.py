"""One binary model for each class or label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.source import Part, Source
from .._input.design import IMPOSSIBLE_SCORE
from .._input.targets import Targets
from .._input.weights import Outcomes, weigh
from .._kernels.arrays import NO_LABELS, Array
from .._objective.separate import SeparateModels
from .._solvers.gradient_descent import Experience
from .._solvers.result import Result, Status
from .._solvers.shared import group_size, minimise_together
from .trainer import Model, Trainer

_ABSENT_CLASS_SCORE = -1e9  # it must lose even where every other class scores far below 0


def fit_each_class(
    trainer: Trainer,
    targets: Targets,
    weights: Array,
    class_weight: Any,
    start: Array | None,
    pasts: list[Experience] | None,
) -> list[Model]:
    """`class_weight` applies to each binary problem, whose classes are 0 and 1."""

    def outcomes_of(index: int) -> Outcomes:
        return weigh(targets.against_the_rest(index), weights.copy(), class_weight)

    begun: dict[int, Model] = {}
    if start is None and class_weight is None and not trainer.plan:
        begun = dict(_fit_together(trainer, targets, outcomes_of(0)))
    models = []
    for index in range(len(targets.classes)):
        model = begun.get(index)
        if model is None:
            outcomes = outcomes_of(index)
            if pasts or outcomes.shares.all():
                own_start = None if start is None else start[:, [index]]
                model = trainer.fit(outcomes, own_start, pasts[index] if pasts else None)
            else:
                model = _constant(trainer, outcomes, targets.indicator is not None)
        elif model.result.status is not Status.CONVERGED:
            first = model.result
            model = trainer.fit(outcomes_of(index), first.coef, spent=len(first.values))
            model.result = replace(model.result, values=first.values + model.result.values)
        models.append(model)
    return models


def _constant(trainer: Trainer, outcomes: Outcomes, multilabel: bool) -> Model:
    coef = np.zeros((len(trainer.design.centre) + 1, 1))
    sign = 1 if outcomes.shares[1] else -1
    coef[-1] = sign * IMPOSSIBLE_SCORE if multilabel else _ABSENT_CLASS_SCORE
    experience = Experience(outcomes.total, len(outcomes.weights))
    return Model(Result(coef, Status.CONVERGED, 0.0, []), experience)


def _fit_together(
    trainer: Trainer, targets: Targets, first: Outcomes
) -> Iterator[tuple[int, Model]]:
    """The models that gain from sharing their passes. All have the weights of the `first`."""
    binary, design = trainer.problem(first, Experience()).objective, trainer.design
    size, count = group_size(binary, trainer.settings), len(targets.classes)
    if size == 1:
        return
    shares = np.array([first.weights @ targets.has_class(index) for index in range(count)])
    # Classes of like size need a like number of iterations. Rounding may blur a constant one.
    order = [k for k in shares.argsort().tolist() if 1e-12 < shares[k] < 1 - 1e-9]
    for group in (order[at : at + size] for at in range(0, len(order) - 1, size)):
        table = np.array([targets.has_class(index) for index in group])
        whole = Part(0, design.block, NO_LABELS, first.weights, table)
        source = Source.of(whole, len(whole.targets), trainer.threads)
        objective = SeparateModels(source, binary.penalty, design.intercept, shares[group])
        results = minimise_together(objective, trainer.settings)
        for index, result in zip(group, results, strict=True):
            experience = Experience(first.total, design.block.rows)
            yield index, Model(replace(result, coef=design.to_model(result.coef)), experience)
