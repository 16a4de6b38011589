"""Dataframes: which columns are categories, and the others as an array or a sparse matrix."""

from collections.abc import Collection
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

_NUMERIC_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
NUMBER, CATEGORY, OTHER = range(3)


def as_frame(X: Any) -> Any:
    """X as a dataframe that narwhals and scikit-learn know, or None if it is no dataframe."""
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return None
    if nw.dependencies.is_pandas_dataframe(X) or nw.dependencies.is_polars_dataframe(X):
        return X
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(X, pyarrow.RecordBatch):
        return pyarrow.table(X)
    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a LazyFrame: collect it, or stream it with Parquet or Batches.")
    return X if nw.dependencies.is_into_dataframe(X) else None


def column_kinds(frame: Any) -> list[int]:
    if nw.dependencies.is_pandas_dataframe(frame):  # narwhals knows no sparse or object numbers
        dtypes = frame.dtypes.tolist()
        return [_pandas_kind(frame, place, dtype) for place, dtype in enumerate(dtypes)]
    known = nw.from_native(frame, eager_only=True)

    def kind(name: str, dtype: Any) -> int:
        if dtype.is_numeric() or dtype == nw.Boolean:
            return NUMBER
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            return CATEGORY
        return NUMBER if dtype == nw.Unknown and known[name].is_null().all() else OTHER

    return [kind(name, dtype) for name, dtype in known.schema.items()]


def plain_floats(frame: Any) -> Any:
    """The array, if all columns are floats of one size. Asking each column would take longer."""
    if nw.dependencies.is_pandas_dataframe(frame):
        types = frame.dtypes.tolist()
        floats = (np.dtype(np.float64), np.dtype(np.float32))
    elif nw.dependencies.is_polars_dataframe(frame):
        polars = nw.dependencies.get_polars()
        types, floats = map(type, frame.dtypes), (polars.Float64, polars.Float32)
    elif nw.dependencies.is_pyarrow_table(frame) and len(batches := frame.to_batches()) == 1:
        pyarrow = nw.dependencies.get_pyarrow()
        if not (
            len(frame) and set(frame.schema.types) in ({pyarrow.float64()}, {pyarrow.float32()})
        ):
            return None
        return batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()
    else:
        return None
    return frame.to_numpy() if set(types) in ({floats[0]}, {floats[1]}) else None


def _pandas_kind(frame: Any, place: int, dtype: Any) -> int:
    if dtype.kind in "biuf" or str(dtype).startswith(("decimal", "null")):
        return NUMBER
    if dtype == "category" or str(dtype).startswith("dictionary"):
        return CATEGORY
    column = frame.iloc[:, place]
    held = nw.dependencies.get_pandas().api.types.infer_dtype(column)
    if held in _NUMERIC_OBJECTS or (
        dtype == np.dtype(object) and held != "string" and column.isna().all()
    ):
        return NUMBER
    return CATEGORY if held == "string" else OTHER


def column_at(frame: Any, place: int) -> Any:
    if nw.dependencies.is_pandas_dataframe(frame):
        return frame.iloc[:, place]
    return nw.from_native(frame, eager_only=True)[:, place].to_native()


def describe(frame: Any, places: Collection[int]) -> str:
    """The names and types of the first few of some columns."""

    def described(place: int) -> str:
        if nw.dependencies.is_pandas_dataframe(frame):
            return f"{frame.columns.tolist()[place]!r} ({frame.dtypes.iloc[place]})"
        name, dtype = list(nw.from_native(frame, eager_only=True).schema.items())[place]
        return f"{name!r} ({dtype})"

    more = f" and {len(places) - 5} more" if len(places) > 5 else ""
    return ", ".join(map(described, list(places)[:5])) + more


def frame_values(frame: Any, name: str) -> Any:
    """The `numbers` of a frame that may have no other columns."""
    kinds = column_kinds(frame)
    if others := [place for place, kind in enumerate(kinds) if kind != NUMBER]:
        raise ValueError(
            f"{name} has columns that are not numeric: {describe(frame, others)}. "
            "Encode them as numbers, for example with OneHotEncoder, or drop them."
        )
    return numbers(frame, list(range(len(kinds))))


def numbers(frame: Any, places: list[int]) -> Any:
    """A view if the columns share one NumPy dtype and one block of memory, else a copy."""
    if not places:
        return np.empty((len(frame), 0))
    if nw.dependencies.is_pandas_dataframe(frame):
        return _pandas_numbers(frame if len(places) == frame.shape[1] else frame.iloc[:, places])
    known = nw.from_native(frame, eager_only=True)
    known = known if len(places) == known.shape[1] else known[:, places]
    single = set((schema := known.schema).dtypes()) == {nw.Float32}
    if not known.implementation.is_pyarrow():
        others = [name for name, dtype in schema.items() if dtype != nw.Float64 and not single]
        return (known.with_columns(nw.col(others).cast(nw.Float64)) if others else known).to_numpy()
    matrix = np.empty(known.shape, np.float32 if single else np.float64, order="F")
    for place, column in enumerate(known.to_native().columns):  # Arrow's cast refuses to round
        matrix[:, place] = column.to_numpy()
    return matrix


def _pandas_numbers(frame: Any) -> Any:
    dtypes = set(frame.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(None if len(dtypes) == 1 else np.float64)
    if not any(map(_omits_zeros, dtypes)):
        return frame.to_numpy(np.float64, na_value=np.nan)
    rows, values = zip(*(_entries(column) for _, column in frame.items()), strict=True)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(values), np.concatenate(rows), ends), frame.shape)


def _omits_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number | np.bool_) and bool(fill == 0)


def _entries(column: Any) -> tuple[Any, Any]:
    """The rows and values that a sparse matrix must store for a pandas column."""
    if _omits_zeros(column.dtype):
        return column.array.sp_index.indices, column.array.sp_values.astype(np.float64)
    return np.arange(len(column)), column.to_numpy(np.float64, na_value=np.nan)
