"""Networks as lists of neighbours. The complete network and communities need no list."""

import pkgutil
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from gpusom.agents.population.adjacency import Adjacency
from gpusom.io.spreadsheets.stamps import stamp_of
from gpusom.kernels.streams import Purpose, mix
from gpusom.settings import Population
from gpusom.settings.runs import Runs


class Neighbours(NamedTuple):
    starts: torch.Tensor  # [graph * agent + 1]: where each agent's list starts
    lists: torch.Tensor
    graph: torch.Tensor  # [run]


def _build(population: Population, seed: int) -> Adjacency:
    return pkgutil.resolve_name(str(population.network_kind.build))(population, seed)


def edge_count(population: Population) -> int:
    """The directed edges of one graph, or 0 if it needs no list. Only a user's own graph is built for this."""
    network = population.network_kind
    if network.count:
        return pkgutil.resolve_name(network.count)(population)
    if not network.has_lists:
        return 0
    return _counted(population, stamp_of(str(population.edges)) if network.reads_file else None)


@lru_cache(maxsize=1024)
def _counted(population: Population, stamp: object) -> int:
    """Every point of a sweep asks."""
    return len(_build(population, 0).hearers)


def edges_of(population: Population, seed: int) -> np.ndarray:
    """[edge, 2]: speaker and hearer; sorted, without self-loops or repeats."""
    starts, hearers = _build(population, seed)
    speakers = np.arange(population.size).repeat(np.diff(starts))
    return np.stack([speakers, hearers], 1)


def neighbours_of(runs: Runs) -> Neighbours:
    graphs, graph = _graphs_of(runs)
    starts = np.zeros(1 + sum(population.size for population, _ in graphs), np.int64)
    # Kernels take no empty table. A single graph's own lists serve, without a copy.
    lists = np.zeros(sum(edge_count(population) for population, _ in graphs) if len(graphs) > 1 else 1, np.int32)
    first_agent = 0
    for population, seed in graphs:
        network = _build(population, seed)
        own = starts[first_agent : first_agent + population.size + 1]
        np.add(network.starts, own[0], out=own)
        if len(graphs) > 1:
            lists[own[0] : own[-1]] = network.hearers
        else:
            lists = network.hearers
        first_agent += population.size
    return Neighbours(torch.from_numpy(starts), torch.from_numpy(lists), graph)


def effective_size(starts: torch.Tensor, lists: torch.Tensor) -> int:
    """The size of a complete network in which two games share a player as often as in these, on average.

    It is about the number of agents if all have the same degree, and far less if there are hubs, who hear many of the
    games. `starts` is [graph, agent + 1]. Each agent speaks once, and those who chose the same hearer are counted.
    """
    graphs = len(starts)
    agents = starts.shape[1] - 1
    speaker = torch.arange(agents, device=starts.device)
    hearer = lists[starts[:, :-1] + mix(speaker, 1) % starts.diff()].long()
    heard = torch.zeros_like(hearer).scatter_add_(1, hearer, torch.ones_like(hearer))
    pairs_with_one_hearer = int((heard * (heard - 1)).sum()) / graphs
    # The other three ways to share a player involve a speaker, and every agent speaks as often.
    return min(agents, int(4 * agents**2 / (3 * agents + pairs_with_one_hearer)))


def _graphs_of(runs: Runs) -> tuple[list[tuple[Population, int]], torch.Tensor]:
    """The settings and the seed of each different graph, and [run]: which of them it has."""
    populations, kind = runs.kinds(lambda point: point.population)
    graph = torch.zeros_like(kind)
    numbers: dict[tuple[int, int], int] = {}
    if any(population.network_kind.has_lists for population in populations):
        for run, (which, seed) in enumerate(zip(kind.tolist(), runs.keys(Purpose.NETWORK).tolist(), strict=True)):
            network = populations[which].network_kind
            if network.has_lists:
                graph[run] = numbers.setdefault((which, seed % 2**64 if network.is_random else 0), len(numbers))
    return [(populations[which], seed) for which, seed in numbers], graph
