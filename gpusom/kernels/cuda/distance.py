"""What training and search share on a GPU."""

from typing import Any

import triton.language as tl


def gap(x: Any, weight: Any, MISSING: tl.constexpr) -> Any:
    difference = x - weight
    if MISSING:
        difference = tl.where(difference == difference, difference, 0.0)
    return difference
