"""Vector `exp` and `log1p`, accurate to a few units in the last place."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import helper
from .simd import Emitter
from .vector import FLOATS, INTEGERS, LANES, VECTOR, Vector, where

_SQRT_2, _LN2, _LOG2_E = math.sqrt(2), math.log(2), 1 / math.log(2)
_LN2_HIGH = 0.6931471803691238  # ends in 21 zero bits, so that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # n + this has the exponent field of 2^n in its low bits
_UNDERFLOW = -708.0
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_MANTISSA_BITS = ir.Constant(INTEGERS, [52] * LANES)


@intrinsic
def _power_of_two(_: Any, rounded: Any) -> Any:
    """2^n, given n + _ROUNDER."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.shl(builder.bitcast(values[0], INTEGERS), _MANTISSA_BITS)
        return builder.bitcast(bits, FLOATS)

    return VECTOR(VECTOR), emit


@intrinsic
def _exponent(_: Any, x: Any) -> Any:
    """floor(log2(x)) for positive x."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field = builder.lshr(builder.bitcast(values[0], INTEGERS), _MANTISSA_BITS)
        biased = builder.sitofp(builder.trunc(field, ir.VectorType(ir.IntType(32), LANES)), FLOATS)
        return builder.fsub(biased, ir.Constant(FLOATS, [1023.0] * LANES))

    return VECTOR(VECTOR), emit


@intrinsic
def _polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, unrolled; the highest power comes first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = Emitter(context, builder, types.float64)
        terms = [builder.extract_value(values[0], index) for index in range(len(coefficients))]
        total = code.splat(terms[0])
        for term in terms[1:]:
            product = builder.fmul(total, values[1], flags=["contract"])
            total = builder.fadd(product, code.splat(term), flags=["contract"])
        return total

    return VECTOR(coefficients, VECTOR), emit


@helper
def exp_nonpositive(x: Vector) -> Vector:
    """e^x for x <= 0, as 2^n e^r with |r| <= ln(2) / 2. Subnormal results, being slow, are 0."""
    rounded = x * _LOG2_E + _ROUNDER
    n = rounded - _ROUNDER
    r = (x - n * _LN2_HIGH) - n * _LN2_LOW
    return where(x < _UNDERFLOW, 0.0, _polynomial(_EXP_SERIES, r) * _power_of_two(rounded))


@helper
def log1p_nonnegative(x: Vector) -> Vector:
    """ln(1 + x) for finite x >= 0, as n ln(2) + 2 atanh(f / (2 + f)) with 1 + x = 2^n (1 + f)."""
    n = _exponent((1.0 + x) * _SQRT_2)
    scale = _power_of_two(_ROUNDER - n)
    f = x * scale + (scale - 1.0)  # exactly x when n is 0, so small values keep their digits
    s = f / (2.0 + f)
    return n * _LN2 + s * _polynomial(_ATANH_SERIES, s * s)
