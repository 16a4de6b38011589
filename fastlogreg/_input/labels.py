"""Labels of any type, as sorted classes and int32 codes."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import column_or_1d

from .._kernels.arrays import Array

_TABLE_SIZE = 1 << 16
_CHUNK = 1 << 16  # small enough that no temporary array leaves the cache


def encode_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """The classes and each row's index into them."""
    if factors := _factorised(y, rows):
        classes, places = encode_labels(factors[0], len(factors[0]))
        return classes, places[factors[1]]
    labels = label_vector(y, rows)
    if labels.dtype.kind == "O":
        return _encode_objects(labels)
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        if not np.isfinite([low, high]).all():
            _refuse_missing(labels, ~np.isfinite(labels))
        if labels.dtype.kind == "f":
            _require_whole(labels)
        if -(2**31) < int(low) <= int(high) < min(int(low) + _TABLE_SIZE, 2**31):
            return _encode_small_range(labels, int(low), int(high))
    if labels.dtype.kind in "mM" and np.isnat(labels).any():
        _refuse_missing(labels, np.isnat(labels))
    classes = np.unique(labels[:: 1 + rows // 1024])  # sorting all rows would be far slower
    for _ in range(2):
        codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        unseen = labels[classes[codes] != labels]
        if len(unseen) == 0:
            break
        classes = np.union1d(classes, unseen)
    return classes, codes.astype(np.int32)


def given_codes(y: Any, rows: int, classes: int) -> Array:
    """Labels that must already be 0..classes-1."""
    present, codes = encode_labels(y, rows)
    if present.dtype.kind not in "biuf" or present[0] < 0 or present[-1] >= classes:
        raise ValueError(
            f"y must be coded 0..{classes - 1} to match coef, "
            f"but runs from {present[0]} to {present[-1]}."
        )
    return present.astype(np.int32)[codes]


def places_in(classes: Array, labels: Array, name: str) -> Array:
    """The index of each of some distinct `labels` in `classes`, which need not be sorted."""
    index = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in index]:
        raise ValueError(
            f"{name} has the labels {unknown[:10]}, which are not among the classes "
            f"{classes[:10].tolist()}{' and more' if len(classes) > 10 else ''}."
        )
    return np.array([index[label] for label in labels.tolist()], np.int32)


def united_classes(classes: Array, more: Array) -> Array:
    """The classes that the labels behind both would have as one array."""
    if classes.dtype == more.dtype and classes.tolist() == more.tolist():
        return classes
    kinds = {classes.dtype.kind, more.dtype.kind}
    alike = len(kinds) == 1 or kinds <= set("biuf")
    both = np.concatenate([classes, more], dtype=None if alike else object)
    return encode_labels(both, len(both))[0]


def label_vector(y: Any, rows: int) -> Array:
    if y is None:
        raise ValueError("LogisticRegression requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        y = y.toarray()
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        _refuse_missing(y.ravel(), y.mask.ravel())
    if _is_series(y):
        y = nw.from_native(y, series_only=True)
        if y.null_count():
            _refuse_missing(y.to_list(), y.is_null().to_numpy())
        y = y.to_numpy()
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        objects = np.array(y, dtype=object)
        if not all(isinstance(label, str) for label in set(objects.flat)):
            labels = objects  # NumPy would turn NaN into "nan"
    if labels.ndim != 1 or labels.dtype.kind == "c":
        labels = column_or_1d(labels, warn=True)
    if len(labels) != rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {rows} rows and {len(labels)} labels."
        )
    return labels


def _is_series(y: Any) -> bool:
    return not isinstance(y, np.ndarray) and nw.dependencies.is_into_series(y)  # that is slow


def _factorised(y: Any, rows: int) -> tuple[Array, Array] | None:
    """A series of text as its distinct values and indices, without an object for each row."""
    if not _is_series(y) or len(y) != rows:
        return None
    series = nw.from_native(y, series_only=True)
    if series.dtype not in (nw.String, nw.Categorical, nw.Enum) or series.null_count():
        return None
    if nw.dependencies.is_pandas_series(y):
        indices, distinct = y.factorize()
        return np.asarray(distinct), indices
    if series.dtype != nw.String and not nw.dependencies.is_polars_series(y):
        return None  # an Arrow dictionary need not hold text
    series = series.cast(nw.String)
    distinct = series.unique().to_list()
    indices = series.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int32)
    return np.array(distinct, object), indices.to_numpy()


def _encode_small_range(labels: Array, low: int, high: int) -> tuple[Array, Array]:
    codes = labels.astype(np.int32)
    if low:
        codes -= low
    if high - low < 2:
        return np.arange(low, high + 1).astype(labels.dtype), codes
    chunks = [codes[start : start + _CHUNK] for start in range(0, len(codes), _CHUNK)]
    present = np.zeros(high - low + 1, bool)
    for chunk in chunks:
        present[chunk] = True
    if not present.all():
        table = (np.cumsum(present) - 1).astype(np.int32)
        for chunk in chunks:
            chunk[:] = table[chunk]
    return (np.flatnonzero(present) + low).astype(labels.dtype), codes


def _encode_objects(labels: Array) -> tuple[Array, Array]:
    values = labels.tolist()
    try:
        distinct = set(values)
    except TypeError as error:
        raise ValueError(f"Unknown label type: each label must be one value ({error}).") from None
    if any(map(is_missing, distinct)):
        _refuse_missing(values, np.array([is_missing(value) for value in values]))
    numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in distinct)
    if numbers and (array := np.array(values)).dtype != object:  # huge integers stay objects
        return encode_labels(array, len(values))
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(value).__name__ for value in distinct}))
        raise ValueError(
            f"Unknown label type: y holds {kinds}, which cannot be sorted. "
            "Use only numbers or only strings."
        ) from None
    index = {value: code for code, value in enumerate(ordered)}
    codes = np.fromiter(map(index.__getitem__, values), np.int32, len(values))
    return np.fromiter(ordered, object, len(ordered)), codes


def is_missing(value: Any) -> bool:
    equal = value == value  # NaN and NaT give False, pandas.NA gives itself
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def _refuse_missing(labels: Any, missing: Array) -> None:
    row = int(missing.argmax())
    raise ValueError(
        f"y contains a missing label (NaN, null or infinity) at row {row}: {labels[row]}. "
        "Drop or label such rows first."
    )


def _require_whole(labels: Array) -> None:
    for start in range(0, len(labels), _CHUNK):
        chunk = labels[start : start + _CHUNK]
        fractional = np.flatnonzero(chunk != np.rint(chunk))
        if len(fractional):
            raise ValueError(
                f"Unknown label type: continuous. y has {chunk[fractional[0]]} at row "
                f"{start + fractional[0]}, but a classifier needs discrete classes."
            )
