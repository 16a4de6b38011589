"""`penalty_factor` and `bounds`, from a value for each column to one for each coefficient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from .._kernels.arrays import Array
from .features import real_array
from .layout import Layout


def _by_column(
    given: Any, name: str, default: float, count: int, labels: list[Any] | None
) -> Array:
    if nw.dependencies.is_pandas_series(given):  # it goes by its index, unless that only counts
        counts = given.index.tolist() == list(range(count)) and set(labels or ()) != set(
            given.index
        )
        given = given if counts else given.to_dict()
    if isinstance(given, Mapping):
        places = {label: place for place, label in enumerate(labels or range(count))}
        if unknown := [key for key in given if key not in places]:
            known = f"X has {labels[:20]}" if labels else "Without a dataframe, use positions"
            raise ValueError(f"{name} names the columns {unknown[:10]}, which X lacks. {known}.")
        given = [given.get(label) for label in labels or range(count)]
    if isinstance(given, list | tuple):
        given = [default if value is None else value for value in given]
    try:
        values = real_array(default if given is None else given, name)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must hold one number for each column, not {given!r:.200}."
        ) from None
    if values.shape not in ((), (count,)):
        raise ValueError(f"{name} has shape {values.shape}, but X has {count} columns.")
    if np.isnan(values).any():
        raise ValueError(f"{name} must not be NaN. Its default is {default}.")
    return np.broadcast_to(values, count)


@dataclass(frozen=True)
class ColumnTerms:
    factors: Array | None = None  # None for 1
    bounds: Array | None = None  # lower and upper; None for none

    @classmethod
    def of(cls, factor: Any, bounds: Any, count: int, labels: list[Any] | None) -> Self:
        """For each column of X."""

        def refuse(bad: Array, message: str) -> None:
            if bad.any():
                at = int(bad.argmax())
                raise ValueError(message.format(f"column {labels[at] if labels else at!r}"))

        factors = limits = None
        if factor is not None:
            factors = _by_column(factor, "penalty_factor", 1.0, count, labels)
            refuse(
                (factors < 0) | np.isinf(factors), "penalty_factor is negative or infinite for {}."
            )
        if isinstance(bounds, list) and all(isinstance(side, tuple) for side in bounds):
            raise ValueError("bounds is (lower, upper), and not a pair for each column.")
        if bounds is not None:
            lower = _by_column(bounds[0], "The lower bound", -np.inf, count, labels)
            upper = _by_column(bounds[1], "The upper bound", np.inf, count, labels)
            crossed = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
            refuse(
                crossed, "The bounds cross for {}: no value lies between the lower and the upper."
            )
            limits = np.stack([lower, upper])
        return cls(
            None if factors is None or (factors == 1).all() else factors,
            None if limits is None or np.isinf(limits).all() else limits,
        )

    def unpenalised(self, C: float, count: int) -> range | set[int]:
        if np.isinf(C) or self.factors is None:
            return range(count if np.isinf(C) else 0)
        return set(np.flatnonzero(self.factors == 0).tolist())

    def for_coefficients(self, layout: Layout) -> "ColumnTerms":
        """Reference and unseen levels stay at 0, whatever their column's bounds."""
        factors, bounds = (
            None if each is None else np.repeat(each, layout.sizes, axis=-1)
            for each in (self.factors, self.bounds)
        )
        if bounds is not None:
            bounds[:, layout.idle()] = 0
        return ColumnTerms(factors, bounds)
