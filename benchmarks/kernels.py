"""The hot loop, through the public functions. For asv, and for `test_kernels.py`."""

from collections.abc import Callable
from functools import partial

import numpy as np

import fastlogreg

ROWS = {"small": 2_000, "large": 200_000}
KERNELS = ("softmax", "gradient", "hessian_product", "hessian")
CLASSES = (2, 7)
_COLUMNS = 64


def prepared(kernel: str, classes: int, size: str) -> Callable[[], object]:
    """One call of the kernel, compiled already: asv's own warm-up is too short for a JIT."""
    rng, outputs = np.random.default_rng(0), classes if classes > 2 else 1
    X = rng.standard_normal((ROWS[size], _COLUMNS))
    y = rng.integers(classes, size=ROWS[size])
    theta = rng.standard_normal((outputs, _COLUMNS + 1)) / 8
    arguments = {
        "softmax": (X[:, :classes].copy(),),
        "hessian_product": (X, y, theta[:, :-1], theta[:, -1], theta),
    }.get(kernel, (X, y, theta[:, :-1], theta[:, -1]))
    call = partial(getattr(fastlogreg, kernel), *arguments)
    call()
    return call


class Kernels:
    params = (KERNELS, CLASSES, tuple(ROWS))
    param_names = ("kernel", "classes", "size")

    def setup(self, kernel: str, classes: int, size: str) -> None:
        self.call = prepared(kernel, classes, size)

    def time_call(self, *_: object) -> None:
        self.call()
