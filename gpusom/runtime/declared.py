"""Gather what a game's functions name: its settings, arrays and tables."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from gpusom.errors import ModelError
from gpusom.games.declarations import Axis, GrowingAxis, OwnArray, Parameter, Table
from gpusom.games.game import Game
from gpusom.kernels.compiler.source import named_by_users, reached
from gpusom.runtime import loop, visits, waves
from gpusom.settings import Experiment
from gpusom.stimuli import feature_count

KERNELS = loop.play_chunk, waves.play_wave, visits.start_agents, visits.categorise_topics, visits.poll


@dataclass(frozen=True)
class Declared:
    parameters: list[Parameter]
    arrays: list[OwnArray]
    growing: list[GrowingAxis]
    tables: list[Table]
    own_settings: list[Parameter]  # with those that only size an array or make a table
    functions: list[Any]  # and all else that the game itself reaches

    def sizes(self, point: Experiment) -> Hashable:
        """Runs can share a batch only if these are equal."""
        return tuple(axis.read(point) for axis in self.sizing if not axis.is_derived)

    @property
    def sizing(self) -> list[Parameter]:
        return _of_kind(Parameter, [axis for array in self.arrays for axis in array.axes])


@cache
def declared_by(game: Game) -> Declared:
    found = reached([*game.functions(), *KERNELS])
    axes = [axis for value in found if isinstance(value, OwnArray) for axis in value.axes]
    growing = _of_kind(GrowingAxis, [*found, *axes])
    arrays = [*_of_kind(OwnArray, found), *(axis.used for axis in growing)]
    tables = _of_kind(Table, found)
    names = [array.name for array in arrays]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ModelError(f"two arrays are named {repeated[0]}")
    readers = [each.read for each in _of_kind(Parameter, [*found, *axes])]
    on_the_host = named_by_users([game.step, game.totals, game.check, *readers, *(table.make for table in tables)])
    own_settings = [each for each in _of_kind(Parameter, [*found, *axes, *on_the_host]) if each.own]
    return Declared(_of_kind(Parameter, found), arrays, growing, tables, own_settings, reached(game.functions()))


def size_of(axis: Axis, point: Experiment) -> int:
    """For settings as they are played. A growing axis starts at this size."""
    if isinstance(axis, GrowingAxis):
        return 2 * axis.spare
    if isinstance(axis, Parameter):
        if (size := axis.read(point)) < 1:
            raise ModelError(f"game.own.{axis.own} sizes an array, and must be at least 1, not {size}")
        return size
    domains = point.stimuli.domain_count
    sizes = {
        "agent": point.population.size,
        "node": point.map.rows * point.map.cols * domains,
        "topic": point.stimuli.topics * domains,
    }
    return axis if isinstance(axis, int) else sizes.get(axis) or feature_count(point.stimuli)


def _of_kind(kind: type, values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
