"""Views and copies of rows, which must act as the rows themselves do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlogreg._data import compressing
from fastlogreg._data.sparse import SparseBlock
from fastlogreg._input.features import block_of
from fastlogreg._kernels.arrays import aligned_zeros
from fastlogreg._kernels.structure import CLEAN, DUPLICATES, MALFORMED, inspect_structure

from . import reference
from .support import LAYOUTS

seeds = st.integers(0, 2**32 - 1)


def assert_acts_as(block, X, outputs, rng):
    """In its products, its squares' and its Gram matrix."""
    A = reference.with_ones(X)
    coef, table = rng.normal(size=(A.shape[1], outputs)), rng.normal(size=(outputs, len(X)))
    for own, matrix in ((block, A), (block.squared(), A**2)):
        own.add_transposed(table, sums := np.zeros_like(coef))
        assert_allclose(sums, matrix.T @ table.T, atol=1e-10)
        assert_allclose(own.forward(coef).T, matrix @ coef, atol=1e-10)
    for chosen in (np.arange(len(X)), np.arange(0, len(X), 3)):
        weights, gram = rng.random(len(chosen)), aligned_zeros(block.columns, block.gram_width)
        block.add_gram(chosen, weights, block.gram_tile(False), gram)
        expected = A[chosen].T * weights @ A[chosen]
        assert_allclose(np.triu(gram[:, : block.columns]), np.triu(expected), atol=1e-10)
    assert_allclose(block.as_csr().toarray(), X)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "csr"])
@given(rows=st.integers(2, 500), columns=st.integers(1, 70), seed=seeds)
def test_picked_rows_of_picked_rows(layout, rows, columns, seed):
    rng = np.random.default_rng(seed)
    X, outputs = rng.normal(size=(rows, columns)), rng.choice([1, 3, 9, 20, 45, 70])
    first, second = np.sort(rng.integers(rows - 1, size=(2, rows)))
    block = block_of(LAYOUTS[layout](X), True).span(1, rows).picked(first)
    assert_acts_as(block, X[1:][first], outputs, rng)
    assert_acts_as(block.span(1, rows).picked(second), X[1:][first][1:][second], outputs, rng)
    assert_acts_as(block.take(second), X[1:][first][second], outputs, rng)
    assert_acts_as(block.subset(second, np.array([0])), X[1:][first][second, :1], outputs, rng)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "strided rows"])
@pytest.mark.parametrize("shape", [(2500, 130), (70, 2500)])
def test_mostly_zero_data_is_compressed_whole(layout, shape, monkeypatch):
    monkeypatch.setattr(compressing, "_LEAST_ENTRIES", 0)
    X = sparse.random_array(shape, density=0.02, rng=0).toarray()
    X[0, 0], X[-1, -1], X[5] = np.nan, -1e-300, 0
    block = compressing.compress_zeros(block_of(LAYOUTS[layout](X), True), 1, threads=2)
    assert isinstance(block, SparseBlock)
    assert len(block.values) == np.count_nonzero(X)
    assert_array_equal(block.as_csr().toarray(), X)


@given(rows=st.lists(st.lists(st.integers(-1, 12), max_size=4), min_size=1), in_order=st.booleans())
def test_the_check_of_sparse_indices(rows, in_order):
    rows = [sorted(row) if in_order else row for row in rows]
    indices = np.array([index for row in rows for index in row], np.int32)
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    expected = DUPLICATES if any(len(set(row)) < len(row) for row in rows) else CLEAN
    expected = MALFORMED if {-1, 12} & set(indices.tolist()) else expected
    assert inspect_structure(indices, indptr, 12, np.zeros(12, np.int32)) == expected
    verdict = inspect_structure(indices, indptr, 12, np.zeros(0, np.int32))
    assert verdict == (MALFORMED if expected == MALFORMED else CLEAN)
