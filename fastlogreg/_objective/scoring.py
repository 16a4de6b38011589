"""Scores and probabilities for new rows, a span at a time on all threads."""

from collections.abc import Callable

import numpy as np

from .._data import cost
from .._data.block import Block
from .._data.source import pass_work, spans
from .._data.threads import lanes_for, parallel_map
from .._kernels.arrays import Array, read_only
from .._kernels.links import sigmoid_link, softmax_link
from .._kernels.vector import LANES
from .objective import NotFiniteError

# Fills rows of an output from their scores, which are outputs by rows.
Writer = Callable[[Array, Array], object]


def link(kind: int, binary: bool) -> Writer:
    """The writer for a kind in `_kernels/links.py`."""

    def write(scores: Array, out: Array) -> None:
        tile = np.empty((out.shape[1] if binary else len(scores), LANES))
        (sigmoid_link if binary else softmax_link)(kind, read_only(scores), tile, out)

    return write


def score_rows(block: Block, coef: Array, write: Writer, out: Array, threads: int) -> Array:
    """Fill and return `out` from the scores of `block`."""

    def fill(span: tuple[int, int]) -> None:
        scores = block.span(*span).forward(coef)
        if not np.isfinite(scores).all():
            raise NotFiniteError
        write(scores, out[span[0] : span[1]])

    work = pass_work(block, coef.shape[1])
    parallel_map(fill, spans(block, coef.shape[1], lanes_for(work, threads)), threads, work)
    return out


def transform_rows(scores: Array, write: Writer, out: Array, threads: int) -> Array:
    """Fill and return `out` from given `scores`, rows by outputs."""
    work = scores.size * cost.SCORE
    count = lanes_for(work, threads)

    def fill(lane: int) -> None:
        rows = slice(len(out) * lane // count, len(out) * (lane + 1) // count)
        write(scores[rows].T, out[rows])

    parallel_map(fill, range(count), threads, work)
    return out
