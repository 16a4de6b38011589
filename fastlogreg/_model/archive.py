"""A state as one zip file: `model.json`, and a `.npy` member for each array. No pickle.

JSON's own values stand for themselves. Any other is an object {"type": ..., "value": ...}.
"""

import datetime
import decimal
import io
import json
import os
import shutil
import sys
import uuid
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..descent import GradientDescent
from .state import require_known_format

_HEADER = "model.json"
_TEXTUAL: dict[str, Any] = {  # the types that their text restores
    "float": float,
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
    "bytes": bytes.fromhex,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
}
_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _encoded(value: Any, arrays: list[Any]) -> Any:
    def tagged(kind: str, inner: Any) -> dict[str, Any]:
        return {"type": kind, "value": _encoded(inner, arrays)}

    kind = type(value).__name__.lower()
    if (
        value is None
        or type(value) in (bool, int, str)
        or (type(value) is float and np.isfinite(value))
    ):
        return value
    if isinstance(value, list):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return tagged("tuple", list(value))
    if isinstance(value, Mapping):
        return tagged("dict", [list(item) for item in value.items()])
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return tagged("objects", [list(value.shape), value.ravel().tolist()])
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return tagged("array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1)
    if kind in _TEXTUAL:
        return tagged(kind, value.hex() if kind == "bytes" else str(value))
    if isinstance(value, GradientDescent):
        return tagged("gradient_descent", value.get_params())
    if isinstance(value, np.random.Generator):
        return tagged("generator", value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return tagged("random_state", value.get_state(legacy=False))
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.Series):
            return tagged("series", [value.to_numpy(), value.index.tolist()])
        if isinstance(value, pandas.Interval):
            return tagged("interval", [value.left, value.right, value.closed])
        if isinstance(value, pandas.Timestamp):
            return tagged("timestamp", [value.to_datetime64(), value.tz and str(value.tz)])
        if isinstance(value, pandas.Period):
            return tagged("period", [str(value), value.freqstr])
    raise ValueError(
        f"A {type(value).__name__}, such as {value!r}, cannot be saved without pickle. Use numbers "
        "or text for labels and column names, or store the model with joblib."
    )


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decoded(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    kind, inner = value["type"], _decoded(value["value"], archive)
    if kind in ("array", "scalar"):
        array = np.load(io.BytesIO(archive.read(f"{inner}.npy")), allow_pickle=False)
        return array if kind == "array" else array[()]
    if kind == "objects":
        return np.fromiter(inner[1], object, len(inner[1])).reshape(inner[0])
    if kind == "gradient_descent":
        return GradientDescent(**inner)
    if kind in ("generator", "random_state"):
        bits = getattr(np.random, _GENERATORS[_GENERATORS.index(inner["bit_generator"])])()
        if kind == "generator":
            bits.state = inner
            return np.random.Generator(bits)
        (legacy := np.random.RandomState(bits)).set_state(inner)
        return legacy
    if kind in ("series", "interval", "timestamp", "period"):
        import pandas

        if kind == "timestamp":
            moment = pandas.Timestamp(inner[0])
            return moment.tz_localize("UTC").tz_convert(inner[1]) if inner[1] else moment
        return getattr(pandas, kind.title())(*inner)
    return (_TEXTUAL | {"tuple": tuple, "dict": dict})[kind](inner)


def write(path: str, header: dict[str, Any], state: dict[str, Any]) -> None:
    """Replaces the file only once the new one is whole and on disk."""
    arrays: list[Any] = []
    text = json.dumps(header | {"state": _encoded(state, arrays)})
    path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".{uuid.uuid4().hex}.tmp")
    if not os.path.isdir(os.path.dirname(path)):
        raise FileNotFoundError(f"The folder {os.path.dirname(path)!r} does not exist.")
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, temporary)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_HEADER), text)
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)


def read(path: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the state. The zip's checksums cover every byte that is used."""
    with open(path, "rb") as file:
        version = 0
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                version = int(header["format"])
                require_known_format(version)
                return header, _decoded(header.pop("state"), archive)
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
    require_known_format(version)
    raise ValueError(f"{path} is damaged, or is no file that fastlogreg.save wrote ({cause}).")
