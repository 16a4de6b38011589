"""Numeric dataframes, as arrays or sparse matrices."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

_NUMERIC_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def as_frame(X: Any) -> Any:
    """X as a dataframe that narwhals and scikit-learn know, or None if it is no dataframe."""
    if isinstance(X, np.ndarray):
        return None
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(X, pyarrow.RecordBatch):
        return pyarrow.table(X)
    return X if nw.dependencies.is_into_dataframe(X) else None


def frame_values(X: Any, name: str = "X") -> Any:
    """A view if all columns share one NumPy dtype and one block of memory, else a copy."""
    if nw.dependencies.is_pandas_dataframe(X):  # narwhals knows no sparse or object numbers
        return _pandas_values(X, name)
    frame = nw.from_native(X, eager_only=True)
    schema = frame.schema
    _refuse_columns(
        name, [(n, t) for n, t in schema.items() if not (t.is_numeric() or t == nw.Boolean)]
    )
    if set(schema.dtypes()) != {nw.Float32}:
        frame = frame.select(nw.all().cast(nw.Float64))
    return frame.to_numpy()


def _pandas_values(X: Any, name: str) -> Any:
    def is_numeric(dtype: Any, position: int) -> bool:
        if dtype != np.dtype(object):
            return dtype.kind in "biuf" or str(dtype).startswith("decimal")
        return pandas.api.types.infer_dtype(X.iloc[:, position]) in _NUMERIC_OBJECTS

    pandas, dtypes = nw.dependencies.get_pandas(), X.dtypes.tolist()
    if len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf":
        return X.to_numpy()
    _refuse_columns(name, [(X.columns[i], t) for i, t in enumerate(dtypes) if not is_numeric(t, i)])
    if not any(map(_omits_zeros, dtypes)):
        return X.to_numpy(np.float64, na_value=np.nan)
    rows, values = zip(*(_entries(column) for _, column in X.items()), strict=True)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(values), np.concatenate(rows), ends), X.shape)


def _omits_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number | np.bool_) and bool(fill == 0)


def _entries(column: Any) -> tuple[Any, Any]:
    """The rows and values that a sparse matrix must store for a pandas column."""
    if _omits_zeros(column.dtype):
        return column.array.sp_index.indices, column.array.sp_values.astype(np.float64)
    return np.arange(len(column)), column.to_numpy(np.float64, na_value=np.nan)


def _refuse_columns(owner: str, columns: list[tuple[Any, Any]]) -> None:
    if columns:
        listed = ", ".join(f"{name!r} ({dtype})" for name, dtype in columns[:5])
        more = f" and {len(columns) - 5} more" if len(columns) > 5 else ""
        raise ValueError(
            f"{owner} has columns that are not numeric: {listed}{more}. "
            "Encode them as numbers, for example with OneHotEncoder, or drop them."
        )
