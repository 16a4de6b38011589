"""Offsets: known terms that are added to the scores."""

from typing import Any

import numpy as np

from .._kernels.arrays import Array
from .features import real_array
from .targets import refuse_entries

_LARGEST = 1e100


def checked_offset(offset: Any, rows: int) -> Array | None:
    """Rows by outputs, or one number for all."""
    if offset is None:
        return None
    values = real_array(
        np.ma.filled(offset.astype(float), np.nan) if np.ma.is_masked(offset) else offset, "offset"
    )
    if values.ndim > 2 or (values.ndim and len(values) != rows):
        raise ValueError(f"offset has shape {values.shape}, but X has {rows} rows.")
    listed = np.atleast_1d(values)
    refuse_entries(listed, ~(np.abs(listed) <= _LARGEST), "offset must be finite")
    return values[:, None] if values.ndim == 1 else values


def offset_columns(offset: Array | None) -> int | None:
    """0 for one number."""
    return None if offset is None else offset.shape[1] if offset.ndim else 0


def require_offset_columns(columns: int | None, outputs: int) -> None:
    if columns and columns != outputs:
        shape = (
            "(n,) for two classes" if outputs == 1 else f"(n, {outputs}): a column for each class"
        )
        raise ValueError(
            f"offset has {columns} column{'s' * (columns > 1)}, but must have the shape {shape}."
        )
