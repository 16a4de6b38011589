"""X as users hold it, as a block."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._data.block import Block
from .._data.dense import DenseBlock
from .._data.source import spans
from .._data.sparse import SparseBlock
from .._kernels.arrays import Array, read_only
from .._kernels.sparse import DUPLICATES, MALFORMED, inspect_structure
from .._objective.objective import NotFiniteError
from .columns import column_labels
from .frames import as_frame, frame_values

LARGEST_VALUE = 1e150  # its square is still finite

_KERNEL_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))
_FLOATS = (np.float64, np.float32)


def as_block(X: Any, intercept: bool) -> Block:
    """Does not look at the values: NaN and infinity show in any pass, see `explaining_values`."""
    if (frame := as_frame(X)) is not None:
        X = frame_values(frame)
    if sparse.issparse(X):
        return SparseBlock.of(as_csr(X), intercept)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan) if np.ma.is_masked(X) else X.data
    pandas = nw.dependencies.get_pandas()
    if pandas and isinstance(X, np.ndarray) and X.dtype == object:  # as `to_numpy` leaves pandas.NA
        X = np.where(pandas.isna(X), np.nan, X).astype(np.float64)
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype in _KERNEL_DTYPES):
        X = check_array(X, dtype="numeric", ensure_all_finite=False, input_name="X")
        if X.dtype.kind in "mM":
            raise ValueError(f"X has dtype {X.dtype}: convert dates and durations to numbers.")
        if X.dtype not in _KERNEL_DTYPES:
            X = X.astype(np.float32 if X.dtype.itemsize <= 2 else np.float64)
    return DenseBlock.of(X if X.flags.aligned else X.copy(), intercept)


def as_csr(X: Any) -> Any:
    """CSR without duplicates and with float values; `X` itself if it is that already."""
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
        check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")  # raises
    if X.format == "coo":
        X = sparse.coo_array((X.data, X.coords), shape=X.shape)  # checks the indices
    elif X.format in ("csc", "bsr"):
        _inspect(X)  # SciPy's conversion would trust the indices
    X = X.tocsr()
    if X.dtype not in _FLOATS:
        X = copy.copy(X)  # `astype` would sort and add up the caller's entries in place
        X.data = X.data.astype(np.float64)
    if _inspect(X) == DUPLICATES:
        X = X.copy()
        X.has_sorted_indices = X.has_canonical_format = False
        X.sum_duplicates()
    return X


def _inspect(X: Any) -> int:
    major, minor = X.shape[::-1] if X.format == "csc" else X.shape
    if X.format == "bsr":
        major, minor = major // X.blocksize[0], minor // X.blocksize[1]
    indices, indptr = (read_only(np.ascontiguousarray(part)) for part in (X.indices, X.indptr))
    verdict = MALFORMED
    if (
        len(indptr) == major + 1
        and len(X.data) >= indptr[-1]
        and indices.dtype.kind == indptr.dtype.kind == "i"
    ):
        verdict = inspect_structure(
            indices, indptr, np.zeros(minor, np.int32 if major < 2**31 else np.int64)
        )
    if verdict == MALFORMED:
        raise ValueError(
            f"X is a malformed sparse matrix: its indices lie outside its shape {X.shape}."
        )
    return verdict


def real_array(values: Any, name: str) -> Array:
    """`values` as float64, without a copy if they are that already."""
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    return np.require(array, np.float64, "A")


@contextmanager
def explaining_values(block: Block, X: Any) -> Iterator[None]:
    """Turns a sum over `block` that is not finite into an error that names the entry at fault."""
    try:
        yield
    except NotFiniteError:
        raise ValueError(_explain(block, column_labels(X))) from None


def _explain(block: Block, labels: list[Any] | None) -> str:
    for limit in (float(np.finfo(float).max), LARGEST_VALUE):
        for start, stop in spans(block, 1, 1):
            if found := block.span(start, stop).first_beyond(limit):
                row, column, value = found
                place = f"at row {start + row}, column {column}"
                place += "" if labels is None else f" ({labels[column]!r})"
                if np.isfinite(value):
                    return f"X contains {value:g} {place}, which is too large. Rescale that column."
                what = "NaN" if np.isnan(value) else "infinity"
                return f"X contains {what} {place}. Impute or drop such values first."
    return "The scores are not finite: the coefficients are too large, or not finite themselves."
