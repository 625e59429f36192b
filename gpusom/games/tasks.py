"""Experiments without a naming game. Each is a function from some runs of one point to their measures."""

from collections.abc import Callable

import torch

from gpusom.games.interval import interval
from gpusom.games.learners import learners
from gpusom.kernels.engine import Engine
from gpusom.settings.runs import Runs

TASKS: dict[str, Callable[[Runs, Engine], dict[str, torch.Tensor]]] = {"interval": interval, "learners": learners}


def perform(runs: Runs, engine: Engine) -> dict[str, torch.Tensor]:
    found = [TASKS[point.task](runs[runs.point == number], engine) for number, point in enumerate(runs.points)]
    order = runs.point.argsort(stable=True).argsort()
    return {name: torch.cat([each[name] for each in found])[order] for name in found[0]}
