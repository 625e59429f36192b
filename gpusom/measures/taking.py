"""Take measures of a simulation, of whichever kind each is."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.games.game import BatchMeasures
from gpusom.measures.catalogue import BUILT_IN, column_of, users_measure
from gpusom.measures.naming_table import NamingTable


def take(simulation: Any, names: Sequence[str]) -> dict[str, torch.Tensor]:
    """[run] float64 on the CPU for each."""
    games = simulation.games
    table = NamingTable(games)
    together = cache(lambda measures: measures.function(simulation))

    def values_of(name: str) -> Any:
        for own in games.game.measures:
            if isinstance(own, BatchMeasures) and name in own.names:
                return together(own)[name]
            if getattr(own, "__name__", None) == name:
                return games.measure(own)
        if name in BUILT_IN:
            return BUILT_IN[name].take(table)
        return simulation.cs if name == "cs" else users_measure(name)(simulation)

    found = {}
    for name in names:
        values = torch.as_tensor(values_of(name)).detach().cpu().double()
        if values.shape != (len(games.runs),):
            raise GpusomError(f"the measure {name} must give one number per run, not shape {tuple(values.shape)}")
        found[column_of(name)] = values
    return found
