"""One-vs-rest, SGD and evaluation, for asv. `python -m benchmarks.textbook` races scikit-learn."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model, metrics, multiclass

from fastlogreg import LogisticRegression, evaluate

from . import workloads
from .timing import median_seconds

_SHRINK = {"small": 50, "large": 1}
_EPOCHS = 10

Pair = tuple[Callable[[], Any], Callable[[], Any]]  # ours, and scikit-learn's


def one_vs_rest(X: Any, y: Any) -> Pair:
    # The loosest tolerance that leaves every objective within 1e-6 on `text-multi`.
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=3e-6)
    return (
        lambda: LogisticRegression(multi_class="ovr").fit(X, y),
        lambda: multiclass.OneVsRestClassifier(peer, n_jobs=-1).fit(X, y),
    )


def sgd(X: Any, y: Any) -> Pair:
    peer = linear_model.SGDClassifier("log_loss", alpha=1 / len(y), max_iter=_EPOCHS, tol=None)
    return lambda: LogisticRegression(solver="sgd", max_iter=_EPOCHS).fit(X, y), lambda: peer.fit(
        X, y
    )


def confusion(rows: int) -> Pair:
    truth, predicted = np.random.default_rng(0).integers(5, size=(2, rows))
    return lambda: evaluate(truth, predicted), lambda: metrics.confusion_matrix(truth, predicted)


def areas(rows: int) -> Pair:
    rng = np.random.default_rng(0)
    probabilities = rng.random(rows)
    truth = (rng.random(rows) < probabilities).astype(int)

    def both() -> tuple[float, float]:
        report = evaluate(truth, probabilities)
        return report.roc_auc, report.average_precision

    return both, lambda: metrics.roc_auc_score(truth, probabilities)


_JOBS: dict[str, Callable[[int], Pair]] = {
    "one-vs-rest": lambda by: one_vs_rest(*workloads.words(100_000 // by, 30)),
    "sgd-dense": lambda by: sgd(*workloads.synthetic(1_000_000 // by, 100, 2, seed=0)),
    "sgd-sparse": lambda by: sgd(*workloads.words(100_000 // by, 2)),
    "confusion": lambda by: confusion(10_000_000 // by),
    "areas": lambda by: areas(10_000_000 // by),
}


class Textbook:
    params = (tuple(_JOBS), tuple(_SHRINK))
    param_names = ("job", "size")

    def setup(self, job: str, size: str) -> None:
        self.call = _JOBS[job](_SHRINK[size])[0]
        self.call()

    def time_job(self, *_: object) -> None:
        self.call()


def main() -> None:
    warnings.simplefilter("ignore")
    jobs = {
        "One-vs-rest on `text-multi`": lambda: one_vs_rest(*workloads.text_multi()),
        f"{_EPOCHS} SGD epochs on `tall`": lambda: _JOBS["sgd-dense"](1),
        f"{_EPOCHS} SGD epochs on `text`": lambda: sgd(*workloads.text()),
        "Confusion matrix and scores, 10M rows": lambda: _JOBS["confusion"](1),
        "Both areas, 10M rows": lambda: _JOBS["areas"](1),
    }
    print("| Job | fastlogreg | scikit-learn | Ratio |\n|---|--:|--:|--:|")
    for name, job in jobs.items():
        ours, theirs = map(median_seconds, job())
        print(f"| {name} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
