"""A fold's model, scored on the rows that it has not seen."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from .._data.memory import pass_work
from .._data.threads import parallel_map
from .._input.columns import describe_columns
from .._input.frames import as_frame
from .._input.targets import dense
from .._kernels.arrays import Array
from .._kernels.links import LOG_PROBABILITIES
from .._model.classifier import LinearClassifier
from .._objective.scoring import strategy_link
from .._training.trainer import Trainer
from .._training.training import Task

Score = Callable[[Array, Array], float]  # from stacked coefficients and the test rows

_LEAST_LOG = float(np.log(np.finfo(float).eps))  # probabilities are clipped as in `log_loss`
_COPIED_ENTRIES = 1 << 18


class _Candidate(LinearClassifier):
    """What a scorer gets. It knows the offset of the test rows, which no scorer would pass."""

    unknown_levels, n_jobs, _offset = "warn", None, None

    def _apply(self, method: str, X: Any, offset: Any) -> Any:
        return super()._apply(method, X, self._offset if offset is None else offset)


def make_score(scoring: Any, task: Task, trainer: Trainer, X: Any) -> Score:
    """Only a callable, which may look at X and the model, needs a copy of the test rows."""
    whole, design, classes = task.data.whole, trainer.design, task.data.census.classes
    assert whole is not None
    block, targets, strategy = design.block(whole.table), whole.targets, task.strategy
    scorer = None if scoring in (None, "neg_log_loss") else get_scorer(scoring)
    if not (scorer is None or callable(scorer)):
        raise ValueError(f"scoring must be None, the name of a scorer or a callable: {scoring!r}.")

    def offset_of(rows: Array) -> Any:
        return (
            whole.offset[rows] if whole.offset is not None and whole.offset.ndim else whole.offset
        )

    def over_runs(stacked: Array, test: Array, use: Callable[[Array, Array], Array]) -> Array:
        """`use(scores, rows)` of the test rows, a few at a time."""
        solution = design.from_model(stacked)

        def run(rows: Array) -> Array:
            scores = block.take(rows).forward(solution)
            scores += stacked[-1][:, None] * (not design.intercept)  # that of an absent class
            return use(scores if whole.offset is None else scores + offset_of(rows).T, rows)

        height = int(_COPIED_ENTRIES / (block.columns * block.density + len(classes))) + 1
        runs = [test[start : start + height] for start in range(0, len(test), height)]
        work = 2 * pass_work(block, stacked.shape[1]) * len(test) / block.rows
        return np.concatenate(parallel_map(run, runs, trainer.threads, work))

    def log_likelihoods(scores: Array, rows: Array) -> Array:
        logs = np.empty((len(rows), len(classes)))
        strategy_link(LOG_PROBABILITIES, strategy)(scores, logs)
        if targets.indicator is not None:
            own = np.where(dense(targets.indicator[rows]), logs, logs - scores.T)
            return np.asarray(own.clip(_LEAST_LOG).mean(axis=1))
        if len(targets.soft):
            return np.asarray((logs.clip(_LEAST_LOG) * targets.soft[:, rows].T).sum(axis=1))
        return np.asarray(logs[np.arange(len(rows)), targets.codes[rows]].clip(_LEAST_LOG))

    def score(stacked: Array, test: Array) -> float:
        weights = None if whole.weights is None else whole.weights[test]
        if scorer is None:
            return float(np.average(over_runs(stacked, test, log_likelihoods), weights=weights))
        model = _Candidate()
        known = {"classes_": classes, "_strategy": strategy, "threshold": task.keywords.threshold}
        if isinstance(scoring, str):  # the scores stand in for X
            rows = over_runs(stacked, test, lambda scores, _: scores.T)
            known |= {"coef_": np.eye(rows.shape[1]), "intercept_": np.zeros(rows.shape[1])}
        else:
            rows = whole.table.numbers[test] if as_frame(X) is None else _safe_indexing(X, test)
            known |= describe_columns(task.layout.count, task.layout.labels)
            known |= {"coef_": stacked[:-1].T, "intercept_": stacked[-1]}
            known |= {"_levels": task.layout.levels, "_offset": offset_of(test)}
        model.__dict__ = known
        truth = (
            classes[targets.codes[test]]
            if targets.indicator is None
            else dense(targets.indicator[test])
        )
        return float(
            scorer(model, rows, truth, **({} if weights is None else {"sample_weight": weights}))
        )

    return score
