"""Networks as lists of neighbours. The complete network and communities need no list."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from gpusom.agents.population.adjacency import Adjacency
from gpusom.agents.population.random_networks import scale_free, small_world
from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.io.spreadsheets.stamps import stamp_of
from gpusom.kernels.streams import Purpose
from gpusom.settings import Population
from gpusom.settings.runs import Runs


def ring(population: Population, seed: int) -> Adjacency:
    steps = _steps_around(population.size, population.mean_degree // 2)
    hearers = np.arange(population.size, dtype=np.int32)[:, None] + steps
    hearers %= population.size
    return Adjacency.regular(hearers)


def lattice(population: Population, seed: int) -> Adjacency:
    """A torus with four neighbours."""
    side = math.isqrt(population.size)
    agent = np.arange(population.size, dtype=np.int32).reshape(side, side)
    moves = [(step, axis) for step in _steps_around(side, 1) for axis in (0, 1)]
    hearers = np.empty((population.size, len(moves)), np.int32)
    for column, (step, axis) in enumerate(moves):
        hearers[:, column] = np.roll(agent, step, axis).ravel()
    return Adjacency.regular(hearers)


def given(population: Population, seed: int) -> Adjacency:
    """A networkx graph. Release 0.1.0 stored it as text: the two agents of each edge in turn."""
    name = str(population.edges)
    if held_data.is_held(name):
        edges = held_data.held(name).to_numpy()
    elif re.fullmatch(r"[0-9]{1,9} [0-9]{1,9}(?: [0-9]{1,9} [0-9]{1,9})*+", name):
        edges = np.array(name.split(), np.int32).reshape(-1, 2)
    else:
        raise GpusomError(f"the graph {name[:40]} is not here: give it as population.network, or use network=file")
    if edges.shape[1] != 2 or edges.dtype.kind != "i":
        raise GpusomError(f"population.edges={name} is not a graph")
    edges = edges[edges[:, 0] != edges[:, 1]]
    speakers = np.unique(edges[:, 0])
    if len(speakers) != population.size or not 0 <= edges.min() <= edges.max() < population.size:
        raise GpusomError(f"the graph has {len(speakers)} nodes, but population.size={population.size}")
    return Adjacency.from_edges(edges[:, 0], edges[:, 1], population.size, directed=True)


def file(population: Population, seed: int) -> Adjacency:
    from gpusom.io.spreadsheets.networks import read_network

    agents, edges, directed = read_network(str(population.edges))
    if len(agents) != population.size:
        raise GpusomError(
            f"population.size={population.size}, but {population.edges} has {len(agents)} agents, "
            f"from {agents[0][:40]!r} to {agents[-1][:40]!r}; with population.size=null it is the file's"
        )
    return Adjacency.from_edges(edges[:, 0], edges[:, 1], population.size, directed)


NETWORKS: dict[str, Callable[[Population, int], Adjacency]] = {
    network.__name__: network for network in (ring, lattice, small_world, scale_free, given, file)
}
RANDOM = ("small_world", "scale_free")  # each repetition draws its own


class Neighbours(NamedTuple):
    starts: torch.Tensor  # [graph * agent + 1]: where each agent's list starts
    lists: torch.Tensor
    graph: torch.Tensor  # [run]


def edge_count(population: Population) -> int:
    """The directed edges of one graph, or 0 if it needs no list. Only a user's own graph is built for this."""
    agents = population.size
    each = population.mean_degree // 2
    match population.network:
        case "ring" | "small_world":
            return agents * min(2 * each, agents - 1)
        case "scale_free":
            return 2 * each * (agents - each)
        case "lattice":
            return agents * (4 if agents > 4 else 2)
        case network if network in NETWORKS:
            return _counted(population, stamp_of(str(population.edges)) if network == "file" else None)
    return 0


@lru_cache(maxsize=1024)
def _counted(population: Population, stamp: object) -> int:
    """Every point of a sweep asks."""
    return len(NETWORKS[population.network](population, 0).hearers)


def edges_of(population: Population, seed: int) -> np.ndarray:
    """[edge, 2]: speaker and hearer; sorted, without self-loops or repeats."""
    starts, hearers = NETWORKS[population.network](population, seed)
    speakers = np.arange(population.size).repeat(np.diff(starts))
    return np.stack([speakers, hearers], 1)


def neighbours_of(runs: Runs) -> Neighbours:
    graphs, graph = _graphs_of(runs)
    starts = np.zeros(1 + sum(population.size for population, _ in graphs), np.int64)
    # Kernels take no empty table. A single graph's own lists serve, without a copy.
    lists = np.zeros(sum(edge_count(population) for population, _ in graphs) if len(graphs) > 1 else 1, np.int32)
    first_agent = 0
    for population, seed in graphs:
        network = NETWORKS[population.network](population, seed)
        own = starts[first_agent : first_agent + population.size + 1]
        np.add(network.starts, own[0], out=own)
        if len(graphs) > 1:
            lists[own[0] : own[-1]] = network.hearers
        else:
            lists = network.hearers
        first_agent += population.size
    return Neighbours(torch.from_numpy(starts), torch.from_numpy(lists), graph)


def _graphs_of(runs: Runs) -> tuple[list[tuple[Population, int]], torch.Tensor]:
    """The settings and the seed of each different graph, and [run]: which of them it has."""
    populations, kind = runs.kinds(lambda point: point.population)
    graph = torch.zeros_like(kind)
    numbers: dict[tuple[int, int], int] = {}
    if any(population.network in NETWORKS for population in populations):
        for run, (which, seed) in enumerate(zip(kind.tolist(), runs.keys(Purpose.NETWORK).tolist(), strict=True)):
            network = populations[which].network
            if network in NETWORKS:
                graph[run] = numbers.setdefault((which, seed % 2**64 if network in RANDOM else 0), len(numbers))
    return [(populations[which], seed) for which, seed in numbers], graph


def _steps_around(places: int, reach: int) -> np.ndarray:
    """Forward steps around a circle, to each other place that is within reach either way."""
    steps = np.arange(1, reach + 1, dtype=np.int32)
    return np.union1d(steps, places - steps)
