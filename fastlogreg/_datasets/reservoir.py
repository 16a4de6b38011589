"""A sample of bounded size from a stream of unknown length, by priority sampling.

A row's priority is its importance over a uniform number. The rows above a threshold are kept,
each with the chance min(1, importance / threshold), and the threshold rises to make room.
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._input.chunk import Chunk
from .._input.labels import places_in
from .._kernels.arrays import Array
from .census import Census

BYTES = 1 << 27
_KEPT = 0.8  # of the budget, after making room
_CHUNK_BYTES = 2000  # of its Python objects


class _Held(NamedTuple):
    chunk: Chunk
    importance: Array
    priority: Array

    def above(self, threshold: float) -> "_Held":
        rows = np.flatnonzero(self.priority > threshold)
        return _Held(self.chunk.take(rows), self.importance[rows], self.priority[rows])

    @property
    def size(self) -> int:
        return sys.getsizeof(self.chunk) + 2 * self.priority.nbytes + _CHUNK_BYTES


class Reservoir:
    def __init__(self) -> None:
        self._held: list[_Held] = []
        self._size, self._threshold, self._rng = 0, 0.0, np.random.default_rng(0)

    @property
    def is_complete(self) -> bool:
        """Whether it holds every row."""
        return not self._threshold

    def add(self, chunk: Chunk, census: Census) -> None:
        """Classes that are rare in the `census` so far are boosted, as in `Objective.sample`."""
        importance = chunk.row_weights()
        if not census.multilabel:
            own = census.totals[places_in(census.classes, chunk.targets.classes, "y")]
            boost = 1 + census.totals.mean() / np.where(own > 0, own, np.inf)
            importance = importance * boost[chunk.targets.codes]
        held = _Held(chunk, importance, importance / (1 - self._rng.random(chunk.rows)))
        self._keep(held if self.is_complete else held.above(self._threshold))
        if self._size > BYTES:
            self._make_room()

    def _keep(self, held: _Held) -> None:
        if held.chunk.rows:
            self._held.append(held)
            self._size += held.size

    def _make_room(self) -> None:
        priorities = np.concatenate([held.priority for held in self._held])
        kept = max(int(len(priorities) * _KEPT * BYTES / self._size), 1)
        if kept < len(priorities):
            self._threshold = max(float(np.partition(priorities, -kept - 1)[-kept - 1]), 1e-300)
            before, self._held, self._size = self._held[::-1], [], 0
            while before:  # frees each as it goes
                self._keep(before.pop().above(self._threshold))

    def drain(self, classes: Array) -> Chunk:
        """The rows, with weights under which they stand for all."""
        chunks = [held.chunk for held in self._held]
        sample = Chunk.joined(chunks, classes)
        if not self.is_complete:
            importance = np.concatenate([held.importance for held in self._held])
            factors = np.maximum(self._threshold / importance, 1)
            sample = replace(sample, weights=sample.row_weights() * factors)
        self._held = []
        return sample
