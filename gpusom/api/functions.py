"""Run experiments from Python."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.agents.population.start import speller
from gpusom.api.execution import execute
from gpusom.errors import GpusomError
from gpusom.io.files import AnyPath
from gpusom.settings import Experiment
from gpusom.settings.design import Design
from gpusom.settings.plan import Grid, Plan, as_experiment, as_grids
from gpusom.simulation.simulation import Simulation
from gpusom.stimuli import stimulus_set_of
from gpusom.sweeps.result import Result

Settings = Experiment | Mapping[str, Any] | None  # a mapping holds changes to the defaults
WORD_FIELDS = ("said", "heard", "hearers_word")  # of an outcome, which are spelt


def run(experiment: Settings = None, out: AnyPath | None = None, progress: bool = False) -> Result:
    """Run all repetitions of an experiment. Nothing is written unless there is an `out` folder."""
    return sweep(experiment, {}, out, progress)


def sweep(
    experiment: Settings = None,
    grid: Grid | Sequence[Grid] | None = None,
    out: AnyPath | None = None,
    progress: bool = False,
    *,
    points: pd.DataFrame | Sequence[Mapping[str, Any]] | AnyPath | None = None,
) -> Result:
    """Run every combination of the grid's values, such as `{"game.radius": [0, 1, 2]}`, or of several grids.

    `points` is a data frame or a file with a setting in each column. Each row is a point, in that order. With a grid
    as well, each row is run with every combination.
    """
    base = as_experiment(experiment)
    if out is not None:
        base = base.replace({"out": base.specs()["out"].check("out", out)})
    if points is None:
        return execute(Plan.from_grids(base, as_grids(grid)), progress)
    return execute(Design.of(points).plan(base, as_grids({} if grid is None else grid)), progress)


def load(folder: AnyPath) -> Result:
    """Read an output folder back."""
    return Result.load(folder)


def list_games(experiment: Settings, repetition: int = 0) -> pd.DataFrame:
    """A row for each game of one run: who spoke to whom about which topic, with what word and outcome."""
    repetition = Experiment.specs()["first_repetition"].check("repetition", repetition)
    experiment = as_experiment(experiment).replace({"first_repetition": repetition, "repetitions": 1})
    simulation = Simulation(experiment)
    record: list[dict[str, Any]] = []
    simulation.games.record = record
    played = int(simulation.advance().games.last_game)
    if not record:
        raise GpusomError(f"task={experiment.task} plays no games")
    columns = {name: torch.cat([chunk[name] for chunk in record], 1)[0, :played].cpu().numpy() for name in record[0]}
    table = pd.DataFrame(columns).rename_axis("game")
    spell = cache(speller(experiment))
    table = table.assign(**{name: table[name].map(spell) for name in WORD_FIELDS if name in table})
    if simulation.games.game.rule:
        category = simulation.categories[0].cpu().numpy()[table["topic"]]
        names = stimulus_set_of(experiment.stimuli).names
        table["domain"] = table["topic"] // experiment.stimuli.topics
        table["category"] = np.array(names)[category] if names and not experiment.stimuli.domains else category
    return table.reset_index()
