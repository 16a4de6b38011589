"""Importance sampling of rows."""

import numpy as np

from .arrays import Array
from .jit import summing_kernel

_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_SHIFT = np.uint64(11)


@summing_kernel
def draw(mass: Array, boost: Array, size: float, seed: int, rows: Array, weights: Array) -> int:
    """Choose about `size` rows in proportion to mass * boost, and return how many there are.

    Writes them to `rows`, with `weights` under which a sum over them estimates the sum over all
    rows under `mass` without bias. One row comes from a random place in each unit of cumulative
    probability, which neither clumps nor aliases with periodic data. An empty `boost` means 1.
    """
    count, boosted = len(mass), len(boost) > 0
    rate = 0.0
    if size < count:
        total = 0.0
        for row in range(count):
            total += mass[row] * boost[row] if boosted else mass[row]
        rate, settled = size / total, 0.0
        for _ in range(3):  # hand on the share of the rows whose chance would exceed 1
            certain, total = 0.0, 0.0
            for row in range(count):
                importance = mass[row] * boost[row] if boosted else mass[row]
                certain += 1.0 if importance * rate >= 1 else 0.0
                total += 0.0 if importance * rate >= 1 else importance
            if not settled < certain < size:
                break
            rate, settled = (size - certain) / total, certain
    sampled = 0 < rate < np.inf
    state = np.uint64(seed) * _MULTIPLIER + _INCREMENT
    state = state * _MULTIPLIER + _INCREMENT
    place = (state >> _SHIFT) * 2.0**-53
    chosen, position = 0, -place
    for row in range(count):
        chance = rate * (mass[row] * boost[row] if boosted else mass[row]) if sampled else 1.0
        weight = mass[row]
        if chance < 1:
            position += chance
            if position <= 0:
                continue
            weight = 0.0
            while position > 0:
                weight += mass[row] / chance
                state = state * _MULTIPLIER + _INCREMENT
                following = (state >> _SHIFT) * 2.0**-53
                position -= 1.0 - place + following
                place = following
        if weight != 0 and chosen < len(rows):
            rows[chosen], weights[chosen] = row, weight
            chosen += 1
    return chosen
