"""Models that released versions saved. Every later version must open them, so none is rewritten.

`python -m tests.saved` adds those that the current format lacks.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from fastlogreg import (
    FirthLogisticRegression,
    GradientDescent,
    LogisticRegression,
    LogisticRegressionCV,
)

FOLDER = Path(__file__).parent

# No random numbers: these must never change.
STEPS = np.arange(60)
NUMBERS = np.column_stack([np.sin(STEPS), 100 * np.cos(STEPS**2), STEPS % 7])
FRAME = pd.DataFrame(
    {
        "x": NUMBERS[:, 0],
        "size": pd.Categorical.from_codes(STEPS // 3 % 3, ["S", "M", "L"]),
        "city": np.array(["Oslo", None, "Zürich", "Oslo"])[STEPS // 2 % 4],
    }
)
CODES = (STEPS**2 // 5 + (NUMBERS[:, 0] > 0)) % 3
ONLINE = GradientDescent(batch_size=8, momentum=0.5)

MODELS = {
    "binary": lambda: LogisticRegression(C=0.5, threshold=0.3).fit(NUMBERS, CODES > 0),
    "softmax": lambda: LogisticRegression(class_weight={"a": 2.0}).fit(
        NUMBERS, np.array(["a", "b", "c"])[CODES]
    ),
    "ovr": lambda: LogisticRegression(multi_class="ovr").fit(NUMBERS, CODES.astype(np.int8)),
    "multilabel": lambda: LogisticRegression(multi_class="ovr").fit(
        NUMBERS, np.column_stack([CODES > 0, CODES != 1])
    ),
    "categories": lambda: LogisticRegression(C=np.inf).fit(FRAME, CODES),
    "constrained": lambda: LogisticRegression(
        l1_ratio=0.5, penalty_factor={"x": 0}, bounds=(-0.2, [None, 0.1, 1])
    ).fit(FRAME, CODES > 0, offset=STEPS / 60),
    "validated": lambda: LogisticRegressionCV(Cs=[0.1], l1_ratios=[0, 1], cv=2).fit(NUMBERS, CODES),
    "firth": lambda: FirthLogisticRegression().fit(FRAME, NUMBERS[:, 0] > 0),
    "online": lambda: LogisticRegression(solver=ONLINE).partial_fit(NUMBERS, CODES, [0, 1, 2]),
}


def behaviour(model):
    """What must stay the same, as JSON holds it."""
    X = FRAME if hasattr(model, "feature_names_in_") else NUMBERS
    return {
        "probabilities": model.predict_proba(X[:6], 0).tolist(),
        "predictions": model.predict(X[:12], 0).tolist(),
        "names": model.coef_names_.tolist(),
        "classes": [model.classes_.dtype.kind, model.classes_.tolist()],
        "settings": {name: repr(value) for name, value in model.get_params(deep=False).items()},
        "attributes": sorted(name for name in vars(model) if name.endswith("_")),
    }
