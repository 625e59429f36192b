"""Decide which of a batch's settings are compiled in.

There are three forms, so that a sweep is one compilation and a game still pays for nothing that it does not use:
with all of gpusom's settings at their defaults, with only the options off, and with every setting read for each run.
The last still leaves out each bulky option that no run has on.
"""

from functools import cache
from typing import Any

import numpy as np
import torch

from gpusom.errors import ModelError, describe
from gpusom.games.declarations import DTYPES, Parameter, Table
from gpusom.games.game import Game
from gpusom.kernels.compiler.state import Fixed
from gpusom.kernels.lattice import most_nearby
from gpusom.maps.training import lattice_of
from gpusom.runtime.declared import declared_by
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs


def settings_for(game: Game, runs: Runs, widths: list[int], device: torch.device) -> tuple[dict[Parameter, Any], bool]:
    """Each parameter's value, or its [run]; and whether all are at their defaults, as is the number of nearby nodes."""
    defaults, _ = _defaults(game)
    values = {parameter: list(map(parameter.read, runs.points)) for parameter in declared_by(game).parameters}
    changed = [parameter for parameter, default in defaults.items() if set(values[parameter]) != {default}]
    all_default = not changed and has_usual_width(game, widths)
    options_off = not any(parameter.is_option for parameter in changed)

    def given(parameter: Parameter) -> Any:
        left_out = (options_off and parameter.is_option) or (parameter.is_bulky and parameter not in changed)
        if parameter in defaults and (all_default or left_out):
            return Fixed(parameter.kind(defaults[parameter]))
        return torch.tensor(values[parameter], dtype=DTYPES[parameter.kind])[runs.point].to(device)

    return {parameter: given(parameter) for parameter in values}, all_default


def has_usual_width(game: Game, widths: list[int]) -> bool:
    """Whether each of these numbers of nearby nodes is that of the default map and radius."""
    _, usual = _defaults(game)
    return set(widths) == {usual}


@cache
def _defaults(game: Game) -> tuple[dict[Parameter, Any], int]:
    point = game.as_played(Experiment())
    parameters = [parameter for parameter in declared_by(game).parameters if not parameter.own]
    width = most_nearby(lattice_of(point.map), point.game.radius)
    return {parameter: parameter.read(point) for parameter in parameters}, width


def table_for(table: Table, runs: Runs, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Its different versions [version, ...], and which of them each run has."""
    versions: dict[bytes, int] = {}
    made: list[np.ndarray] = []

    def version_of(point: Experiment) -> int:
        try:
            values = np.atleast_1d(table.make(point))
        except Exception as error:
            raise ModelError(describe(error)) from error
        if values.dtype.kind not in "biuf" or values.size == 0 or (made and values.shape != made[0].shape):
            raise ModelError("an own_table must be an array of numbers, with the same shape in all points of a sweep")
        if versions.setdefault(values.tobytes(), len(made)) == len(made):
            made.append(values)
        return versions[values.tobytes()]

    version = runs.each(version_of)
    stacked = np.stack(made)
    kind = {"b": bool, "i": np.int64, "u": np.int64}.get(stacked.dtype.kind, np.promote_types(stacked.dtype, "f4"))
    return torch.from_numpy(stacked.astype(kind, order="C", copy=False)).to(device), version.to(device)
