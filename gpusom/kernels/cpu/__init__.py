"""The Numba engine."""

from gpusom.kernels.cpu.drawing import draw
from gpusom.kernels.cpu.mixture import expect
from gpusom.kernels.cpu.models import TARGET
from gpusom.kernels.cpu.searching import search
from gpusom.kernels.cpu.summing import add_by_node
from gpusom.kernels.cpu.training import train

__all__ = ["TARGET", "add_by_node", "draw", "expect", "search", "train"]
