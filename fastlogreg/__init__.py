"""Logistic regression for large data sets: the true optimum, by default, fast."""

from . import plot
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
from .descent import GradientDescent
from .estimator import LogisticRegression
from .metrics import Report, evaluate

__version__ = "0.1.0"

__all__ = [
    "GradientDescent",
    "LogisticRegression",
    "Report",
    "cross_entropy",
    "evaluate",
    "gradient",
    "hessian",
    "hessian_product",
    "log_softmax",
    "logsumexp",
    "plot",
    "sigmoid",
    "softmax",
]
