"""Arrays in the form that kernels expect."""

from ctypes import addressof, c_char
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .simd import VECTOR_BYTES

Array = NDArray[Any]

NO_LABELS = np.empty(0, np.int32)
NO_ROWS = np.empty(0, np.intp)
NO_VECTOR = np.empty(0)
NO_MATRIX = np.empty((0, 0))

_CACHE_LINE = 64


class Tile(NamedTuple):
    """The working memory of a pass: buffers for as many rows as stay in cache together."""

    features: Array  # dense: staged X, in the precision of the products; sparse: rows by K
    residuals: Array  # K by rows, in the precision of the products
    scores: Array  # K by rows, float64


def read_only(array: Array) -> Array:
    """A read-only view. Kernels get user data only this way, so they compile for it once."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def padded(length: int, itemsize: int) -> int:
    """`length` rounded up to whole vectors, and to a multiple of 4."""
    lanes = VECTOR_BYTES // itemsize if 4 * itemsize < VECTOR_BYTES else 4
    return -(-length // lanes) * lanes


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike = np.float64) -> Array:
    """A matrix that starts on a cache line: a vector load across two lines costs twice as much."""
    memory = np.zeros(rows * columns + _CACHE_LINE // 4, dtype)
    skip = -addressof(c_char.from_buffer(memory.data)) % _CACHE_LINE  # a third of NumPy's time
    return np.ndarray((rows, columns), dtype, memory, skip)
