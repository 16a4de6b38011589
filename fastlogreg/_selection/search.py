"""Every fold at every candidate penalty, each fit starting from those beside it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning

from .._input.chunk import located
from .._input.design import earlier_start
from .._kernels.arrays import Array
from .._solvers.result import Status
from .._solvers.shelf import Shelf
from .._training.outcomes import Outcomes
from .._training.trainer import Model, Trainer
from .._training.training import Task, stack
from ..exceptions import SeparationWarning
from .folds import Fold
from .scoring import Score

_FINISHED = (Status.CONVERGED, Status.OUT_OF_EPOCHS)


def at_penalty(trainer: Trainer, C: float, l1_ratio: float) -> Trainer:
    return trainer.under(trainer.penalty._replace(C=C, l1_ratio=l1_ratio))


def as_start(models: list[Model]) -> Array:
    stacked = stack(models)
    return earlier_start(stacked[:-1].T, stacked[-1])


def fit_path(
    task: Task,
    trainer: Trainer,
    outcomes: list[Outcomes],
    Cs: list[float],
    start: Array | None = None,
) -> Iterator[list[Model]]:
    """At the trainer's `l1_ratio`. Each fit hands its end and its curvature to the next."""
    trainer = replace(trainer, settings=replace(trainer.settings, shelf=Shelf()))
    for C in Cs:
        yield (
            models := task.fit(at_penalty(trainer, C, trainer.penalty.l1_ratio), outcomes, start)
        )
        start = as_start(models)


class Search:
    def __init__(self, task: Task, trainer: Trainer, folds: list[Fold], score: Score) -> None:
        self._task, self._trainer, self._folds, self._score = task, trainer, folds, score
        self._outcomes = []
        for number, fold in enumerate(folds):
            with located(f"the training rows of fold {number}"):
                self._outcomes.append(task.outcomes(fold.training_data(task.data).census))
        self.candidates: list[tuple[float, float]] = []  # C and l1_ratio
        self.starts: list[Array] = []  # for each, a start for the fit on all rows
        self._scores: list[Array] = []
        self._unconverged: list[float] = []
        self._separated = False

    def run(self, Cs: list[float], l1_ratio: float, count: Callable[[], object]) -> None:
        """A path for each fold, whose first fit starts from that of the fold before."""
        scores = np.empty((len(Cs), len(self._folds)))
        starts: dict[int, Array] = {}
        trainer = at_penalty(self._trainer, Cs[0], l1_ratio)
        for number, (fold, outcomes) in enumerate(zip(self._folds, self._outcomes, strict=True)):
            own = replace(trainer, data=fold.training_data(self._task.data))
            for place, models in enumerate(fit_path(self._task, own, outcomes, Cs, starts.get(0))):
                if any(model.result.status is Status.SEPARATED for model in models):
                    self._separated = True
                elif any(model.result.status not in _FINISHED for model in models):
                    self._unconverged.append(Cs[place])
                starts[place] = as_start(models)
                scores[place, number] = self._score(stack(models), fold.test)
                count()
        self.candidates += [(C, l1_ratio) for C in Cs]
        self.starts += starts.values()
        self._scores += list(scores)

    def results(self) -> dict[str, Any]:
        """With the keys of `GridSearchCV`, and the standard error of the mean."""
        scores = np.array(self._scores)
        usable = scores[
            :, ~np.isnan(scores).all(axis=0)
        ]  # as ROC's area is for a fold of one class
        if not usable.size or np.isnan(mean := usable.mean(axis=1)).all():
            raise ValueError("scoring gave NaN for every value of C.")
        spread, (Cs, ratios) = usable.std(axis=1), np.array(self.candidates).T
        return {
            "param_C": Cs.copy(),
            "param_l1_ratio": ratios.copy(),
            **{f"split{number}_test_score": own.copy() for number, own in enumerate(scores.T)},
            "mean_test_score": mean,
            "std_test_score": spread,
            "sem_test_score": spread / max(usable.shape[1] - 1, 1) ** 0.5,
            "rank_test_score": rankdata(-np.nan_to_num(mean, nan=-np.inf), "min").astype(np.int32),
        }

    def warn(self) -> None:
        task = self._task
        everywhere = set(task.absent_classes(task.outcomes(task.data.census)).tolist())
        lacking = (task.absent_classes(outcomes).tolist() for outcomes in self._outcomes)
        if absent := sorted({label for own in lacking for label in own} - everywhere):
            warnings.warn(
                f"Some folds have no training rows of the classes {absent[:10]}, and give them a "
                "negligible probability. Use fewer folds, or merge rare classes.",
                UserWarning,
                stacklevel=3,
            )
        if self._separated:
            warnings.warn(
                "In some folds the classes are separated by columns that have no penalty, so their "
                "coefficients were stopped at large values. Penalise those columns a little.",
                SeparationWarning,
                stacklevel=3,
            )
        if self._unconverged:
            warnings.warn(
                f"{len(self._unconverged)} fits of folds did not converge, from C="
                f"{min(self._unconverged):g} on. Raise max_iter, or leave out so weak a penalty.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def warn_of_edge(self, best: int) -> None:
        advice = "A value beyond it may be better: pass a wider Cs."
        if not self.starts[best][:-1].any():
            advice = "No column is in that model: none does better than the intercept alone."
        warnings.warn(
            f"The best score is at C={self.candidates[best][0]:g}, at the edge of the grid. "
            + advice,
            UserWarning,
            stacklevel=3,
        )


def choose(results: dict[str, Any], rule: str) -> tuple[int, bool]:
    """The candidate, and whether the best one lies at an end of its grid."""
    best, mean = int(results["rank_test_score"].argmin()), results["mean_test_score"]
    grid = np.flatnonzero(results["param_l1_ratio"] == results["param_l1_ratio"][best])
    at_edge = (
        len(grid) > 1 and best in (grid[0], grid[-1]) and np.isfinite(results["param_C"][best])
    )
    if rule == "one_se":
        best = int(grid[(mean[grid] >= mean[best] - results["sem_test_score"][best]).argmax()])
    return best, bool(at_edge)
