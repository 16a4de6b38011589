"""Preconditioned conjugate gradients for H d = -g, on exact Hessian products."""

import math
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Array
from .._kernels.updates import add_multiple
from .._objective.curvature import Curvature
from .._objective.objective import Point
from .method import Method

_MAX_PRODUCTS = 250
_SINGLE_PRODUCTS = 40  # a solve that needs more is too ill-conditioned for float32
_FACE_PRODUCTS = 6


class Face(NamedTuple):
    """The coefficients that take part, and the steps at which they meet a kink."""

    moving: Array
    least: Array
    most: Array
    damping: Array  # added to the Hessian's diagonal
    curvature: Curvature  # the preconditioner, with that


def conjugate_gradients(
    method: Method,
    point: Point,
    gradient: Array,
    search: Array,
    face: Face | None = None,
    thorough: bool = False,
) -> tuple[Array, float]:
    """d and g' H^-1 g: what the iterations `found`, plus r' H^-1 r for the rest.

    `search` is the preconditioned -g. Unless `thorough`, a rest within the tolerance is left.
    """
    objective, ladder = method.objective, method.ladder
    curvature = face.curvature if face else ladder.curvature
    enough = 0.0 if thorough else 2 * method.tolerance * point.value
    dtype = np.float32 if objective.single else np.float64
    residual = np.negative(gradient, dtype=dtype)
    search = search.astype(dtype, copy=False)
    direction = np.zeros_like(residual)
    size, found = float(np.vdot(residual, search)), 0.0
    rest = ladder.caution * abs(size)
    for count in range(_SINGLE_PRODUCTS if objective.single else _MAX_PRODUCTS):
        product = objective.hessian_product(point.coef, search)
        if face:
            product = product * face.moving + face.damping * search
        bend = float(np.vdot(search, product))
        if not (0 < bend < math.inf and size > 0):
            direction = direction if found else search
            break
        length = size / bend
        add_multiple(direction, length, search)
        add_multiple(residual, -length, product)
        found += length * size
        following, bound = curvature.solve_and_bound(residual)
        if face:
            following *= face.moving
        previous, size = size, float(np.vdot(residual, following))
        rest = min(ladder.caution * abs(size), bound)
        # Solve only as exactly as the quadratic model deserves, which grows near the optimum.
        forcing = min(0.1, math.sqrt(found / point.value))
        if rest <= enough / 2 or (size <= forcing * found and found > enough):
            break
        # A face may have no minimum, and then the iterations would run away from it.
        if (
            face
            and count >= _FACE_PRODUCTS
            and ((direction < face.least) | (direction > face.most)).any()
        ):
            break
        add_multiple(following, size / previous, search)
        search = following
    else:
        objective.give_up_single()
    return direction.astype(objective.dtype, copy=False), found + rest
