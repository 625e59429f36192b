"""A node and its distance as one int, so that `min` finds the nearest node in any order, and on a tie the first.

The bits of floats from 0 up are in the order of the floats, and a float32 leaves the low ones free for the node.
"""

import math
from typing import NamedTuple

from gpusom.kernels.compiler.primitives import bits_of, from_bits

NODE_BITS = (1 << 29) - 1
NO_NODE = bits_of(math.inf)  # where a search starts. If no distance is finite, it gives node 0.


class Nearest(NamedTuple):
    node: int
    distance: float  # squared


def ranked(distance: float, node: int) -> int:
    """For a float32 from 0 up. A NaN comes last."""
    return bits_of(distance if distance < math.inf else math.inf) | node


def nearest_of(least: int) -> Nearest:
    return Nearest(least & NODE_BITS, from_bits(least & ~NODE_BITS))
