"""The fused pass: scores, loss, residuals and gradient from one read of X."""

from . import dense, sparse
from .arrays import Array, Tile
from .jit import by_type, kernel
from .losses import Loss, apply_loss

Rows = dense.RowMajor | dense.ColumnMajor | sparse.Compressed

_forward = by_type(
    {
        dense.RowMajor: dense.row_major_forward,
        dense.ColumnMajor: dense.column_major_forward,
        sparse.Compressed: sparse.forward,
    }
)
_backward = by_type(
    {
        dense.RowMajor: dense.row_major_backward,
        dense.ColumnMajor: dense.column_major_backward,
        sparse.Compressed: sparse.backward,
    }
)


@kernel
def sweep(
    rows: Rows, first: int, last: int, loss: Loss, coef: Array, tile: Tile, gradient: Array
) -> float:
    """Sum the loss over the rows `first:last` and add its gradient to `gradient`.

    An empty `coef` or `gradient` skips the product that needs it. If the loss has rows past
    `last`, the sum is void, and the gradient is right only for row-major and sparse rows.
    """
    total, height = 0.0, tile.scores.shape[1]
    for start in range(first, last, height):
        stop = start + height if start + height < last else last
        _forward(rows, start, stop, coef, tile)
        total += apply_loss(loss, start, stop, tile.scores)
        if len(gradient):
            _backward(rows, start, stop, tile, gradient)
    return total
