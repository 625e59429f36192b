"""Experiments without a naming game. Each is a function from a batch of runs to its measures."""

from collections.abc import Callable

import torch

from gpusom.kernels.engine import Engine
from gpusom.runs import Runs
from gpusom.tasks.interval import interval

TASKS: dict[str, Callable[[Runs, Engine], dict[str, torch.Tensor]]] = {"interval": interval}
