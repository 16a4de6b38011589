"""The estimator's `score`."""

from typing import Any

import numpy as np

from .._input.labels import encode_labels
from .._input.targets import Targets, dense, target_matrix
from .._input.weights import row_weights
from .._kernels.arrays import Array
from .comparison import Comparison, require_same_kind


def accuracy(y: Any, predicted: Array, classes: int, sample_weight: Any) -> float:
    rows, matrix = len(predicted), target_matrix(y, len(predicted))
    if predicted.ndim == 2:
        return Comparison.of(y, predicted, None, sample_weight, 0.5).accuracy
    chosen, choices = encode_labels(predicted, rows)
    if matrix is None:  # without a confusion matrix, since there may be very many classes
        present, codes = encode_labels(y, rows)
        require_same_kind(present, chosen)
        places = {label: place for place, label in enumerate(present.tolist())}
        right = np.array([places.get(label, -1) for label in chosen.tolist()])[choices] == codes
    else:
        if chosen.dtype.kind not in "biuf" or not set(chosen.tolist()) <= set(range(classes)):
            raise ValueError("A y with several columns needs a model whose classes are 0..K-1.")
        targets = Targets.of(matrix, rows, False, np.arange(classes))
        codes = predicted.astype(int)
        right = dense(
            targets.soft[codes, np.arange(rows)] if len(targets.soft) else targets.codes == codes
        )
    return float(np.average(right, weights=row_weights(sample_weight, rows)))
