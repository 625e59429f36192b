"""Keep the pictures that games declare, and more points' maps, so that a report can draw them without playing again."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.agents.lexicon.spelling import spell
from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError
from gpusom.games.game import Game, Picture
from gpusom.settings import Map
from gpusom.simulation.simulation import Simulation
from gpusom.stimuli import stimulus_set_of
from gpusom.sweeps.part import map_snapshot

MOST_POINTS = 6
MOST_AGENTS = 20
MOST_MAPPED_POINTS = 24
MOST_NODES = 200_000  # in all of their maps
STRIP = -1  # in place of an agent
COLUMNS = ["point", "agent", "left", "right", "word", "colour", "axis", "caption"]
MAP_COLUMNS = ["point", "agent", "node", "word", "colour"]
Columns = dict[str, Any]  # a list for each, or one value for all rows


def pictures_of(simulation: Simulation, points: torch.Tensor) -> dict[int, Columns]:
    """Of the first runs of the plan's first points, by their numbers. `points` [run] gives those."""
    game = simulation.games.game
    firsts = _first_runs(simulation, points, most_pictured(game, simulation.runs.points[0].map))
    if game.picture:
        agents = min(MOST_AGENTS, simulation.lexicon.agents)
        return {point: _columns(game.picture(simulation, run, agents)) for point, run in firsts.items()}
    return {point: _map_columns(simulation, run) for point, run in firsts.items()}


def most_pictured(game: Game, lattice: Map) -> int:
    """A point with this game and map has a picture if its number is below that."""
    if game.picture:
        return MOST_POINTS
    return _most_mapped(2 * lattice.rows * lattice.cols) if game.concepts else 0


def picture_tables(pictures: Mapping[int, Columns]) -> dict[str, pd.DataFrame]:
    """A result's `pictures`, with a row for each tile, and its `point_maps`, with one for each node."""
    maps = {point: columns for point, columns in pictures.items() if "node" in columns}
    tiles = {point: columns for point, columns in pictures.items() if point not in maps and point < MOST_POINTS}
    # A sweep that grows can move a point from among the first.
    maps = {point: columns for point, columns in maps.items() if point < _most_mapped(len(columns["node"]))}
    return {"pictures": pictures_table(tiles), "point_maps": pictures_table(maps, MAP_COLUMNS)}


def pictures_table(pictures: Mapping[int, Columns], names: list[str] = COLUMNS) -> pd.DataFrame:
    tables = [pd.DataFrame({"point": point, **pictures[point]}) for point in sorted(pictures)]
    return pd.concat(tables, ignore_index=True)[names] if tables else pd.DataFrame()


def as_hex(colours: Any) -> list[str]:
    """From sRGB as [colour, 3]."""
    return ["#" + colour.tobytes().hex() for colour in np.rint(255 * np.clip(colours, 0, 1)).astype(np.uint8)]


def _most_mapped(nodes: int) -> int:
    return min(MOST_MAPPED_POINTS, MOST_NODES // nodes)


def _first_runs(simulation: Simulation, points: torch.Tensor, most: int) -> dict[int, int]:
    """The place in the batch of the first run of each point whose number is below `most`."""
    runs = simulation.runs
    wanted = (points < most) & (runs.repetition == runs.each(lambda point: point.first_repetition))
    return {int(points[run]): run for run in wanted.nonzero()[:, 0].tolist()}


def _map_columns(simulation: Simulation, run: int) -> Columns:
    settings = simulation.runs.settings_of(run)
    snapshot = map_snapshot(simulation, run)
    agent, node = np.indices(snapshot["words"].shape).reshape(2, -1).tolist()
    words = list(map(cache(speller(settings)), snapshot["words"].flatten().tolist()))
    colours = stimulus_set_of(settings.stimuli).shown(snapshot["weights"].flatten(0, 1).numpy())
    return {"agent": agent, "node": node, "word": words, "colour": as_hex(colours)}


def _columns(picture: Picture) -> Columns:
    if not isinstance(picture, Picture):
        raise GpusomError(f"a game's `picture` must give a gpusom.rules.Picture, not {type(picture).__name__}")
    tiles = [(STRIP, float(k), k + 1.0, "", colour) for k, colour in enumerate(as_hex(picture.colours))]
    for agent, row in enumerate(picture.rows):
        tiles += [(agent, float(left), float(right), spell(word), "") for left, right, word in row]
    columns: Columns = {name: [tile[k] for tile in tiles] for k, name in enumerate(COLUMNS[1:-2])}
    return columns | {"axis": str(picture.axis), "caption": str(picture.caption)}
