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
from .cross_validation import LogisticRegressionCV
from .descent import GradientDescent
from .estimator import LogisticRegression
from .exceptions import SeparationWarning
from .firth import FirthLogisticRegression
from .inference import Summary, summary
from .metrics import Report, evaluate
from .path import LogisticPath, logistic_path
from .saving import load, save, to_sklearn
from .sources import Batches, Parquet

__version__ = "0.1.2"

__all__ = [
    "Batches",
    "FirthLogisticRegression",
    "GradientDescent",
    "LogisticPath",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Parquet",
    "Report",
    "SeparationWarning",
    "Summary",
    "cross_entropy",
    "evaluate",
    "gradient",
    "hessian",
    "hessian_product",
    "load",
    "log_softmax",
    "logistic_path",
    "logsumexp",
    "plot",
    "save",
    "sigmoid",
    "softmax",
    "summary",
    "to_sklearn",
]
