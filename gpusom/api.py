"""Run experiments from Python."""

import os
from collections.abc import Mapping, Sequence

from gpusom.execution import execute
from gpusom.settings import Experiment
from gpusom.settings.plan import Grid, Plan
from gpusom.sweeps.result import Result

Place = str | os.PathLike[str]


def run(experiment: Experiment | None = None, out: Place | None = None, progress: bool = False) -> Result:
    """Run all repetitions of an experiment. Nothing is written unless there is an `out` folder."""
    return sweep(experiment or Experiment(), {}, out, progress)


def sweep(
    experiment: Experiment, grid: Grid | Sequence[Grid], out: Place | None = None, progress: bool = False
) -> Result:
    """Run every combination of the grid's values, such as `{"game.radius": [0, 1, 2]}`, or of several grids."""
    base = experiment if out is None else experiment.replace({"out": out})
    return execute(Plan.from_grids(base, [grid] if isinstance(grid, Mapping) else grid), progress)


def load(folder: Place) -> Result:
    """Read an output folder back."""
    return Result.load(folder)
