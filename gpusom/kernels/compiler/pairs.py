"""Two running maxima at once. A CPU holds such a pair in one vector, and other engines as the tuple that it is here.

A pair comes from `maxima_from`, passes through `keep_highest`, and is read with `maxima_of`, and in no other way.
"""

from typing import Any


def maxima_from(start: int) -> Any:
    return start, start


def keep_highest(pair: Any, x: int, flip: int) -> Any:
    """The first is kept at least as high as x, and the second as x ^ flip."""
    return max(pair[0], x), max(pair[1], x ^ flip)


def maxima_of(pair: Any) -> tuple[int, int]:
    return pair
