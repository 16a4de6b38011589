"""A problem from a seed: its shape, flaws, weights, penalty, container and solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

CONTAINERS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_array,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.from_numpy(X, orient="row"),
}


@dataclass
class Problem:
    exact: Any  # X in extended precision, before a repeated column is rounded
    y: Any
    weights: Any
    keywords: dict[str, Any]
    container: str
    flaws: list[str]

    @property
    def X(self) -> Any:
        return CONTAINERS[self.container](self.exact.astype(float))

    def __str__(self) -> str:
        shown = {
            name: value if np.isscalar(value) else "..." for name, value in self.keywords.items()
        }
        return f"{self.exact.shape} x {self.y.max() + 1}, {self.container}, {self.flaws}, {shown}"


def draw(seed: int) -> Problem:
    rng, flaws = np.random.default_rng(seed), []

    def has(flaw: str, chance: float) -> bool:
        flaws.extend([flaw] * (found := bool(rng.random() < chance)))
        return found

    classes = 2 if rng.random() < 0.5 else int(rng.integers(3, 8))
    rows, columns = int(10 ** rng.uniform(1.3, 3.2)), int(10 ** rng.uniform(0.3, 1.8) / classes) + 1
    if has("tall", 0.03):
        rows = int(10 ** rng.uniform(4.3, 5.3) / classes)
    elif has("wide", 0.06):
        rows, columns = int(rng.integers(10, 40)), int(rng.integers(80, 300) / classes)
    X = rng.standard_normal((rows, columns))
    if has("correlated", 0.4):
        X += rng.standard_normal((rows, 2)) @ rng.standard_normal((2, columns)) * 10 ** rng.random()
    if has("heavy", 0.2):
        X /= np.abs(rng.standard_normal(X.shape))
    if has("zeros", 0.2):
        X *= rng.random(X.shape) < 10 ** rng.uniform(-1.5, 0, columns)
    scores = X @ rng.standard_normal((columns, classes))
    scores *= 10 ** rng.uniform(-0.7, 0.6) / (np.abs(scores).mean() + 1e-9)
    scores += np.linspace(0, -6, classes) * has("rare", 0.2)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    if has("outliers", 0.2):
        for _ in range(rng.integers(1, 4)):
            X[rng.integers(rows), rng.integers(columns)] = rng.normal() * 10 ** rng.uniform(3, 10)
    if has("one-hot", 0.15):
        X = np.hstack([X, np.eye(3)[rng.integers(3, size=rows)]])
    intercept = not has("no intercept", 0.15)
    if has("shifted", 0.3 * intercept):
        X += 10 ** rng.uniform(0, 6, X.shape[1]) * (rng.random(X.shape[1]) < 0.4)
    if has("scaled", 0.4):
        X *= 10 ** rng.uniform(-4, 4, X.shape[1])
    if has("degenerate", 0.15):
        X = np.column_stack(
            [X, X[:, 0] * 2.0 ** rng.integers(-3, 3), np.zeros(rows), np.ones(rows)]
        )
    container = str(rng.choice(list(CONTAINERS)))
    exact = X.astype(np.float32 if container == "float32" else float).astype(np.longdouble)
    if has("timestamps", 0.08 * intercept * (container != "float32")):
        seconds = 1.7e9 + 10 ** rng.uniform(1, 7) * rng.standard_normal(rows)
        time = (seconds * 1000.0 ** rng.integers(3)).astype(np.longdouble)
        exact = np.column_stack([exact, time, time * 1000])
    weights = rng.lognormal(0, 2 * rng.random(), rows) if has("weights", 0.3) else np.ones(rows)
    weights[classes:] *= rng.random(rows - classes) > 0.2 * has("unweighted rows", 0.1)
    keywords = _keywords(rng, exact.shape[1]) | {"fit_intercept": intercept}
    return Problem(exact, y, weights, keywords, container, flaws)


def _keywords(rng: np.random.Generator, columns: int) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        "C": np.inf if rng.random() < 0.2 else 10 ** rng.uniform(-4, 6),
        "solver": str(rng.choice(["auto", "auto", "newton", "lbfgs"])),
        "multi_class": "ovr" if rng.random() < 0.1 else "multinomial",
    }
    if rng.random() < 0.3:
        keywords["l1_ratio"] = float(rng.choice([1.0, 1.0, 0.99, 0.5]))
    if rng.random() < 0.1:
        keywords["penalty_factor"] = 10 ** rng.uniform(-2, 2, columns)
    if rng.random() < 0.2:
        lower = rng.choice([-np.inf, -1e30, -0.3, 0.0], columns)
        keywords["bounds"] = lower, rng.choice([np.inf, np.inf, 0.5], columns)
    return keywords
