"""Blocks of numbers and category columns side by side. The levels are never expanded."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.arrays import NO_MATRIX, Array, aligned_zeros, padded
from .._kernels.batches import Update
from .._kernels.levels import add_level_grams, gather, scatter
from .._kernels.losses import Loss
from . import cost
from .block import Block, StoredBlock
from .sparse import SparseBlock


@dataclass
class MixedBlock(Block):
    numbers: StoredBlock
    places: Array  # of the numbers' columns among all, rising; the last is the intercept's
    codes: Array  # see `_kernels/levels.py`
    intercept: bool

    def __post_init__(self) -> None:
        self.rows, self.columns = self.numbers.rows, int(self.places[-1]) + 1
        self.multiplies_single = self.numbers.multiplies_single

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.codes.nbytes

    def sweep(self, loss: Loss, coef: Array, gradient: Array, single: bool = False) -> float:
        """The levels' effects are an offset to the numbers' pass, which hands back residuals."""
        classes = max(coef.shape[1], gradient.shape[1])
        table = np.empty((classes, self.rows))
        scratch = np.zeros(padded(classes, 8))
        if len(coef):
            gather(self.codes, coef, scratch, table)
            if len(loss.offset):
                table += loss.offset
            loss, coef = loss._replace(offset=table), coef[self.places]
        if not len(gradient):
            return self.numbers.sweep(loss, coef, NO_MATRIX, single)
        sums = np.zeros((len(self.places), classes), gradient.dtype)
        value = self.numbers.sweep(loss._replace(residuals=table), coef, sums, single)
        gradient[self.places] += sums
        scatter(self.codes, table, scratch, gradient)
        return value

    def pass_work(self, classes: int) -> float:
        levels = self.codes.size * 2 * cost.SPARSE_ENTRY * (0.6 + classes / 10)
        return self.numbers.pass_work(classes) + levels

    def gains_from_single(self, classes: int) -> bool:
        mostly_numbers = 2 * self.numbers.pass_work(classes) > self.pass_work(classes)
        return mostly_numbers and self.numbers.gains_from_single(classes)

    def span(self, start: int, stop: int) -> Self:
        return replace(self, numbers=self.numbers.span(start, stop), codes=self.codes[start:stop])

    def take(self, rows: Array, row_major: bool = False) -> Self:
        numbers = self.numbers.take(rows, row_major)
        return replace(self, numbers=numbers, codes=self.codes.take(rows, axis=0))

    def subset(self, rows: Array, columns: Array) -> Self:
        places = np.full(self.columns, -1, np.int32)  # the last serves the code -1
        places[columns] = np.arange(len(columns))
        kept = np.flatnonzero(places[self.places[:-1]] >= 0)
        own = np.append(places[self.places[kept]], len(columns))
        codes = places.take(self.codes.take(rows, axis=0))
        return replace(self, numbers=self.numbers.subset(rows, kept), places=own, codes=codes)

    def squared(self) -> Self:
        return replace(self, numbers=self.numbers.squared())

    def centre_of(self, rows: Array) -> Array:
        centre = np.zeros(self.columns - 1)
        centre[self.places[:-1]] = self.numbers.centre_of(rows)
        return centre

    def shifted(self, centre: Array) -> Self:
        return replace(self, numbers=self.numbers.shifted(centre[self.places[:-1]]))

    def as_csr(self) -> Any:
        shape, numbers = (self.rows, self.columns - 1), self.numbers.as_csr()
        used = self.codes >= 0
        ends = np.concatenate([[0], used.sum(axis=1).cumsum()])
        levels = csr_array((np.ones(ends[-1]), self.codes[used], ends), shape)
        placed = csr_array((numbers.data, self.places[numbers.indices], numbers.indptr), shape)
        return levels + placed

    def _sparse(self) -> SparseBlock:
        return SparseBlock.of(self.as_csr(), self.intercept)

    def run_batches(self, loss: Loss, coef: Array, size: int, update: Update) -> None:
        self._sparse().run_batches(loss, coef, size, update)

    def scaled(self, factors: Array) -> Block | None:
        return self._sparse().scaled(factors)

    def gram_work(self, single: bool) -> float:
        categories = int(self.codes.shape[1])
        each = (categories / 2 + 1) * cost.SPARSE_ENTRY + self.numbers.columns * cost.STAGE
        return self.numbers.gram_work(single) + categories * each

    def gram_tile(self, single: bool) -> Array:
        return self.numbers.gram_tile(single)

    def add_gram(self, chosen: Array, weights: Array, tile: Array, out: Array) -> None:
        count, places = len(self.places), self.places
        own = aligned_zeros(count, self.numbers.gram_width)
        self.numbers.add_gram(chosen, weights, tile, own)
        cross = aligned_zeros(self.columns, padded(count, 8))
        scratch = np.zeros(padded(count, 8))
        rows = self.numbers.kernel_rows()
        add_level_grams(rows, self.codes, chosen, weights, scratch, cross, out)
        out[:, places] += cross[:, :count]
        cross[places, :count] = own[:, :count].T
        out[places, : self.columns] += cross[:, :count].T

    def add_group_sums(self, groups: Array, factors: Array, out: Array) -> None:
        present, own = np.unique(groups, return_inverse=True)
        sums = np.zeros((len(present), padded(len(self.places), 8)))
        self.numbers.add_group_sums(own.astype(np.int32), factors, sums)
        out[np.ix_(present, self.places)] += sums[:, : len(self.places)]
        for codes in self.codes.T:
            np.add.at(out, (groups, np.maximum(codes, 0)), factors * (codes >= 0))
