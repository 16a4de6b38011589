"""A sample of rows that are in memory."""

import math
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Array
from . import cost
from .source import Part, Source
from .threads import lanes_for, parallel_map


class _Drawn(NamedTuple):
    origin: Part
    rows: Array
    weights: Array


def sample_parts(source: Source, parts: list[Part], class_boost: Array, seed: int) -> list[Part]:
    """See `Source.sample`. Each of its `parts` gives rows by its share of the boosted weight."""
    work = source.rows * 4 * cost.VECTOR_ENTRY
    totals = np.array(source.map(lambda part: part.weights @ class_boost[part.labels], work))
    sizes = source.sample_rows * totals / totals.sum()

    def draw(at: int) -> _Drawn:
        return _Drawn(parts[at], *parts[at].draw_sample(sizes[at], class_boost, seed))

    drawn = parallel_map(draw, range(len(parts)), source.threads, work)
    drawn = [each for each in _regrouped(source, drawn) if len(each.rows)]

    def pick(index: int) -> Part:
        origin, rows, weights = drawn[index]
        return replace(origin.picked(rows), index=index, weights=weights)

    return parallel_map(pick, range(len(drawn)), source.threads, source.pass_work / 4)


def _regrouped(source: Source, drawn: list[_Drawn]) -> list[_Drawn]:
    """In as few parts as so few rows need, if they lie together."""
    if source.whole is None:
        return drawn
    firsts = accumulate((each.origin.block.rows for each in drawn), initial=0)
    rows = np.concatenate([each.rows + first for each, first in zip(drawn, firsts, strict=False)])
    weights, share = np.concatenate([each.weights for each in drawn]), len(rows) / source.rows
    lanes = lanes_for(4 * share * source.pass_work, source.threads)
    count = lanes * math.ceil(share * len(drawn) / lanes)
    runs = zip(np.array_split(rows, count), np.array_split(weights, count), strict=True)
    return [_Drawn(source.whole, *run) for run in runs]
