"""The same problem in as many coefficients as there are rows.

With X X' = L L', the scores X W for W = X' L'^-1 V are L V, and |W| = |V|. The optimum has that
form, so fitting L instead of X finds it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from .._data import cost
from .._data.dense import DenseBlock
from .._data.memory import MemorySource
from .._data.threads import in_lanes, lanes_for
from .._kernels.arrays import Array
from .cholesky import Cholesky, factor_work
from .curvature import MAX_ENTRIES
from .objective import NotFiniteError, Objective

_PANEL_COLUMNS = 256


def row_space_work(objective: Objective) -> float:
    source = objective.source
    if (
        not (source.whole and isinstance(source.whole.block, DenseBlock))
        or not (objective.is_smooth and objective.factors is None)
        or source.rows**2 > MAX_ENTRIES
    ):
        return np.inf
    product = source.rows**2 / 2 * source.columns * cost.MULTIPLY_ADD
    return product / source.threads + factor_work(source.rows)


def row_space(objective: Objective) -> tuple[Objective, Callable[[Array], Array]]:
    """The reduced objective, and the map from its coefficients back to the original's."""
    source, rows = objective.source, objective.source.rows
    assert source.whole is not None
    block = source.whole.block
    assert isinstance(block, DenseBlock)

    def lane(starts: Iterator[int]) -> Array:
        total, panel = np.zeros((rows, rows)), np.empty((rows, _PANEL_COLUMNS))
        for start in starts:
            used = panel[:, : source.columns - 1 - start]
            block.copy_columns(start, used)
            total += used @ used.T
        return total

    work = row_space_work(objective) * source.threads
    starts = range(0, source.columns - 1, _PANEL_COLUMNS)
    kernel = sum(in_lanes(lane, starts, lanes_for(work, source.threads), work), np.zeros((1, 1, 1)))
    if not np.isfinite(kernel.sum()):
        raise NotFiniteError
    lower = np.tril(Cholesky(kernel, 1).factors[0].T)

    def expand(reduced: Array) -> Array:
        dual = solve_triangular(lower, reduced[:-1], lower=True, trans="T", check_finite=False)
        coef = np.zeros(objective.shape)
        block.add_transposed(np.ascontiguousarray(dual.T), coef)
        coef[-1] = reduced[-1]
        return coef

    whole = replace(
        source.whole, block=DenseBlock.of(np.ascontiguousarray(lower), objective.intercept)
    )
    reduced_source = MemorySource.of(whole, source.outputs, source.threads)
    return replace(objective, source=reduced_source, single=False, work=0.0), expand
