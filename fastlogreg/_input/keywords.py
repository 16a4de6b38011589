"""The keywords of an estimator, checked."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from ..descent import GradientDescent

# scikit-learn's other solvers seek the same optimum, so their names mean "auto".
_SOLVERS = {"auto": "auto", "newton": "newton", "lbfgs": "lbfgs"} | dict.fromkeys(
    ("newton-cg", "newton-cholesky", "liblinear", "sag", "saga"), "auto"
)
_DESCENTS = {"gd": GradientDescent(), "sgd": GradientDescent(batch_size=32)}


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not _is_flag(value)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 0


Rules = dict[str, tuple[Callable[[Any], bool], str]]

_RULES: Rules = {
    "C": (lambda v: _is_number(v) and v > 0, "a positive number, or numpy.inf for no penalty"),
    "l1_ratio": (lambda v: _is_number(v) and 0 <= v <= 1, "a number from 0 to 1"),
    "bounds": (
        lambda v: v is None or (isinstance(v, tuple | list) and len(v) == 2),
        "None or a pair (lower, upper)",
    ),
    "rule": (lambda v: isinstance(v, str) and v in ("best", "one_se"), "'best' or 'one_se'"),
    "fit_intercept": (_is_flag, "True or False"),
    "class_weight": (
        lambda v: v is None or isinstance(v, Mapping) or (isinstance(v, str) and v == "balanced"),
        "None, 'balanced' or a dict from labels to weights",
    ),
    "multi_class": (
        lambda v: isinstance(v, str) and v in ("multinomial", "ovr"),
        "'multinomial' or 'ovr'",
    ),
    "unknown_levels": (
        lambda v: isinstance(v, str) and v in ("warn", "error"),
        "'warn' or 'error'",
    ),
    "solver": (
        lambda v: (
            isinstance(v, GradientDescent) or (isinstance(v, str) and v in _SOLVERS | _DESCENTS)
        ),
        "'auto', 'newton', 'lbfgs', 'gd', 'sgd' or a GradientDescent",
    ),
    "tol": (lambda v: _is_number(v) and 0 <= v < math.inf, "a finite number of at least 0"),
    "max_iter": (lambda v: v is None or _is_count(v), "None or an integer of at least 0"),
    "warm_start": (_is_flag, "True or False"),
    "random_state": (
        lambda v: (
            v is None or _is_count(v) or isinstance(v, np.random.RandomState | np.random.Generator)
        ),
        "None, an integer of at least 0 or a NumPy random generator",
    ),
    "n_jobs": (
        lambda v: v is None or (isinstance(v, Integral) and v != 0),
        "None or a nonzero integer",
    ),
    "verbose": (lambda v: _is_flag(v) or _is_count(v), "a boolean or an integer of at least 0"),
}
_DESCENT_RULES: Rules = {
    "learning_rate": (
        lambda v: v is None or (_is_number(v) and 0 < v < math.inf),
        "None or a positive number",
    ),
    "batch_size": (lambda v: v is None or (_is_count(v) and v > 0), "None or a positive integer"),
    "momentum": (lambda v: _is_number(v) and 0 <= v < 1, "at least 0 and below 1"),
}


def _check(estimator: Any, rules: Rules) -> None:
    """Those of the `rules` that the estimator has."""
    settings = vars(estimator)
    for name, (accepts, expected) in rules.items():
        if name in settings and not accepts(value := settings[name]):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {expected}. "
                f"Got {value!r} instead."
            )


class Keywords(NamedTuple):
    """What a fit needs of them, with defaults for the estimators that lack some."""

    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    multi_class: str = "multinomial"
    threshold: float = 0.5
    penalty_factor: Any = None
    bounds: tuple[Any, Any] | None = None
    solver: str | GradientDescent = "auto"
    tol: float = 1e-8
    max_iter: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    n_jobs: int | None = None
    verbose: int = 0

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Checks all of the estimator's keywords."""
        _check(estimator, _RULES)
        given = vars(estimator)
        return cls(**{name: given[name] for name in cls._fields if name in given})

    @property
    def method(self) -> str:
        """For whatever gradient descent does not fit itself: auto, newton or lbfgs."""
        return _SOLVERS.get(self.solver, "auto") if isinstance(self.solver, str) else "auto"

    def descent(self) -> tuple[float | None, int | None, float] | None:
        """The learning rate, batch size and momentum, if the solver is a gradient descent."""
        descent = _DESCENTS.get(self.solver) if isinstance(self.solver, str) else self.solver
        if descent is None:
            return None
        _check(descent, _DESCENT_RULES)
        rate, size = descent.learning_rate, descent.batch_size
        return rate and float(rate), size and int(size), float(descent.momentum)

    def draw_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4))
        return int(self.random_state or 0)


def checked_values(values: Any, name: str, each: str) -> list[float]:
    """The distinct values, rising, of a sequence of settings for the keyword `each`."""
    accepts, expected = _RULES[each]
    listed = np.atleast_1d(np.asarray(values, object)).tolist()
    if not (listed and all(map(accepts, listed))):
        raise ValueError(f"Each of {name} must be {expected}. Got {values!r:.200} instead.")
    return sorted(set(map(float, listed)))


def check_threshold(threshold: Any, applies: bool) -> float:
    if not (_is_number(threshold) and 0 <= threshold <= 1):
        raise ValueError(f"threshold must be a probability from 0 to 1. Got {threshold!r} instead.")
    if threshold != 0.5 and not applies:
        raise ValueError(
            f"threshold={threshold} needs two classes or multilabel data. Among more classes, "
            "the most probable one is predicted."
        )
    return float(threshold)
