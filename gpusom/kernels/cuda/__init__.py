"""The Triton engine."""

from gpusom.kernels.cuda.mixture import expect
from gpusom.kernels.cuda.searching import search
from gpusom.kernels.cuda.summing import add_by_node
from gpusom.kernels.cuda.threads import launch
from gpusom.kernels.cuda.training import train
from gpusom.kernels.reference.maps import schedule

__all__ = ["add_by_node", "expect", "launch", "schedule", "search", "train"]
