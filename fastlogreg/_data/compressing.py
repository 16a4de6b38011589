"""Dense data that is nearly all zeros, as one-hot columns are, fits faster as a sparse copy."""

import numpy as np

from .._kernels.arrays import NO_LABELS, NO_VECTOR, Array, read_only
from .._kernels.compressing import append_entries
from . import cost
from .block import Block
from .dense import DenseBlock
from .memory import spans
from .sparse import SparseBlock
from .threads import lanes_for, parallel_map

_LEAST_ENTRIES = 1 << 23  # a smaller X stays in cache, and would not repay compiling
_LARGEST_COPY = 1 / 8  # of the memory of X
_ENTRY_BYTES = 12
_SAMPLE_ROWS = 64


def compress_zeros(block: Block, outputs: int, threads: int) -> Block:
    """A sparse copy of a whole, uncentred `block` if that is small and faster, else `block`."""
    if not isinstance(block, DenseBlock) or block.X.size < _LEAST_ENTRIES:
        return block
    X, work = block.X, block.X.size * cost.READ

    def pays(entries: float) -> bool:
        faster = SparseBlock.work_for(block.rows, entries, outputs) < block.pass_work(outputs)
        return faster and entries * _ENTRY_BYTES <= _LARGEST_COPY * X.nbytes and entries < 2**31

    sample = X[:: max(block.rows // _SAMPLE_ROWS, 1)]
    if not pays(np.count_nonzero(sample) * block.rows / len(sample)):
        return block
    runs = spans(block, 1, lanes_for(work, threads))
    lines = X.T if block.is_column_major else X

    def append(ends: Array, values: Array, indices: Array) -> None:
        def in_run(run: tuple[int, int]) -> None:
            append_entries(lines, block.is_column_major, run, ends, values, indices)

        parallel_map(in_run, runs, threads, work)

    indptr = np.zeros(block.rows + 1, np.int32)
    append(indptr[1:], NO_VECTOR, NO_LABELS)
    if not pays(total := int(indptr.sum(dtype=np.int64))):
        return block
    np.cumsum(indptr, out=indptr)
    values, indices = np.zeros(total), np.zeros(total, np.int32)
    append(indptr[:-1].copy(), values, indices)
    constant = -float(block.centre[block.columns - 1])
    return SparseBlock(
        read_only(values),
        read_only(indices),
        read_only(indptr),
        block.rows,
        block.columns,
        constant,
    )
