"""Experiments in which no game is played: all that happens is in their measures."""

from collections.abc import Callable
from typing import Any

import torch

from gpusom.games.game import BatchMeasures, Game
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs

Procedure = Callable[[Runs, Engine], dict[str, torch.Tensor]]  # from some runs of one point to their measures


def task(procedure: Procedure, *names: str) -> Game:
    def perform(simulation: Any) -> dict[str, torch.Tensor]:
        runs = simulation.runs
        found = [procedure(runs[runs.point == number], simulation.engine) for number in range(len(runs.points))]
        order = runs.point.argsort(stable=True).argsort()
        return {name: torch.cat([each[name] for each in found])[order] for name in names}

    return Game(None, measures=[BatchMeasures(names, perform, _memory)], stores=0, cost=5)


def _memory(point: Experiment) -> int:
    """For a map over three channels, or for its examples."""
    width = 3 + point.channels.word_width + point.agent_width
    return 4 * width * max(point.population.size * point.map.rows * point.map.cols, point.map.steps)
