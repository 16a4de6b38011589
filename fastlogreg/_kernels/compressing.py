"""From dense rows to CSR. NaN counts as an entry."""

import numpy as np

from .arrays import Array
from .jit import kernel
from .vector import LANES, load_within, lowest_bit, nonzero_bits

_WORD = 64  # entries whose bits share a loop, which makes its end easier to predict
_STRIP = 1024  # of a column at a time, so that the rows being written stay in cache


@kernel
def append_entries(
    lines: Array,
    transposed: bool,
    rows: tuple[int, int],
    ends: Array,
    values: Array,
    indices: Array,
) -> None:
    """Write each entry in a run of `rows` at its row's place in `ends`, and advance that.

    `lines` is X, or its transpose. With empty `values` this only counts.
    """
    own, (low, high) = ((0, len(lines)), rows) if transposed else (rows, (0, lines.shape[1]))
    for strip in range(low, high, _STRIP):
        for line in range(own[0], own[1]):
            entries = lines[line, strip : min(strip + _STRIP, high)]
            for first in range(0, len(entries), _WORD):
                bits = 0
                for at in range(first, min(first + _WORD, len(entries)), LANES):
                    bits |= nonzero_bits(load_within(entries, at)) << (at - first)
                while bits:
                    at, bits = first + lowest_bit(bits), bits & (bits - 1)
                    row, column = (strip + at, line) if transposed else (line, strip + at)
                    end = np.uint64(ends[np.uint64(row)])
                    ends[np.uint64(row)] += 1
                    if end < np.uint64(len(values)):
                        values[end], indices[end] = entries[np.uint64(at)], column
