"""What fits and predictions run under."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._data.threads import one_blas_thread
from .._objective.objective import NotFiniteError

_HUGE_COEFFICIENTS = (
    "The scores are not finite: the coefficients are too large, or not finite themselves."
)


@contextmanager
def explaining_values(holder: Any) -> Iterator[None]:
    """Turns a sum that is not finite into the error of `holder.check_values()`.

    NaN and infinity show in any pass, so good data needs no pass of its own to check them.
    """
    try:
        yield
        return
    except NotFiniteError:
        pass
    holder.check_values()
    raise ValueError(_HUGE_COEFFICIENTS)


@contextmanager
def computing(holder: Any) -> Iterator[None]:
    """What every fit runs under. Its own checks find what is not finite."""
    with one_blas_thread(), explaining_values(holder), np.errstate(all="ignore"):
        yield
