"""Logistic regression for large data sets: the true optimum, by default, fast."""

from ._functions import (
    cross_entropy,
    gradient,
    hessian,
    hessian_product,
    log_softmax,
    logsumexp,
    sigmoid,
    softmax,
)
from .estimator import LogisticRegression

__version__ = "0.1.0"

__all__ = [
    "LogisticRegression",
    "cross_entropy",
    "gradient",
    "hessian",
    "hessian_product",
    "log_softmax",
    "logsumexp",
    "sigmoid",
    "softmax",
]
