"""The kernels that only speed a fit up, whose faults a converged fit would hide."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastlogreg._data.memory import MemorySource
from fastlogreg._data.source import Part
from fastlogreg._input.features import block_of
from fastlogreg._objective import grams
from fastlogreg._objective.cholesky import Cholesky
from fastlogreg._objective.diagonal import Diagonal
from fastlogreg._objective.grams import Sampling
from fastlogreg._objective.heavy_block import HeavyBlock
from fastlogreg._objective.hessian import ClassBlocks, Full
from fastlogreg._objective.kronecker import Kronecker
from fastlogreg._objective.low_rank import LowRank
from fastlogreg._objective.objective import Objective, Point
from fastlogreg._solvers.history import History

from . import reference
from .support import LAYOUTS, make_data

shapes = st.tuples(st.integers(40, 300), st.integers(1, 20), st.sampled_from([2, 3, 5, 9, 17]))


def setting(shape, scale=0.3, layout="row-major"):
    """An objective, coefficients, and the reference's gradient and Hessian for them."""
    X, y = make_data(*shape)
    whole = Part(
        0, block_of(LAYOUTS[layout](X), True), y.astype(np.int32), np.full(len(y), 1 / len(y))
    )
    source = MemorySource.of(whole, shape[2] if shape[2] > 2 else 1, 1)
    objective = Objective(source, 1 / len(y), True, np.bincount(y) / len(y))
    theta = np.random.default_rng(0).standard_normal(objective.shape[::-1]) * scale
    theta -= theta.mean(axis=0) * (len(theta) > 1)
    ridge = np.full(theta.shape, objective.penalty)
    ridge[:, -1] = 0
    slope = reference.gradient(X, y, theta) + ridge * theta
    return objective, theta.T.copy(), slope, reference.hessian(X, y, theta) + np.diag(ridge.ravel())


def solved(kind, objective, coef, slope, single=False):
    return kind(objective, coef, Sampling(single=single)).solve(slope.T.copy()).T


def class_blocks(hessian, slope):
    outputs, size = slope.shape
    return [hessian.reshape(outputs, size, outputs, size)[k, :, k] for k in range(outputs)]


def centred(steps):
    return steps - np.mean(steps, axis=0) * (len(steps) > 1)


@given(shape=shapes, single=st.booleans())
def test_full_curvature_gives_the_newton_step(shape, single):
    objective, coef, slope, hessian = setting(shape)
    step = solved(Full, objective, coef, slope, single)
    assert_allclose(hessian @ step.ravel(), slope.ravel(), atol=1e-4 if single else 1e-11)


@given(shape=shapes.filter(lambda shape: shape[2] > 2))
def test_kronecker_is_exact_where_probabilities_are_constant(shape):
    objective, coef, slope, hessian = setting(shape, scale=0)
    step = solved(Kronecker, objective, coef, slope)
    assert_allclose(hessian @ step.ravel(), slope.ravel(), atol=1e-11)


@given(shape=shapes)
def test_blocks_solve_each_class_alone(shape):
    objective, coef, slope, hessian = setting(shape)
    steps = [
        np.linalg.solve(*pair) for pair in zip(class_blocks(hessian, slope), slope, strict=True)
    ]
    assert_allclose(solved(ClassBlocks, objective, coef, slope), centred(steps), atol=1e-9)


@given(shape=shapes, layout=st.sampled_from(["row-major", "csr"]))
def test_the_diagonal_is_taken_after_centring(shape, layout):
    objective, coef, slope, hessian = setting(shape, layout=layout)
    steps = []
    for block, own_slope in zip(class_blocks(hessian, slope), slope, strict=True):
        shear = np.eye(len(block))
        shear[-1, :-1] = -block[-1, :-1] / block[-1, -1]
        steps.append(shear @ (shear.T @ own_slope / np.diag(shear.T @ block @ shear)))
    assert_allclose(solved(Diagonal, objective, coef, slope), centred(steps), atol=1e-9)


@given(shape=shapes.filter(lambda shape: shape[1] > 3))
def test_the_heavy_block_is_whole_and_the_rest_diagonal(shape):
    objective, coef, slope, hessian = setting(shape, layout="csr")
    curvature, steps = HeavyBlock(objective, coef, Sampling()), []
    kept = np.eye(objective.columns, dtype=bool)
    kept[np.ix_(curvature._heavy, curvature._heavy)] = True
    for block, own_slope in zip(class_blocks(hessian, slope), slope, strict=True):
        shear = np.eye(len(block))
        shear[-1, :-1] = -block[-1, :-1] / block[-1, -1]
        steps.append(shear @ np.linalg.solve(shear.T @ block @ shear * kept, shear.T @ own_slope))
    assert len(curvature._heavy) > 1
    assert_allclose(curvature.solve(slope.T.copy()).T, centred(steps), atol=1e-6)


def test_low_rank_takes_up_a_few_strong_factors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5)) @ rng.normal(size=(5, 200)) + rng.normal(size=(3000, 200)) + 1
    X *= 10 ** rng.uniform(-1, 3, 200)
    y = rng.integers(2, size=3000, dtype=np.int32)
    whole = Part(0, block_of(X, True), y, np.full(3000, 1 / 3000))
    objective = Objective(MemorySource.of(whole, 1, 1), 0.0, True, np.full(2, 0.5))
    hessian = reference.hessian(X, y, np.zeros((1, 201)))

    def condition(kind):
        solve = kind(objective, np.zeros((201, 1)), Sampling()).solve
        values = np.linalg.eigvals(np.hstack([solve(each[:, None]) for each in hessian])).real
        return values.max() / values.min()

    assert condition(LowRank) < 10 < 500 < condition(Diagonal)


@pytest.mark.parametrize("size", [7, 150_000])
def test_the_history_gives_the_direction_of_the_two_loops(size):
    rng, history = np.random.default_rng(0), History(3, size, np.float64, threads=2)
    bends, inverse = rng.uniform(1, 9, (2, size, 1))
    points = [Point(coef, 0.0, bends * coef, False) for coef in rng.normal(size=(6, size, 1))]
    pairs = []
    for old, new in pairwise(points):
        history.add(old, new)
        pairs = [*pairs[-2:], (new.coef - old.coef, new.gradient - old.gradient)]
        expected, weights = new.gradient, []
        for step, change in reversed(pairs):
            weights.append(np.vdot(step, expected) / np.vdot(step, change))
            expected = expected - weights[-1] * change
        expected = expected * inverse
        for step, change in pairs:
            expected += (weights.pop() - np.vdot(change, expected) / np.vdot(step, change)) * step
        found = history.solve(new.gradient.copy(), lambda vector: vector * inverse)
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [3, 17, 45, 70])
def test_float32_coefficients_of_sparse_data(classes):
    objective, coef, slope, _ = setting((200, 6, classes), layout="csr")
    objective.single = True
    point = objective.evaluate(coef)
    assert point.coef.dtype == np.float32
    assert_allclose(point.gradient.T, slope, atol=1e-6)
    assert_allclose(objective.in_double(point).gradient.T, slope, atol=1e-8)


@given(shape=shapes, layout=st.sampled_from(["row-major", "column-major"]))
def test_float32_passes_are_close(shape, layout):
    objective, coef, slope, _ = setting(shape, layout=layout)
    objective.single = True
    assert_allclose(objective.evaluate(coef).gradient.T, slope, atol=1e-6)


@pytest.mark.parametrize("size", [1, 20, 150, 1000])
def test_row_samples_are_unbiased(size):
    rng = np.random.default_rng(0)
    mass, boost = rng.exponential(size=200) * (np.arange(200) % 7 > 0), rng.uniform(1, 2, 200)
    totals, repeats = np.zeros(200), 4000
    for seed in range(repeats):
        rows, weights = Part.draw(None, mass, boost, size, seed * 2654435761)
        totals[rows] += weights
    deviation = np.sqrt(mass * 2 * mass.sum() / (size * repeats))
    assert (np.abs(totals / repeats - mass) <= 5 * deviation).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_float32_passes_agree_however_full_their_last_tile_is(layout):
    X, y = make_data(560, 5, 9)
    theta = np.random.default_rng(0).normal(size=(9, 6))
    for rows in range(510, 560, 3):
        block = block_of(LAYOUTS[layout](X[:rows]), True)
        part = Part(0, block, y[:rows].astype(np.int32), np.full(rows, 1 / rows))
        objective = Objective(MemorySource([part], 9, 1), 0.0, True, np.ones(9), single=True)
        expected = reference.gradient(X[:rows], y[:rows], theta)
        assert np.abs(objective.evaluate(theta.T.copy()).gradient.T - expected).max() < 1e-6


@pytest.mark.parametrize("kind", [ClassBlocks, Full])
@pytest.mark.parametrize("rows", [np.inf, 150])
def test_threads_may_share_the_matrices_or_the_rows(kind, rows):
    objective, coef, slope, _ = setting((300, 4, 9))
    expected, whole = solved(kind, objective, coef, slope), objective.source.whole
    parts = [whole.span(index, 100 * index, 100 * index + 100) for index in range(3)]
    for source in (MemorySource(parts, 9, 2, whole), MemorySource(parts, 9, 2)):
        own = replace(objective, source=source)
        assert grams._threads_share_matrices(own, 9) == (source.whole is not None)
        step = kind(own, coef, Sampling(rows)).solve(slope.T.copy()).T
        error = np.linalg.norm(step - expected) / np.linalg.norm(expected)
        assert error < (1e-10 if rows == np.inf else 0.3)


def test_kronecker_follows_classes_of_any_size():
    objective, coef, slope, _ = setting((300, 4, 9), scale=0)
    X, y = make_data(300, 4, 9)
    coef[-1], objective = np.linspace(0, -12, 9), replace(objective, penalty=0.0)
    step = solved(Kronecker, objective, coef, slope)
    assert_allclose(reference.hessian(X, y, coef.T) @ step.ravel(), slope.ravel(), atol=1e-7)


def test_cholesky_damps_what_it_cannot_factor_and_reads_only_the_upper_triangle():
    roots = np.random.default_rng(0).normal(size=(2, 7, 5))
    matrices = roots.transpose(0, 2, 1) @ roots
    matrices[1, :2, :2] = [[1, 1 + 1e-7], [1 + 1e-7, 1]]
    matrices[1, :2, 2:] = matrices[1, 2:, :2] = 0
    padded = np.full((2, 5, 8), np.nan)
    padded[:, *np.triu_indices(5)] = matrices[:, *np.triu_indices(5)]
    cholesky = Cholesky(padded, 1)
    upper = np.triu(cholesky.factors[:, :, :5])
    assert_allclose(upper.transpose(0, 2, 1) @ upper, matrices, rtol=2e-6, atol=1e-14)
    assert cholesky.below(1e-5).sum() == 1
    assert_allclose(matrices[0] @ cholesky.solve(np.ones((2, 5)))[0], 1)
