"""Python's arithmetic, in terms of a processor's. The compiler calls these for operators and built-in functions.

Where Python would raise, or would need more than 64 bits, an assertion names the user's line.
"""

from gpusom.kernels.compiler.primitives import LARGEST, SMALLEST, quotient, square_root, wrapped

OVERFLOW = "a whole number outgrows 64 bits"
BY_ZERO = "division by zero"


def add(a: int, b: int) -> int:
    total = wrapped(a + b)
    assert (a ^ total) & (b ^ total) >= 0, OVERFLOW
    return total


def subtract(a: int, b: int) -> int:
    difference = wrapped(a - b)
    assert (a ^ b) & (a ^ difference) >= 0, OVERFLOW
    return difference


def multiply(a: int, b: int) -> int:
    product = wrapped(a * b)
    assert abs(float(a) * float(b) - float(product)) < 1e18, OVERFLOW
    return product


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


def smaller(a: float, b: float) -> float:
    return b if b < a else a


def larger(a: float, b: float) -> float:
    return b if b > a else a


def absolute(x: float) -> float:
    assert isinstance(x, float) or x != SMALLEST, OVERFLOW
    return 0 - x if x <= 0 else x


def truncate(x: float) -> int:
    assert not isinstance(x, float) or SMALLEST <= x < LARGEST, "int() needs a finite number that fits in 64 bits"
    return int(x)


def floor(x: float) -> int:
    whole = truncate(x)
    return whole - 1 if whole > x else whole


def sqrt(x: float) -> float:
    assert not x < 0, "math.sqrt of a negative number"
    return square_root(float(x))
