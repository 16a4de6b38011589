"""y as users hold it: labels, one-hot or probability rows, or a multilabel indicator."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._kernels.arrays import NO_LABELS, NO_MATRIX, Array
from .features import as_csr, real_array
from .frames import as_frame, frame_values
from .labels import encode_labels, places_in
from .table import stacked
from .weights import class_totals

MAX_SOFT_ENTRIES = 1 << 31
_SUM_TOLERANCE = 1e-5  # allows for float32


@dataclass
class Targets:
    classes: Array
    codes: Array  # each row's index into `classes`; for soft targets, of its likeliest
    soft: Array = field(default_factory=lambda: NO_MATRIX)  # classes by rows
    indicator: Any = None  # for multilabel: rows by classes, dense or CSC
    is_matrix: bool = False

    @classmethod
    def of(cls, y: Any, rows: int, multilabel: bool, classes: Array | None = None) -> Self:
        """A matrix is an indicator if `multilabel`. Given `classes`, y may have no others."""
        matrix = target_matrix(y, rows)
        if matrix is None:
            present, codes = encode_labels(y, rows)
            if classes is None:
                return cls(present, codes)
            return cls(classes, places_in(classes, present, "y")[codes])
        columns = np.arange(matrix.shape[1])
        if classes is not None and classes.tolist() != columns.tolist():
            raise ValueError(
                f"y has {len(columns)} columns, so its classes are 0..{columns[-1]}, "
                f"not {classes[:10].tolist()}."
            )
        if multilabel:
            require_indicator(matrix, "A multilabel y")
            by_column = matrix.tocsc() if sparse.issparse(matrix) else matrix
            return cls(columns, NO_LABELS, indicator=by_column, is_matrix=True)
        return cls(columns, *_distributions(matrix), is_matrix=True)

    def has_class(self, index: int) -> Array:
        if self.indicator is None:
            return np.asarray(self.codes == index)
        return np.asarray(dense(self.indicator[:, [index]])[:, 0] != 0)

    def against_the_rest(self, index: int) -> "Targets":
        return Targets(np.arange(2), self.has_class(index).astype(np.int32))

    def among(self, classes: Array) -> Self:
        """The same, coded for `classes`, which include its own."""
        if len(classes) == len(self.classes):
            return self
        return replace(
            self, classes=classes, codes=places_in(classes, self.classes, "y").take(self.codes)
        )

    def totals(self, weights: Array | None) -> Array:
        """The weight of each class. For multilabel, two rows: without and with each label."""
        if self.indicator is not None:
            each = (
                self.against_the_rest(index).totals(weights) for index in range(len(self.classes))
            )
            return np.column_stack(list(each))
        if len(self.soft):
            return np.asarray(self.soft.sum(axis=1) if weights is None else self.soft @ weights)
        return class_totals(self.codes, weights, len(self.classes))

    def arrays(self) -> list[Array]:
        if sparse.issparse(matrix := self.indicator):
            return [matrix.data, matrix.indices, matrix.indptr]
        return [self.codes, self.soft] if matrix is None else [matrix]

    def take(self, rows: Array) -> Self:
        if self.indicator is not None:
            return replace(self, indicator=self.indicator[rows])
        return replace(
            self, codes=self.codes[rows], soft=self.soft[:, rows] if len(self.soft) else NO_MATRIX
        )

    @classmethod
    def joined(cls, pieces: Sequence["Targets"]) -> "Targets":
        """The rows of targets with the same classes."""
        first, soft = pieces[0], NO_MATRIX
        if first.indicator is not None:
            matrix = stacked([piece.indicator for piece in pieces])
            return replace(first, indicator=matrix.tocsc() if sparse.issparse(matrix) else matrix)
        if any(len(piece.soft) for piece in pieces):
            classes = np.arange(len(first.classes))[:, None]
            soft = np.hstack(
                [each.soft if len(each.soft) else each.codes == classes for each in pieces]
            )
        return replace(first, codes=np.concatenate([piece.codes for piece in pieces]), soft=soft)


def dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def stored(matrix: Any) -> Array:
    """All values, but for some zeros."""
    return np.asarray(matrix.data if sparse.issparse(matrix) else matrix)


def target_matrix(y: Any, rows: int | None, name: str = "y") -> Any:
    """`y` as a dense or CSR matrix of numbers, or None unless it has several columns."""
    nested = isinstance(y, list | tuple) and len(y) > 0 and np.ndim(y[0]) == 1
    if nested and len({np.size(row) for row in y}) > 1:
        raise ValueError(
            f"The rows of {name} differ in length. Turn lists of labels into a matrix with "
            "scikit-learn's MultiLabelBinarizer."
        )
    shape: tuple[int, ...] = np.shape(y) if nested else getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    if rows is not None and shape[0] != rows:
        raise ValueError(f"{name} has {shape[0]} rows, but {rows} are expected.")
    if (frame := as_frame(y)) is not None:
        y = frame_values(frame, name)
    if sparse.issparse(y):
        return as_csr(y)
    matrix = np.ma.filled(y.astype(float), np.nan) if np.ma.is_masked(y) else np.asarray(y)
    return matrix if matrix.dtype.kind in "biuf" else real_array(matrix, name)


def refuse_entries(matrix: Any, bad: Array, rule: str) -> None:
    """Name the first of the `stored` values that is `bad`, if there is one."""
    if not bad.any():
        return
    at = int(bad.argmax())
    if sparse.issparse(matrix):
        row = int(np.searchsorted(matrix.indptr, at, side="right")) - 1
    else:
        row = at // (matrix.size // len(matrix))
    raise ValueError(f"{rule}, but has {stored(matrix).flat[at]:.17g} in row {row}.")


def require_indicator(matrix: Any, name: str) -> None:
    values = stored(matrix)
    refuse_entries(matrix, (values != 0) & (values != 1), f"{name} must hold only 0 and 1")


def _distributions(matrix: Any) -> tuple[Array, Array]:
    """The codes, and the soft targets unless all rows are one-hot."""
    values = stored(matrix)
    refuse_entries(matrix, ~(values >= 0), "A y with several columns must hold probabilities")
    sums = matrix.sum(axis=1, dtype=np.float64)
    if (off := np.abs(np.ravel(sums) - 1) > _SUM_TOLERANCE).any():
        row = int(off.argmax())
        raise ValueError(
            f"Each row of a y with several columns must sum to 1, but row {row} sums to "
            f'{np.ravel(sums)[row]:g}. For several labels in a row, use multi_class="ovr". '
            "For counts, divide each row by its total and pass the totals as sample_weight."
        )
    if np.count_nonzero(values) == matrix.shape[0]:
        codes = matrix @ np.arange(matrix.shape[1]) / np.ravel(sums)
        return np.rint(codes).astype(np.int32), NO_MATRIX
    if matrix.shape[0] * matrix.shape[1] > MAX_SOFT_ENTRIES:
        raise ValueError(
            f"Probability targets of shape {matrix.shape} exceed the limit of "
            f"{MAX_SOFT_ENTRIES:,} entries."
        )
    soft = np.divide(dense(matrix).T, np.ravel(sums), order="C")
    return soft.argmax(axis=0).astype(np.int32), soft
