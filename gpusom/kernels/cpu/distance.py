"""What training and search share on the CPU."""

from typing import Any

from gpusom.kernels.cpu.simd import if_equal, splat
from gpusom.kernels.link import CompileTime

FEATURES = CompileTime(0)  # the number of features, or 0 to read it at run time
MISSING = CompileTime(False)  # whether samples can hold NaN

FEW = 4  # features


def specialised(features: int, missing: bool) -> tuple[tuple[CompileTime, int], ...]:
    """Few features get a kernel of their own, with its loops unrolled."""
    return (FEATURES, features if features <= FEW else 0), (MISSING, missing)


def feature_count(features: int) -> int:
    return FEATURES or features


def gap(x: Any, weight: Any) -> Any:
    return if_equal(x, x, x - weight, splat(0)) if MISSING else x - weight
