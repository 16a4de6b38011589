"""Parquet files as batches. `pyarrow.dataset` only finds them: its reader buffers whole files."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from .._input.chunk import Batch, located
from .stream import BATCH_BYTES

_BUFFER_BYTES = 1 << 16  # for each column; without a buffer, a whole row group is read at once
_LEAST_ROWS, _MOST_ROWS = 256, 1 << 18


@contextmanager
def _reading(path: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(
            f"{path} cannot be read as Parquet. Is it truncated or damaged? {error}"
        ) from None


def _files(path: str) -> dict[str, dict[str, Any]]:
    """Each file, with the values that folders such as `year=2013` give its rows."""
    from pyarrow import dataset

    where: str | list[str] = os.path.expanduser(path)
    if not os.path.exists(path := str(where)):
        matches = [Path(match) for match in sorted(glob.glob(path, recursive=True))]
        matches += [inner for each in matches if each.is_dir() for inner in sorted(each.rglob("*"))]
        fixed = len(list(takewhile(lambda part: glob.escape(part) == part, Path(path).parts)))
        where = [
            str(each)
            for each in dict.fromkeys(matches)
            if each.is_file()
            and not any(part.startswith(("_", ".")) for part in each.parts[fixed:])
        ]
    with _reading(path):
        found = dataset.dataset(where, format="parquet", partitioning="hive") if where else None
    if not (found and found.files):
        raise FileNotFoundError(f"There are no Parquet files at {path!r}.")
    return {
        fragment.path: dataset.get_partition_keys(fragment.partition_expression)
        for fragment in found.get_fragments()
    }


def _open(path: str) -> Any:
    from pyarrow import parquet

    with _reading(path):
        return parquet.ParquetFile(
            path, pre_buffer=False, buffer_size=_BUFFER_BYTES, page_checksum_verification=True
        )


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _as_category(column: Any) -> Any:
    import pyarrow
    from pyarrow import compute

    if pyarrow.types.is_dictionary(column.type) or pyarrow.types.is_null(column.type):
        return column
    levels = column.unique().drop_null().sort()
    return pyarrow.DictionaryArray.from_arrays(compute.index_in(column, levels), levels)


def read_parquet(
    path: str, columns: Sequence[str] | None, sides: dict[str, Any], labelled: bool
) -> Iterator[Batch]:
    """`sides` names the column or columns for each further field of a batch."""
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ImportError("Parquet needs PyArrow: pip install pyarrow") from None
    reserved = [name for names in sides.values() for name in _listed(names)]
    if leaked := [name for name in _listed(columns) if name in _listed(sides["y"])]:
        raise ValueError(f"The target {leaked} cannot be among the columns too.")
    sides = {
        field: names for field, names in sides.items() if names and (labelled or field == "offset")
    }
    files, features = _files(path), _listed(columns)
    for number, (name, keys) in enumerate(files.items()):  # all at once, so that errors come early
        with _open(name) as file:
            schema = file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        present = list(dict.fromkeys([*schema.names, *keys]))
        own = [column for column in present if column not in reserved and column not in index]
        features = own if columns is None and not number else features
        needed = features + [column for names in sides.values() for column in _listed(names)]
        with located(name):
            if missing := sorted(set(needed) - set(present)):
                raise ValueError(f"The columns {missing[:10]} are missing. It has {present[:20]}.")
            if columns is None and (extra := sorted(set(own) - set(features))):
                raise ValueError(f"The columns {extra[:10]} are not in {next(iter(files))}.")
    for name, keys in files.items():
        yield from _read_file(name, keys, features, sides)


def _read_file(
    name: str, keys: dict[str, Any], features: list[str], sides: dict[str, Any]
) -> Iterator[Batch]:
    import pyarrow

    needed = list(
        dict.fromkeys(features + [each for names in sides.values() for each in _listed(names)])
    )
    rows = min(max(BATCH_BYTES // (8 * max(len(needed), 1)), _LEAST_ROWS), _MOST_ROWS)
    with _open(name) as file, _reading(name):
        schema, status, start = file.schema_arrow, os.stat(name), 0
        stored = set(schema.names)
        # Parquet keeps only categories of text. pandas notes the others.
        noted = (schema.pandas_metadata or {}).get("columns", [])
        categorical = {each["field_name"] for each in noted if each["pandas_type"] == "categorical"}
        categorical |= keys.keys() - stored
        # The dictionary of a polars Categorical is in no order that means anything.
        unordered = {
            each.name
            for each in schema
            if any(b"_PL_CATEGORICAL" in key for key in each.metadata or ())
        }
        categorical |= unordered
        for batch in file.iter_batches(rows, columns=[each for each in needed if each in stored]):
            held = dict(zip(batch.schema.names, batch.columns, strict=True))
            held |= {key: pyarrow.repeat(keys[key], len(batch)) for key in keys.keys() - stored}
            held |= {each: held[each].dictionary_decode() for each in unordered & held.keys()}
            X = {
                each: _as_category(held[each]) if each in categorical else held[each]
                for each in features
            }
            fields = {field: _side(held, names) for field, names in sides.items()}
            place = f"{name}, counting rows from {start}" if start else name
            stamp = (name, start, len(batch), status.st_size, status.st_mtime_ns)
            yield Batch(pyarrow.table(X), place=place, stamp=stamp, **fields)
            start += len(batch)


def _side(held: dict[str, Any], names: str | Sequence[str]) -> Any:
    import pyarrow

    if len(listed := _listed(names)) > 1:
        return pyarrow.table({name: held[name] for name in listed})
    column = held[listed[0]]
    return pyarrow.chunked_array(
        [column.dictionary_decode() if hasattr(column, "dictionary") else column]
    )
