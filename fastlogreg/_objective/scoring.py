"""Scores and probabilities for new rows, a span at a time on all threads."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._data import cost
from .._data.block import Block
from .._data.memory import pass_work, spans
from .._data.threads import lanes_for, parallel_map
from .._kernels.arrays import Array, read_only
from .._kernels.few import score_few
from .._kernels.links import LOG_PROBABILITIES, PROBABILITIES, sigmoid_link, softmax_link
from .._kernels.vector import LANES
from .objective import NotFiniteError

_PLAIN = (np.ndarray, np.memmap)
_FEW_PRODUCTS = 100_000
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))

# Fills rows of an output from their scores, which are outputs by rows.
Writer = Callable[[Array, Array], object]


def link(kind: int, binary: bool) -> Writer:
    """The writer for a kind in `_kernels/links.py`."""

    def write(scores: Array, out: Array) -> None:
        tile = np.empty((out.shape[1] if binary else len(scores), LANES))
        (sigmoid_link if binary else softmax_link)(kind, read_only(scores), tile, out)

    return write


def separate_link(kind: int, normalised: bool) -> Writer:
    """The writer for one sigmoid for each output; if `normalised`, divided by their sum."""

    def write(scores: Array, out: Array) -> None:
        each = np.empty(scores.shape)
        each_kind = LOG_PROBABILITIES if normalised else kind  # all sigmoids may round to 0
        link(each_kind, binary=True)(scores.reshape(1, -1), each.reshape(-1, 1))
        if normalised:
            link(kind, binary=False)(each, out)
        else:
            out[:] = each.T

    return write


@cache
def strategy_link(kind: int, strategy: str) -> Writer:
    if strategy in ("ovr", "multilabel"):
        return separate_link(kind, normalised=strategy == "ovr")
    return link(kind, binary=strategy == "binary")


def write_scores(scores: Array, out: Array) -> None:
    out[:] = scores.T


def write_best_class(scores: Array, out: Array) -> None:
    out[:, 0] = scores.argmax(axis=0)


def at_least(threshold: float) -> Writer:
    """The writer of whether each output's sigmoid reaches `threshold`."""

    def write(scores: Array, out: Array) -> None:
        probabilities = np.empty(out.shape)
        separate_link(PROBABILITIES, normalised=False)(scores, probabilities)
        np.greater_equal(probabilities, threshold, out=out)

    return write


def score_rows(
    block: Block, coef: Array, write: Writer, out: Array, threads: int, offset: Array | None
) -> Array:
    """Fill and return `out` from the scores of `block`. See `checked_offset`."""

    def fill(span: tuple[int, int]) -> None:
        scores = block.span(*span).forward(coef)
        if offset is not None:
            scores += offset[span[0] : span[1]].T if offset.ndim else offset
        if not np.isfinite(scores).all():
            raise NotFiniteError
        write(scores, out[span[0] : span[1]])

    work = pass_work(block, coef.shape[1])
    parallel_map(fill, spans(block, coef.shape[1], lanes_for(work, threads)), threads, work)
    return out


def few_scores(X: Any, coef: Any, intercept: Any) -> Array | None:
    """The finite scores of a small, plain array; None for anything else."""
    if not (
        type(X) in _PLAIN
        and type(coef) in _PLAIN
        and type(intercept) in _PLAIN
        and X.ndim == coef.ndim == 2
        and 0 < X.size * len(coef) <= max(_FEW_PRODUCTS, coef.size)
        and X.shape[1] == coef.shape[1]
        and intercept.shape == (len(coef),)
        and X.dtype in _FLOATS
        and coef.dtype == intercept.dtype == _FLOATS[0]
        and X.flags.aligned
    ):
        return None
    scores = np.empty((len(coef), len(X)))
    arrays = np.ascontiguousarray(X), np.ascontiguousarray(coef), np.asarray(intercept)
    return scores if score_few(*arrays, scores) else None


def transform_rows(scores: Array, write: Writer, out: Array, threads: int) -> Array:
    """Fill and return `out` from given `scores`, rows by outputs."""
    work = scores.size * cost.SCORE
    count = lanes_for(work, threads)

    def fill(lane: int) -> None:
        rows = slice(len(out) * lane // count, len(out) * (lane + 1) // count)
        write(scores[rows].T, out[rows])

    parallel_map(fill, range(count), threads, work)
    return out
