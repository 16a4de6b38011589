"""A model beside its data, once it is certain that their standard errors would mean something."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._datasets.dataset import Dataset
from .._datasets.lazy import is_lazy
from .._datasets.stream import Stream
from .._input.chunk import Batch
from .._input.design import stack_coefficients
from .._input.keywords import Keywords
from .._input.penalties import ColumnTerms
from .._kernels.arrays import Array
from .._model.classifier import LinearClassifier
from .._objective.objective import Point
from .._training.outcomes import Outcomes
from .._training.problem import Penalty, Problem
from .._training.trainer import Trainer
from .._training.training import Task, open_for

_LARGEST_COVARIANCE = 10_000  # coefficients
NOT_ITS_DATA = (
    "This is not the data that the model was fitted on: {}. Pass the same X, y, sample_weight and "
    "offset as to fit, and change no setting in between."
)


def require_meaning(model: Any, robust: bool) -> None:
    """What the model alone can tell."""
    if not isinstance(model, LinearClassifier):
        raise TypeError(
            f"summary needs a fitted fastlogreg model, not a {type(model).__name__}. For a "
            "pipeline, pass its last step and the transformed X."
        )
    if (strategy := model._fitted_strategy()) not in ("binary", "multinomial"):
        raise ValueError(
            f"summary is for binary and softmax models, and this one is {strategy}. "
            "Fit a binary model for each class."
        )
    layout, coef = model._layout(), model._checked_coef()
    terms = ColumnTerms.of(model.penalty_factor, model.bounds, layout.count, layout.labels)
    if len(terms.unpenalised(C := model._penalty().C, layout.count)) < layout.count:
        raise ValueError(
            f"The model is penalised (C={C:g}), which biases its coefficients, so standard errors "
            "and p-values would mislead. Fit LogisticRegression(C=np.inf), or on separated or "
            "rare classes FirthLogisticRegression()."
        )
    if (bounds := terms.for_coefficients(layout).bounds) is not None:
        active = ((coef <= bounds[0]) | (coef >= bounds[1])).any(axis=0)
        active[layout.idle()] = False
        if active.any():
            raise ValueError(
                f"{model.coef_names_[active][:10].tolist()} lie on their bounds, where no normal "
                "approximation holds. Fit without those bounds, or move the columns to an offset."
            )
    if model.class_weight is not None and not robust:
        raise ValueError(
            'Class weights are no counts of observations. Use cov="robust", or fit without them.'
        )
    if robust and model._penalty().firth:
        raise ValueError("A Firth model has only the model's covariance: leave out cov and groups.")
    if not (getattr(model, "converged_", False) or getattr(model, "_separated", False)):
        raise ValueError(
            "The fit has not converged. Fit again with the default solver and max_iter."
        )
    if (size := coef.size + len(coef)) > _LARGEST_COVARIANCE:
        raise ValueError(
            f"The covariance of {size:,} coefficients would take {8 * size**2 / 1e9:,.1f} GB; the "
            f"limit is {_LARGEST_COVARIANCE:,} coefficients."
        )


def _keywords(model: Any) -> Keywords:
    """Those that say what the data means, without those of the model's solver."""
    return Keywords(model.fit_intercept, model.class_weight, model.multi_class, n_jobs=model.n_jobs)


def open_its_data(model: LinearClassifier, batch: Batch) -> Dataset:
    layout = model._layout()
    X = batch.X._for_model(layout.labels) if isinstance(batch.X, Stream) else batch.X
    if batch.offset is None and not (isinstance(X, Stream) or is_lazy(X)):
        model._checked_offset(None, 0)
    data = open_for(_keywords(model), batch._replace(X=X))
    census = data.census
    named = layout.labels is not None and census.labels is not None
    if census.count != layout.count or (named and census.labels != layout.labels):
        raise ValueError(NOT_ITS_DATA.format("it has other columns"))
    own = census.layout().levels
    if {at: set(each.index) for at, each in own.items()} != {
        at: set(each.index) for at, each in layout.levels.items()
    }:
        raise ValueError(NOT_ITS_DATA.format("its category columns have other levels"))
    if census.classes.tolist() != model.classes_.tolist() or census.multilabel:
        raise ValueError(NOT_ITS_DATA.format(f"it has the classes {census.classes[:10].tolist()}"))
    return data


@dataclass
class Fitted:
    trainer: Trainer
    outcomes: Outcomes
    problem: Problem  # of the loss alone
    loss: Point
    minimised: Point  # under the model's own objective

    @classmethod
    def of(cls, model: Any, data: Dataset) -> Self:
        task = Task(_keywords(model), data, model._layout(), Penalty(np.inf))
        task.check_offset()
        trainer, (outcomes,) = task.trainer(), task.outcomes(data.census)
        if not np.isclose(
            outcomes.total, weight := model._history["models"][0]["weight"], rtol=1e-9, atol=0
        ):
            raise ValueError(
                NOT_ITS_DATA.format(f"its rows weigh {outcomes.total:g}, not {weight:g}")
            )
        problem = trainer.problem(outcomes)
        coef = problem.from_model(stack_coefficients(model.coef_, model.intercept_))
        problem.objective.expect_curvature()
        loss = minimised = problem.objective.evaluate(coef)
        if model._penalty().firth:
            minimised = trainer.under(model._penalty()).problem(outcomes).objective.evaluate(coef)
        if not loss.is_finite:
            data.check_values()
        if not np.isclose(
            minimised.value, expected := model.loss_curve_[-1], rtol=1e-7, atol=1e-12
        ):
            raise ValueError(
                NOT_ITS_DATA.format(f"its mean loss is {minimised.value:.8g}, not {expected:.8g}")
            )
        return cls(trainer, outcomes, problem, loss, minimised)

    def rows(self) -> int:
        """Those that have weight."""
        source = self.problem.objective.source
        return sum(source.map(lambda part: int(np.count_nonzero(part.weights)), source.rows))

    @property
    def classes(self) -> Array:
        """Those that have weight."""
        return np.asarray(self.outcomes.classes[self.problem.fitted])
