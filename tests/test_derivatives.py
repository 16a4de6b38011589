"""The loss, gradient, Hessian and Hessian product, through the public functions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastlogreg import cross_entropy, gradient, hessian, hessian_product

from . import reference
from .support import LAYOUTS, make_data

# Around the sizes of vectors, register blocks and tiles.
ROWS = st.integers(1, 70) | st.sampled_from([191, 192, 193, 511, 512, 513, 1023, 1024, 1025])
COLUMNS = st.integers(1, 18) | st.sampled_from([31, 32, 33, 47, 63, 64, 127, 128, 130])


@st.composite
def problems(draw, scales=(0.0, 0.3, 3.0, 1000.0)):
    rows, columns = draw(ROWS), draw(COLUMNS)
    outputs = draw(st.sampled_from([1, 2, 3, 4, 5, 7, 9, 17] if columns < 20 else [1, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < 0.7)
    theta = rng.standard_normal((outputs, columns + 1)) * draw(st.sampled_from(scales))
    weights = rng.integers(0, 4, rows) + np.eye(1, rows)[0] if draw(st.booleans()) else None
    return X, rng.integers(0, max(outputs, 2), rows), theta / np.sqrt(columns), weights


def call(function, X, y, theta, weights, *more):
    return function(X, y, theta[:, :-1], theta[:, -1], *more, sample_weight=weights)


def assert_close(actual, expected, tolerance=1e-11):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max() + 1e-300)


@pytest.mark.parametrize(
    ("layout", "dtype"),
    [(layout, np.float64) for layout in LAYOUTS]
    + [(layout, np.float32) for layout in ("row-major", "column-major", "csr")],
)
@given(problem=problems())
def test_all_four_match_the_reference(layout, dtype, problem):
    X, y, theta, weights = problem
    X = X.astype(dtype)
    given_problem, plain = (LAYOUTS[layout](X), y, theta, weights), (X, y, theta, weights)
    assert_close(call(cross_entropy, *given_problem), reference.cross_entropy(*plain))
    assert_close(call(gradient, *given_problem), reference.gradient(*plain))
    expected = reference.hessian(*plain)
    assert_close(call(hessian, *given_problem), expected)
    direction = np.cos(np.arange(theta.size)).reshape(theta.shape)
    product = (expected @ direction.ravel()).reshape(theta.shape)
    assert_close(call(hessian_product, *given_problem, direction), product)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "csr"])
@pytest.mark.parametrize("outputs", [1, 3])
def test_data_that_threads_share(layout, outputs):
    X, y = make_data(60_001, 21, max(outputs, 2))
    theta = np.random.default_rng(1).standard_normal((outputs, 22))
    given_problem = (LAYOUTS[layout](X), y, theta, None)
    assert_close(call(gradient, *given_problem), reference.gradient(X, y, theta))
    assert_close(call(hessian, *given_problem), reference.hessian(X, y, theta))


@given(problem=problems(scales=(0.3, 1.0)))
def test_finite_differences(problem):
    X, y, theta, weights = problem
    direction, step = np.cos(np.arange(theta.size)).reshape(theta.shape), 1e-6

    def difference(function):
        above, below = (call(function, X, y, theta + s * direction, weights) for s in (step, -step))
        return (above - below) / (2 * step)

    slope = np.vdot(call(gradient, *problem), direction)
    assert_allclose(difference(cross_entropy), slope, atol=1e-8)
    assert_allclose(
        difference(gradient).ravel(), call(hessian, *problem) @ direction.ravel(), atol=1e-7
    )


@given(problem=problems())
def test_two_class_softmax_is_the_binary_model(problem):
    X, y, theta, weights = problem
    binary = (X, y % 2, theta[:1], weights)
    softmax = (X, y % 2, np.vstack([0 * theta[0], theta[0]]), weights)
    assert_close(call(cross_entropy, *softmax), call(cross_entropy, *binary))
    assert_close(call(gradient, *softmax)[1:], call(gradient, *binary))
    size = theta.shape[1]
    assert_close(call(hessian, *softmax)[size:, size:], call(hessian, *binary))


@given(problem=problems())
def test_weights_are_repeated_rows(problem):
    X, y, theta, _ = problem
    counts = (np.arange(len(y)) + 1) % 4
    for function in (cross_entropy, gradient, hessian):
        repeated = call(function, X.repeat(counts, axis=0), y.repeat(counts), theta, None)
        assert_close(call(function, X, y, theta, counts), repeated)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 2]}, r"coded 0\.\.1"),
        ({"y": [-1, 1]}, r"coded 0\.\.1"),
        ({"y": [0]}, "2 rows and 1 labels"),
        ({"coef": [[1.0, 2.0]]}, "X has 1 columns, but coef has 2"),
        ({"coef": [[np.nan]]}, "must be finite"),
        ({"intercept": [0, 0]}, "one entry for each"),
        ({"X": [[1.0], [np.nan]]}, "NaN at row 1, column 0"),
        ({"sample_weight": [1, -1]}, "not negative"),
    ],
)
@pytest.mark.parametrize("function", [cross_entropy, gradient, hessian])
def test_bad_arguments(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**{"X": [[1.0], [2.0]], "y": [0, 1], "coef": [[1.0]], "intercept": 0} | change)


def test_a_direction_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"gradient's shape \(1, 2\)"):
        hessian_product([[1.0]], [0], [[1.0]], 0, [[1.0]])


def test_a_huge_hessian_is_refused():
    with pytest.raises(ValueError, match=r"1,000,001 coefficients would take 8,000\.0 GB"):
        hessian(np.ones((1, 10**6)), [0], np.zeros((1, 10**6)), 0)
