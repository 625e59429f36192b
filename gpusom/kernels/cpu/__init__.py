"""The Numba engine."""

from gpusom.kernels.cpu.dealing import deal
from gpusom.kernels.cpu.mixture import expect
from gpusom.kernels.cpu.scalar import launch
from gpusom.kernels.cpu.searching import search
from gpusom.kernels.cpu.training import train

__all__ = ["deal", "expect", "launch", "search", "train"]
