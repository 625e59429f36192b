"""Python's arithmetic, in terms of a processor's. The compiler calls these for operators and built-in functions.

Where Python would raise, or would need more than 64 bits, an assertion names the user's line.
"""

import math
from typing import Any

from gpusom.kernels.compiler.primitives import LARGEST, SMALLEST, quotient, square_root, wrapped

OVERFLOW = "a whole number outgrows 64 bits"
BY_ZERO = "division by zero"
NOT_WHOLE = "only a finite number that fits in 64 bits can become an int"


def add(a: int, b: int) -> int:
    result = wrapped(a + b)
    assert (a ^ result) & (b ^ result) >= 0, OVERFLOW
    return result


def subtract(a: int, b: int) -> int:
    difference = wrapped(a - b)
    assert (a ^ b) & (a ^ difference) >= 0, OVERFLOW
    return difference


def multiply(a: int, b: int) -> int:
    product = wrapped(a * b)
    assert abs(float(a) * float(b) - float(product)) < 1e18, OVERFLOW
    return product


def power(base: int, exponent: int) -> int:
    assert exponent >= 0, "** needs an exponent of 0 or more"
    result = 1
    while exponent > 0:
        if exponent & 1:
            result = multiply(result, base)
        exponent >>= 1
        if exponent > 0:
            base = multiply(base, base)
    return result


def shift_left(a: int, bits: int) -> int:
    assert bits >= 0, "negative shift count"
    shifted = wrapped(a << min(bits, 63))
    assert a == 0 or (bits < 64 and shifted >> bits == a), OVERFLOW
    return shifted


def shift_right(a: int, bits: int) -> int:
    assert bits >= 0, "negative shift count"
    return a >> min(bits, 63)


def divide(a: float, b: float) -> float:
    assert b != 0, BY_ZERO
    return a / b


def floor_divide(a: int, b: int) -> int:
    assert b != 0, BY_ZERO
    assert a != SMALLEST or b != -1, OVERFLOW
    rounded = quotient(a, b)
    return rounded - 1 if rounded * b != a and (a < 0) != (b < 0) else rounded


def modulo(a: int, b: int) -> int:
    assert b != 0, BY_ZERO
    rest = a - quotient(a, b) * b
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


def float_floor_divide(a: float, b: float) -> float:
    rest = _float_remainder(a, b)
    ratio = (a - rest) / b  # whole, but for rounding
    if rest != 0 and (rest < 0) != (b < 0):
        ratio -= 1
    if ratio == 0:
        return 0 * (a / b)  # with its sign
    if not abs(ratio) < 2**52:
        return ratio
    whole = floor(ratio)
    return float(whole + 1 if ratio - whole > 0.5 else whole)


def float_modulo(a: float, b: float) -> float:
    rest = _float_remainder(a, b)
    if rest == 0:
        return 0.0 if b > 0 else -0.0
    return rest + b if (rest < 0) != (b < 0) else rest


def _float_remainder(a: float, b: float) -> float:
    """With the sign of a. It is long division, in which every step is exact."""
    assert b != 0, BY_ZERO
    if not is_finite(a) or is_nan(b):
        return math.nan
    rest = abs(a)
    part = abs(b)
    while 2 * part <= rest:
        part *= 2
    while rest >= abs(b):
        if rest >= part:
            rest -= part
        part /= 2
    return -rest if a < 0 else rest


def range_length(start: int, stop: int, step: int) -> int:
    """It may be below 0 for an empty range."""
    assert step != 0, "the step of a range must not be 0"
    span = stop - start if step > 0 else start - stop
    return span if abs(step) == 1 else quotient(span + abs(step) - 1, abs(step))


def smaller(a: float, b: float) -> float:
    return b if b < a else a


def larger(a: float, b: float) -> float:
    return b if b > a else a


def total(values: Any, start: Any = 0) -> float:
    """From first to last. Python's own `sum` rounds differently from version 3.12 on."""
    for value in values:
        start = add(start, value) if isinstance(start + value, int) else start + value
    return start


def extreme(values: Any, pick: Any) -> float:
    """`pick` is `smaller` or `larger`."""
    assert len(values) > 0, "min and max need at least one number"
    best = values[0]
    for value in values:
        best = pick(best, value)
    return best


def absolute(x: float) -> float:
    assert isinstance(x, float) or x != SMALLEST, OVERFLOW
    return 0 - x if x <= 0 else x


def truncate(x: float) -> int:
    assert not isinstance(x, float) or SMALLEST <= x < LARGEST, NOT_WHOLE
    return int(x)


def floor(x: float) -> int:
    whole = truncate(x)
    return whole - 1 if whole > x else whole


def ceil(x: float) -> int:
    whole = truncate(x)
    return whole + 1 if whole < x else whole


def nearest(x: float) -> int:
    """A half goes to the even side."""
    whole = truncate(x)
    rest = abs(x - whole)
    if rest > 0.5 or (rest == 0.5 and whole & 1 == 1):
        return whole + 1 if x > 0 else whole - 1
    return whole


def is_nan(x: float) -> bool:
    return x != x


def is_infinite(x: float) -> bool:
    return abs(float(x)) == math.inf


def is_finite(x: float) -> bool:
    return abs(float(x)) < math.inf


def sqrt(x: float) -> float:
    assert not x < 0, "math.sqrt of a negative number"
    return square_root(float(x))
