"""Mini-batch gradient descent over rows that have been shuffled already."""

from typing import NamedTuple

from .arrays import Array, Tile
from .jit import kernel
from .losses import Loss
from .sweep import Rows, sweep
from .vector import LANES, load_within, splat, store_within


class Update(NamedTuple):
    """velocity = momentum * velocity - rate * (scales * gradient + decays * coef)

    The arrays are flat, in the order of the coefficients. Empty `scales` mean no update.
    """

    rate: float
    momentum: float
    scales: Array
    decays: Array
    velocity: Array


@kernel
def run_batches(
    rows: Rows,
    count: int,
    size: int,
    loss: Loss,
    coef: Array,
    tile: Tile,
    gradient: Array,
    flat: tuple[Array, Array],
    update: Update,
) -> None:
    """Take a step for each `size` rows. `flat` holds flat views of `coef` and `gradient`."""
    values, slopes = flat
    for first in range(0, count, size):
        sweep(
            rows, first, first + size if first + size < count else count, loss, coef, tile, gradient
        )
        for at in range(0, len(update.scales), LANES):
            value = load_within(values, at)
            slope = load_within(update.scales, at) * load_within(slopes, at)
            slope = slope + load_within(update.decays, at) * value
            step = update.momentum * load_within(update.velocity, at) - update.rate * slope
            store_within(update.velocity, at, step)
            store_within(values, at, value + step)
            store_within(slopes, at, splat(0))


@kernel
def shrink(values: Array, decays: Array, amount: float) -> None:
    """The penalty's part of many steps at once, taken implicitly so that it cannot overshoot."""
    for at in range(0, len(values), LANES):
        store_within(values, at, load_within(values, at) / (1 + amount * load_within(decays, at)))
