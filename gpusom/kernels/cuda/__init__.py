"""The Triton engine."""

from gpusom.kernels.cuda.searching import search
from gpusom.kernels.cuda.threads import launch
from gpusom.kernels.cuda.training import train

__all__ = ["launch", "search", "train"]
