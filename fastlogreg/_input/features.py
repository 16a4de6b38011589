"""Numbers as users hold them, as a matrix that kernels can read, and as a block."""

import copy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._data.block import StoredBlock
from .._data.dense import DenseBlock
from .._data.sparse import SparseBlock
from .._kernels.arrays import Array, read_only
from .._kernels.structure import DUPLICATES, MALFORMED, inspect_structure

KERNEL_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))
_FLOATS = (np.float64, np.float32)


def as_matrix(X: Any, only_scored: bool = False) -> Any:
    """An array or a CSR matrix. Does not look at the values; see `explaining_values`."""
    if not isinstance(X, np.ndarray) and sparse.issparse(X):
        return as_csr(X, only_scored)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan) if np.ma.is_masked(X) else X.data
    if isinstance(X, np.ndarray) and X.dtype == object and (pandas := nw.dependencies.get_pandas()):
        try:
            X = np.where(pandas.isna(X), np.nan, X).astype(np.float64)  # for pandas.NA
        except ValueError as error:
            raise ValueError(f"{error}. To fit text as categories, pass a dataframe.") from None
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype in KERNEL_DTYPES):
        X = check_array(X, dtype="numeric", ensure_all_finite=False, input_name="X")
        if X.dtype.kind in "mM":
            raise ValueError(f"X has dtype {X.dtype}: convert dates and durations to numbers.")
        if X.dtype not in KERNEL_DTYPES:
            X = X.astype(np.float32 if X.dtype.itemsize <= 2 else np.float64)
    X = np.asarray(X) if isinstance(X, np.matrix) else X
    return X if X.flags.aligned else X.copy()


def block_of(matrix: Any, intercept: bool) -> StoredBlock:
    """From what `as_matrix` returns."""
    return (DenseBlock if isinstance(matrix, np.ndarray) else SparseBlock).of(matrix, intercept)


def as_csr(X: Any, only_scored: bool = False) -> Any:
    """CSR with float values; `X` itself if it can be. Only scores tolerate duplicate entries."""
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
        check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")  # raises
    if X.format == "coo":
        X = sparse.coo_array((X.data, X.coords), shape=X.shape)  # checks the indices
    elif X.format in ("csc", "bsr"):
        _inspect(X, False)  # SciPy's conversion would trust the indices
    X, boolean = X.tocsr(), X.dtype == bool
    if X.dtype not in _FLOATS:
        X = copy.copy(X)  # `astype` would sort and add up the caller's entries in place
        X.data = X.data.astype(np.float64)
    if _inspect(X, boolean or not only_scored) == DUPLICATES:
        X = X.copy()
        X.has_sorted_indices = X.has_canonical_format = False
        X.sum_duplicates()
        X.data = X.data.clip(max=1) if boolean else X.data
    return X


def _inspect(X: Any, for_duplicates: bool) -> int:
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
        scratch = np.zeros(minor * for_duplicates, np.int32 if major < 2**31 else np.int64)
        verdict = inspect_structure(indices, indptr, minor, scratch)
    if verdict == MALFORMED:
        raise ValueError(
            f"X is a malformed sparse matrix: its indices lie outside its shape {X.shape}, do not "
            "match its data, or are not native signed integers."
        )
    return verdict


def real_array(values: Any, name: str) -> Array:
    """`values` as float64, without a copy if they are that already."""
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    return np.require(array, np.float64, "A")
