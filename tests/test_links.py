"""Sigmoid, softmax and their logarithms, and the vector exp and log beneath them."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastlogreg
from fastlogreg._kernels.elementary import exp_nonpositive, log1p_nonnegative
from fastlogreg._kernels.jit import kernel
from fastlogreg._kernels.vector import LANES, load_within, store_within

from . import reference

ULP = np.finfo(float).eps
NAMES = ["sigmoid", "logsumexp", "softmax", "log_softmax"]
scores = arrays(
    float,
    array_shapes(max_dims=3, max_side=18),
    elements=st.floats(-40, 40) | st.floats(-1e3, 1e3) | st.sampled_from([-1e300, 0.0, 1e300]),
)


@pytest.mark.parametrize("name", NAMES)
@given(z=scores, transposed=st.booleans())
def test_links_match_the_reference(name, z, transposed):
    z = z.T if transposed else z
    actual, expected = getattr(fastlogreg, name)(z), getattr(reference, name)(z)
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-12, atol=1e-14 if name == "logsumexp" else 1e-300)


@pytest.mark.parametrize("name", NAMES)
def test_many_rows_are_shared_among_threads(name):
    z = np.random.default_rng(0).standard_normal((100_003, 3))
    assert_allclose(getattr(fastlogreg, name)(z), getattr(reference, name)(z), 1e-13, 1e-15)


@given(z=arrays(float, st.integers(1, 40), elements=st.floats(-700, 700)))
def test_softmax_of_two_classes_is_the_sigmoid(z):
    pair = np.column_stack([np.zeros_like(z), z])
    assert_allclose(fastlogreg.softmax(pair)[:, 1], fastlogreg.sigmoid(z), rtol=4 * ULP)


def test_infinities_and_nan():
    assert_array_equal(fastlogreg.sigmoid([-np.inf, np.inf, np.nan]), [0, 1, np.nan])
    assert_array_equal(fastlogreg.softmax([[-np.inf, 0], [np.inf, 0]]), [[0, 1], [1, 0]])
    assert_array_equal(fastlogreg.logsumexp([[-np.inf] * 2, [np.inf, 0]]), [-np.inf, np.inf])
    assert np.isnan(fastlogreg.softmax([[np.nan, 0], [0, np.nan]])).all()
    assert np.isnan(fastlogreg.logsumexp([[np.nan, 0], [0, np.nan]])).all()


def test_scalars_lists_and_empty_arrays():
    assert fastlogreg.sigmoid(0) == 0.5
    assert fastlogreg.logsumexp([0, 0]) == pytest.approx(np.log(2), rel=ULP)
    assert fastlogreg.softmax(np.empty((0, 3))).shape == (0, 3)
    with pytest.raises(ValueError, match="last axis"):
        fastlogreg.softmax(np.empty((3, 0)))
    with pytest.raises(ValueError, match="real numbers"):
        fastlogreg.sigmoid(["a"])


@kernel
def _exp_and_log1p(x, exps, logs):
    for at in range(0, len(x), LANES):
        store_within(exps, at, exp_nonpositive(0 - load_within(x, at)))
        store_within(logs, at, log1p_nonnegative(load_within(x, at)))


def test_vector_exp_and_log1p_against_mpmath():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(0, 3, 999), rng.uniform(0, 708, 999), np.logspace(-300, 0, 99)])
    exps, logs = np.empty_like(x), np.empty_like(x)
    _exp_and_log1p(x, exps, logs)
    with mpmath.workdps(40):
        assert_allclose(exps, [float(mpmath.exp(-value)) for value in x], rtol=2 * ULP)
        assert_allclose(logs, [float(mpmath.log1p(value)) for value in x], rtol=3 * ULP)


@pytest.mark.parametrize("margin", [-1e5, -800, -50, -1, -1e-9, 0, 1e-9, 1, 20, 50, 700])
@pytest.mark.parametrize("rivals", [1, 2, 5])
def test_the_loss_is_relatively_accurate_at_any_margin(margin, rivals):
    coef, label = ([[margin]], 1) if rivals == 1 else ([[margin]] + [[0]] * rivals, 0)
    with mpmath.workdps(40):
        expected = float(mpmath.log1p(rivals * mpmath.exp(-mpmath.mpf(margin))))
    assert_allclose(fastlogreg.cross_entropy([[1.0]], [label], coef, 0), expected, rtol=4 * ULP)
