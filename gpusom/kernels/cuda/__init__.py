"""The Triton engine."""

from gpusom.kernels.cuda.drawing import draw
from gpusom.kernels.cuda.mixture import expect
from gpusom.kernels.cuda.models import TARGET
from gpusom.kernels.cuda.searching import search
from gpusom.kernels.cuda.summing import add_by_node
from gpusom.kernels.cuda.training import train

__all__ = ["TARGET", "add_by_node", "draw", "expect", "search", "train"]
