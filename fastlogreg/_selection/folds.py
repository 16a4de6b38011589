"""Folds as weights on the one copy of the data."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._datasets.dataset import Dataset, MemoryDataset
from .._input.chunk import Chunk, row_count
from .._input.labels import encode_labels
from .._kernels.arrays import Array

_DEFAULT_FOLDS = 5


@dataclass
class Fold:
    counts: Array  # how often each row is in the training set
    test: Array  # the rows that are scored; all have weight

    def training_data(self, data: Dataset) -> Dataset:
        assert data.whole is not None
        weights = self.counts * data.whole.row_weights()
        census = replace(data.census, totals=data.whole.targets.totals(weights))
        return MemoryDataset(replace(data.whole, weights=weights), census)


def make_folds(cv: Any, X: Any, whole: Chunk, groups: Any) -> list[Fold]:
    if isinstance(cv, str):
        raise ValueError(
            f"cv is the text {cv!r}, as in a loaded model. Set it to a splitter again."
        )
    if groups is not None and row_count(groups) != whole.rows:
        raise ValueError(f"groups has {row_count(groups)} rows, but X has {whole.rows}.")
    rows, targets = np.arange(whole.rows), whole.targets
    multilabel = targets.indicator is not None
    if cv is None or isinstance(cv, Integral):  # rows without weight count as absent
        rows = np.flatnonzero(whole.row_weights())
        if groups is None:
            kind = KFold if multilabel else StratifiedKFold
        else:
            kind = GroupKFold if multilabel else StratifiedGroupKFold
            groups = encode_labels(groups, whole.rows)[1][rows]
        splitter = kind(_DEFAULT_FOLDS if cv is None else cv)
        splits = splitter.split(rows, None if multilabel else targets.codes[rows], groups)
    else:
        labels = targets.indicator if multilabel else targets.codes
        splits = check_cv(cv).split(X, labels, groups)
    folds = []
    for number, (train, test) in enumerate(splits):
        try:
            counts, scored = np.bincount(rows[train], minlength=whole.rows), rows[test]
        except IndexError as error:
            raise ValueError(f"Fold {number} of cv does not index the rows of X: {error}") from None
        scored = scored if whole.weights is None else scored[whole.weights[scored] > 0]
        if len(scored):
            folds.append(Fold(counts.astype(np.min_scalar_type(counts.max())), scored))
    if not folds:
        raise ValueError("cv has no fold whose test rows have weight. A generator works only once.")
    return folds
