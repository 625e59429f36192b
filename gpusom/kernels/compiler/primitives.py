"""The few operations that models have beyond Python's own. `engine=python` runs them as they are written here.

Those on whole numbers also take tensors, so that random keys can be worked out for a whole batch.
"""

import math
import struct
from typing import Any

from gpusom.errors import ModelError

LARGEST = 2**63 - 1
SMALLEST = -(2**63)


def wrapped(x: Any) -> Any:
    """The low 64 bits, with a sign. Compiled arithmetic gives just those."""
    return (x - SMALLEST) % 2**64 + SMALLEST if isinstance(x, int) else x


def shift_right(x: Any, bits: Any) -> Any:
    """Shift by 1 to 63 bits, filling with zeros."""
    return (x >> bits) & ~(-1 << (64 - bits))


def scaled(bits: Any, n: Any) -> Any:
    """The upper half of the unsigned product, for n from 0 to 2**31 - 1."""
    return (shift_right(bits, 32) * n + ((bits & 0xFFFFFFFF) * n >> 32)) >> 32


def quotient(a: int, b: int) -> int:
    """Rounded towards 0, as processors divide."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def float32(x: float) -> float:
    """The nearest float32. Rounding each sum and product so gives the bits of float32 arithmetic."""
    return struct.unpack("f", struct.pack("f", x))[0] if abs(x) < 3.4028235677973366e38 else x * math.inf


def int32(x: Any) -> Any:
    """The low 32 bits, with a sign. A vector holds twice as many of these."""
    return ((x & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


def bits_of(x: float) -> int:
    """They are in the same order as the numbers, from 0.0 up."""
    return struct.unpack("q", struct.pack("d", x))[0]


def from_bits(bits: int) -> float:
    return struct.unpack("d", struct.pack("q", bits))[0]


def square_root(x: float) -> float:
    return math.sqrt(x)


def find(pairs: Any, start: int, count: int, value: int) -> int:
    """The first place below `count` at which `pairs[start + place, 0]` is the value, or else `count`.

    `pairs` has two columns of ints, and `count` is 0 or more. A CPU compares many places at once.
    """
    place = 0
    while place < count and pairs[start + place, 0] != value:
        place += 1
    return place


def parallel_range(*bounds: int) -> range:
    """A `range` for a loop whose turns may run at once: in the lanes of a CPU's vector, or the threads of a warp.

    No turn may touch an element that another writes. The only names that pass from turn to turn are ints that are
    gathered, as in `least = min(least, x)`, `most = max(most, x)` or `total += x`.
    """
    return range(*bounds)


def prefer_warp() -> None:
    """A hint that most of a kernel's work is in parallel loops. A GPU then gives each lane a warp, not a thread."""


def prefetch(array: Any, *index: int) -> None:
    """A hint that this element will be read soon. Only a CPU takes it."""


def is_constant(x: Any) -> bool:
    """Whether the compiler knows the value. Under `engine=python`, it knows none."""
    return False


def restricted(array: Any, writable: bool, only: tuple[int, ...] | None = None) -> Any:
    """The same array, for a user's code that may perhaps not write to it, or take only these first indices."""
    return array.restricted(writable, only)


def with_length(array: Any, axis: int, length: int) -> Any:
    """The same array, of which `len`, `shape` and `for` see only so much along this axis."""
    return array.with_length(axis, length)


def require(function: Any, holds: bool, message: str) -> None:
    """Check what a function gave. That is compiled only if the function is a user's."""
    if not holds:
        raise ModelError(f"{place_of(function)}: {function.__name__} {message}")


def place_of(function: Any) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
