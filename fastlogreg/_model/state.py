"""The versioned state of a model, for pickles and for saved files.

It holds plain containers and arrays and names no private class, so the code may change freely.
To change what it means, raise FORMAT and add a step to `_migrated`. `tests/saved` holds files of
every format, which must all open.
"""

import inspect
from typing import Any

from .._input.layout import Levels

FORMAT = 1
_FORMAT_KEY = "fastlogreg_format"
_PRIVATE = {  # the name in the state: the attribute
    "strategy": "_strategy",
    "history": "_history",
    "column_labels": "_column_labels",
    "levels": "_levels",
    "separated": "_separated",
    "has_offset": "_has_offset",
}


def _defaults(model: Any) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(type(model)).parameters.items()}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def state_of(model: Any) -> dict[str, Any]:
    attributes = vars(model)
    fitted = {name: value for name, value in attributes.items() if _is_fitted_name(name)}
    fitted |= {key: attributes[name] for key, name in _PRIVATE.items() if name in attributes}
    if "levels" in fitted:
        fitted["levels"] = [
            {
                "column": column,
                "values": each.values,
                "seen": each.seen,
                "reference": each.reference,
            }
            for column, each in fitted["levels"].items()
        ]
    settings = {name: attributes[name] for name in _defaults(model) if name in attributes}
    return {_FORMAT_KEY: FORMAT, "settings": settings, "fitted": fitted}


def pickled_state(model: Any) -> dict[str, Any]:
    """Also whatever else was put on the model, such as scikit-learn's metadata requests."""
    state = state_of(model)
    known = {*state["settings"], *state["fitted"], *_PRIVATE.values()}
    return state | {
        "other": {name: value for name, value in vars(model).items() if name not in known}
    }


def require_known_format(version: Any) -> None:
    if version > FORMAT:
        raise ValueError(
            f"This model has format {version}, from a newer fastlogreg. This one reads formats up "
            f"to {FORMAT}. Upgrade fastlogreg."
        )


def _migrated(state: dict[str, Any]) -> dict[str, Any]:
    if _FORMAT_KEY not in state:  # a pickle of the bare attributes
        attributes = {name: value for name, value in state.items() if name != "_sklearn_version"}
        return {"settings": {}, "fitted": {}, "other": attributes}
    require_known_format(state[_FORMAT_KEY])
    return state


def restore(model: Any, state: dict[str, Any]) -> None:
    """A setting that the state does not have gets its default."""
    state, defaults = _migrated(state), _defaults(model)
    fitted = {_PRIVATE.get(key, key): value for key, value in state["fitted"].items()}
    unknown = [name for name in state["settings"] if name not in defaults]
    unknown += [key for key in state["fitted"] if key not in _PRIVATE and not _is_fitted_name(key)]
    if unknown:
        raise ValueError(f"This model has {unknown}, from a newer fastlogreg. Upgrade fastlogreg.")
    if "_levels" in fitted:
        fitted["_levels"] = {
            each["column"]: Levels(each["values"], each["seen"], each["reference"])
            for each in fitted["_levels"]
        }
    vars(model).update(defaults | state["settings"] | fitted | state.get("other", {}))
