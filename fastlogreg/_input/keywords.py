"""Checks of the estimator's keywords."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

# scikit-learn's other solvers seek the same optimum, so their names mean "auto".
SOLVERS = {"auto": "auto", "newton": "newton", "lbfgs": "lbfgs"} | dict.fromkeys(
    ("newton-cg", "newton-cholesky", "liblinear", "sag", "saga"), "auto"
)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not _is_flag(value)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 0


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "C": (lambda v: _is_number(v) and v > 0, "a positive number, or numpy.inf for no penalty"),
    "fit_intercept": (_is_flag, "True or False"),
    "class_weight": (
        lambda v: v is None or isinstance(v, Mapping) or (isinstance(v, str) and v == "balanced"),
        "None, 'balanced' or a dict from labels to weights",
    ),
    "solver": (lambda v: isinstance(v, str) and v in SOLVERS, "'auto', 'newton' or 'lbfgs'"),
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


def check_keywords(estimator: Any) -> None:
    for name, (accepts, expected) in _RULES.items():
        value = getattr(estimator, name)
        if not accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {expected}. "
                f"Got {value!r} instead."
            )


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return int(random_state or 0)
