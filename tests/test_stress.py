"""A few of the problems of `benchmarks.stress`."""

import numpy as np
import pytest

from benchmarks.stress.__main__ import parts, verdict
from benchmarks.stress.problems import draw
from fastlogreg import LogisticRegression

CASES = {
    "optimal": {
        "a timestamp in two units separates the classes": [8856, 13315, 24229],
        "bounds need the dearer of two timestamps": [10556],
        "an outlier makes a plateau within bounds": [4820, 6669, 1990],
    },
    "separated": {"within bounds, and beside an outlier": [13775, 17658, 48036, 100460, 115238]},
}


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        pytest.param(seed, expected, id=f"{kind}: {seed}")
        for expected, kinds in CASES.items()
        for kind, seeds in kinds.items()
        for seed in seeds
    ],
)
def test_rare_combinations_of_flaws(seed, expected):
    with np.errstate(all="ignore"):
        assert verdict(draw(seed)) == (expected, "")


def test_a_repeated_timestamp_does_not_hide_an_outlier_that_ties_classes():
    with np.errstate(all="ignore"):
        assert verdict(draw(107602))[0] in ("optimal", "warned")


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_the_oracle_finds_the_optimum_from_elsewhere(seed):
    problem = draw(seed)
    model = LogisticRegression(**problem.keywords).fit(problem.X, problem.y, problem.weights)
    objective, coef, _ = next(parts(problem, model))
    assert objective.value(0.9 * coef) > objective.value(coef) * (1 + 1e-6)
    with np.errstate(all="ignore"):
        assert objective.lowest(0.9 * coef) == pytest.approx(objective.value(coef), rel=1e-9)
