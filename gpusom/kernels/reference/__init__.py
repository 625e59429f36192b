"""The torch engine, which runs on any device and is the readable reference for the tuned map kernels."""

from gpusom.kernels.reference.maps import add_by_node, draw, expect, search, train
from gpusom.kernels.reference.models import TARGET

__all__ = ["TARGET", "add_by_node", "draw", "expect", "search", "train"]
