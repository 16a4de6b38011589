"""From a dataset and keywords to fitted attributes, under any strategy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._data.threads import thread_count
from .._datasets.census import Census
from .._datasets.dataset import Dataset
from .._datasets.opening import open_dataset
from .._input.chunk import Batch, Reading
from .._input.keywords import Keywords, check_threshold
from .._input.layout import Layout
from .._input.offsets import require_offset_columns
from .._input.penalties import ColumnTerms
from .._kernels.arrays import Array
from .._progress import progress
from .._solvers.gradient_descent import Experience
from .._solvers.result import Status
from .one_vs_rest import fit_each_class
from .outcomes import Outcomes
from .problem import Penalty
from .trainer import Model, Trainer
from .warning import warn_of_absent_classes, warn_unless_converged

MAX_COEFFICIENTS = 1 << 30


def open_for(keywords: Keywords, batch: Batch, **known: Any) -> Dataset:
    """`known` are the fields of a `Reading` that an earlier call has settled."""
    weights = keywords.class_weight if isinstance(keywords.class_weight, Mapping) else {}
    ignored = [label for label, weight in weights.items() if weight == 0]
    reading = Reading(keywords.multi_class == "ovr", ignored=ignored, **known)
    return open_dataset(batch, reading, thread_count(keywords.n_jobs))


@dataclass(frozen=True)
class Task:
    """What is to be fitted."""

    keywords: Keywords
    data: Dataset
    layout: Layout
    penalty: Penalty

    @classmethod
    def of(
        cls, keywords: Keywords, data: Dataset, penalty: Penalty, layout: Layout | None = None
    ) -> Self:
        census = data.census
        terms = ColumnTerms.of(
            keywords.penalty_factor, keywords.bounds, census.count, census.labels
        )
        layout = layout or census.layout(
            terms.unpenalised(penalty.C, census.count), keywords.fit_intercept
        )
        if (layout.width + 1) * len(census.classes) > MAX_COEFFICIENTS:
            raise ValueError(
                f"{layout.width:,} columns and {len(census.classes):,} classes need more than the "
                f"limit of {MAX_COEFFICIENTS:,} coefficients. Is y a column of identifiers?"
            )
        task = cls(keywords, data, layout, penalty._replace(terms=terms.for_coefficients(layout)))
        check_threshold(keywords.threshold, task.strategy in ("binary", "multilabel"))
        task.check_offset()
        return task

    def check_offset(self) -> None:
        require_offset_columns(self.data.census.offset_columns, self.shape[0])

    @property
    def strategy(self) -> str:
        if self.data.census.multilabel:
            return "multilabel"
        return str(self.keywords.multi_class) if len(self.data.census.classes) > 2 else "binary"

    @property
    def is_separate(self) -> bool:
        return self.strategy in ("ovr", "multilabel")

    @property
    def shape(self) -> tuple[int, int]:
        """Of `coef_`."""
        return 1 if self.strategy == "binary" else len(self.data.census.classes), self.layout.width

    def trainer(self, centre: Array | None = None) -> Trainer:
        return Trainer.of(
            self.keywords, self.data, self.layout, self.penalty, self.shape[0], centre
        )

    def outcomes(self, census: Census, online: bool = False) -> list[Outcomes]:
        """Of each model, for the `census` of the data or of a fold."""
        class_weight, strategy = self.keywords.class_weight, self.strategy
        # Under one-vs-rest, "balanced" balances each class against the rest.
        by_class = not self.is_separate or (strategy == "ovr" and isinstance(class_weight, Mapping))
        outcomes = Outcomes.of(census.classes, census.totals, class_weight if by_class else None)
        if strategy != "multilabel":
            _require_two_classes(outcomes, online)
        elif isinstance(class_weight, Mapping) and not set(class_weight) <= {0, 1}:
            raise ValueError(
                "For multilabel, class_weight weighs the 0 and the 1 within each label, so it can "
                f"have no other keys. It has {list(class_weight)[:10]}."
            )
        if not self.is_separate:
            return [outcomes]
        within = None if by_class else class_weight
        return [outcomes.against_the_rest(index, within) for index in range(len(census.classes))]

    def absent_classes(self, outcomes: list[Outcomes]) -> Array:
        totals = (
            np.array([each.totals[1] for each in outcomes])
            if self.is_separate
            else outcomes[0].totals
        )
        return np.asarray(self.data.census.classes[(totals == 0) & (self.strategy != "multilabel")])

    def fit(
        self,
        trainer: Trainer,
        outcomes: list[Outcomes],
        start: Array | None,
        pasts: list[Experience] | None = None,
    ) -> list[Model]:
        if self.is_separate:
            return fit_each_class(trainer, outcomes, start, pasts)
        return [trainer.fit(outcomes[0], start, pasts[0] if pasts else None)]

    def attributes(self, models: list[Model]) -> dict[str, Any]:
        results, census = [model.result for model in models], self.data.census
        curves = [np.array(result.values, float) for result in results]
        stacked = stack(models)
        return {
            "coef_": np.ascontiguousarray(stacked[:-1].T),
            "intercept_": stacked[-1].copy(),
            "n_iter_": np.array([len(curve) for curve in curves], np.int32),
            "converged_": all(result.status is Status.CONVERGED for result in results),
            "loss_curve_": curves if self.is_separate else curves[0],
            "classes_": census.classes,
            "_separated": any(result.status is Status.SEPARATED for result in results),
            "_strategy": self.strategy,
            "_has_offset": census.offset_columns is not None,
            # Plain containers, so that a pickle names no private class.
            "_history": {"models": [vars(model.experience) for model in models]},
        }


def stack(models: list[Model]) -> Array:
    return (
        models[0].result.coef
        if len(models) == 1
        else np.hstack([model.result.coef for model in models])
    )


def train(task: Task, start: Array | None, history: dict[str, Any] | None = None) -> dict[str, Any]:
    """The fitted attributes. Given the `history` of earlier calls, even an empty one, online."""
    outcomes, pasts = task.outcomes(task.data.census, online=history is not None), None
    if history is not None:
        pasts = [Experience(**past) for past in history.get("models", [{}] * len(outcomes))]
    trainer = task.trainer((history or {}).get("centre"))
    with progress(task.keywords.verbose, task.keywords.tol) as report:
        if report:
            trainer = replace(trainer, settings=replace(trainer.settings, report=report))
        models = task.fit(trainer, outcomes, start, pasts)
    fitted = task.attributes(models)
    if history is None:
        warn_of_absent_classes(task.absent_classes(outcomes))
    else:
        fitted["_history"]["centre"] = trainer.design.centre
    warn_unless_converged([model.result for model in models], fitted["classes_"], trainer)
    return fitted


def _require_two_classes(outcomes: Outcomes, online: bool) -> None:
    classes = outcomes.classes
    if len(classes) < 2:
        raise ValueError(
            f"A fit needs at least 2 classes, but y has only one class: {classes.tolist()[0]!r}."
        )
    if len(weighted := classes[outcomes.shares > 0]) < 2 and not online:
        raise ValueError(
            "A fit needs at least 2 classes with weight, but the weights leave 1 class: "
            f"{weighted.tolist()}."
        )
