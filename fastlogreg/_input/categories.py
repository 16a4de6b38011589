"""A category or text column of a dataframe, as its levels and a code for each row."""

import enum
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from .._kernels.arrays import Array


class Kind(enum.Enum):
    ORDERED = enum.auto()  # its type lists the levels
    UNORDERED = enum.auto()  # its type is a category, but lists none
    TEXT = enum.auto()
    BLANK = enum.auto()  # no values, and a type that does not tell


@dataclass
class Category:
    levels: list[Any]  # distinct; None stands for a missing value
    codes: Array
    kind: Kind

    @classmethod
    def of(cls, column: Any) -> Self:
        """From a series of any library and any type."""
        if nw.dependencies.is_pandas_series(column):
            levels, codes, kind = _from_pandas(column)
        elif nw.dependencies.is_polars_series(column):
            levels, codes, kind = _from_polars(column)
        else:
            levels, codes, kind = _from_arrow(column)
        if not set(map(type, levels)) <= {str, int}:
            levels = [_plain(level) for level in levels]
        if codes.min(initial=0) < 0:
            codes, levels = np.where(codes < 0, len(levels), codes), [*levels, None]
        if len(set(levels)) < len(levels):  # as an Arrow dictionary allows
            places = {level: place for place, level in enumerate(dict.fromkeys(levels))}
            levels, codes = list(places), np.array([places[level] for level in levels])[codes]
        return cls(levels, codes.astype(np.int32), kind)

    def take(self, rows: Array) -> Self:
        """Some rows. Keeps only the levels that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        levels = [self.levels[code] for code in used.tolist()]
        return replace(self, levels=levels, codes=codes.astype(np.int32))

    def places(self, index: dict[Any, int]) -> Array:
        """What `index` gives for each level, or -1."""
        return np.fromiter(map(index.get, self.levels, repeat(-1)), np.int32, len(self.levels))

    def counts(self, weights: Array | None = None) -> Array:
        return np.bincount(self.codes, weights, len(self.levels))


def _plain(level: Any) -> Any:
    """Other levels, such as intervals and dates, are matched and saved by their text."""
    level = level.item() if isinstance(level, np.number | np.bool_ | np.str_) else level
    if level is None or type(level) in (int, bool, float, str):
        return level if level == level else None
    return str(level).removesuffix(" 00:00:00")  # a day, as a date or as a time


def _from_pandas(column: Any) -> tuple[list[Any], Array, Kind]:
    if column.dtype == "category":
        return column.array.categories.tolist(), column.array.codes, Kind.ORDERED
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type"):
        return _from_arrow(nw.dependencies.get_pyarrow().array(column))
    codes, levels = column.factorize()
    return levels.tolist(), codes, Kind.TEXT


def _from_polars(column: Any) -> tuple[list[Any], Array, Kind]:
    polars = nw.dependencies.get_polars()

    def physical(coded: Any) -> Array:
        return np.asarray(coded.to_physical().cast(polars.Int32).fill_null(-1).to_numpy())

    if column.dtype == polars.Enum:
        return column.dtype.categories.to_list(), physical(column), Kind.ORDERED
    if column.dtype == polars.Categorical:  # its own codes are shared with other columns
        shared = physical(column).astype(np.intp)
        table = np.full(shared.max(initial=0) + 2, -1, np.int32)
        table[shared], table[-1] = np.arange(len(shared), dtype=np.int32), -1
        levels = column.gather(table[table >= 0]).to_list()
        table[table >= 0] = np.arange(len(levels))
        return levels, table.take(shared), Kind.UNORDERED
    distinct = column.unique().drop_nulls().sort()
    if column.dtype == polars.String:
        codes = physical(column.cast(polars.Enum(distinct)))
    elif len(distinct):
        codes = column.replace_strict(distinct, np.arange(len(distinct)), default=-1).to_numpy()
    else:
        codes = np.full(len(column), -1)
    return distinct.to_list(), codes, Kind.TEXT


def _from_arrow(column: Any) -> tuple[list[Any], Array, Kind]:
    import pyarrow

    if not isinstance(column, pyarrow.Array | pyarrow.ChunkedArray):
        column = nw.from_native(column, series_only=True).to_arrow()
    kind = Kind.ORDERED if pyarrow.types.is_dictionary(column.type) else Kind.TEXT
    column = column.dictionary_encode()
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.combine_chunks()
    codes = column.indices.cast(pyarrow.int32()).fill_null(-1).to_numpy()
    return column.dictionary.to_pylist(), codes, kind
