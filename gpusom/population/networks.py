"""Networks as lists of neighbours. The complete network and communities need no list."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.streams import Purpose
from gpusom.plugins import digest_of
from gpusom.runs import Runs
from gpusom.settings import Population

Edges = np.ndarray  # [edge, 2]: speaker and hearer


def ring(population: Population, seed: int) -> Edges:
    agent, step = np.mgrid[: population.size, 1 : (population.degree or 2) // 2 + 1].reshape(2, -1)
    return _both_ways(np.stack([agent, (agent + step) % population.size], 1))


def lattice(population: Population, seed: int) -> Edges:
    """A torus with four neighbours."""
    agent = np.arange(population.size).reshape(math.isqrt(population.size), -1)
    return _both_ways(np.concatenate([np.stack([agent, np.roll(agent, 1, axis)], 2).reshape(-1, 2) for axis in (0, 1)]))


def small_world(population: Population, seed: int) -> Edges:
    return _generated(
        "connected_watts_strogatz_graph", seed, population.size, population.degree or 4, population.rewiring
    )


def scale_free(population: Population, seed: int) -> Edges:
    return _generated("barabasi_albert_graph", seed, population.size, (population.degree or 4) // 2)


def given(population: Population, seed: int) -> Edges:
    """A networkx graph, which the settings hold as text."""
    return np.array(str(population.edges).split(), np.int64).reshape(-1, 2)


def file(population: Population, seed: int) -> Edges:
    edges, agents = _read_edges(Path(str(population.edges)).expanduser(), digest_of(str(population.edges)))
    if len(agents) != population.size:
        raise GpusomError(f"{population.edges} names {len(agents)} agents: set population.size={len(agents)}")
    if len(alone := np.setdiff1d(np.arange(len(agents)), edges[edges[:, 0] != edges[:, 1]])):
        raise GpusomError(f"{population.edges}: agent {agents[alone[0]]!r} has nobody to talk to")
    return edges


NETWORKS: dict[str, Callable[[Population, int], Edges]] = {
    network.__name__: network for network in (ring, lattice, small_world, scale_free, given, file)
}
RANDOM = ("small_world", "scale_free")  # each repetition draws its own


class Neighbours(NamedTuple):
    starts: torch.Tensor  # [graph * agent + 1]: where each agent's list starts
    lists: torch.Tensor
    graph: torch.Tensor  # [run]


def edges_of(population: Population, seed: int) -> Edges:
    """Sorted, without self-loops or repeats."""
    edges = NETWORKS[population.network](population, seed)
    span = int(edges.max()) + 1
    speaker, hearer = np.divmod(np.unique(edges[:, 0] * span + edges[:, 1]), span)
    edges = np.stack([speaker, hearer], 1)[speaker != hearer]
    if not np.array_equal(np.unique(edges[:, 0]), np.arange(population.size)):
        raise GpusomError(f"the graph has {edges.max() + 1} nodes, but population.size={population.size}")
    return edges


def neighbours_of(runs: Runs) -> Neighbours:
    populations, kind = runs.kinds(lambda point: point.population)
    graph = torch.zeros_like(kind)
    degrees, lists = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
    numbers: dict[tuple[int, int], int] = {}
    if any(population.network in NETWORKS for population in populations):
        for run, (k, seed) in enumerate(zip(kind.tolist(), runs.keys(Purpose.NETWORK).tolist(), strict=True)):
            population = populations[k]
            if population.network in NETWORKS:
                key = k, seed % 2**64 if population.network in RANDOM else 0
                if key not in numbers:
                    numbers[key], edges = len(numbers), edges_of(population, key[1])
                    degrees.append(np.bincount(edges[:, 0]))
                    lists.append(edges[:, 1])
                graph[run] = numbers[key]
    starts = torch.from_numpy(1 + np.concatenate(degrees).cumsum())  # the 1 keeps `lists` from being empty
    return Neighbours(starts, torch.from_numpy(np.concatenate(lists)).int(), graph)


def _both_ways(edges: Edges) -> Edges:
    return np.concatenate([edges, edges[:, ::-1]])


def _generated(generator: str, seed: int, *arguments: Any) -> Edges:
    import networkx

    return _both_ways(np.array(getattr(networkx, generator)(*arguments, seed=seed).edges))


@lru_cache(maxsize=4)
def _read_edges(path: Path, digest: str) -> tuple[Edges, list[str]]:
    """Agents are numbered in the order of their labels: by value if all are whole numbers, else as text."""
    from gpusom.spreadsheets import read_table

    table = read_table(path, known=("source", "target", "from", "to", "speaker", "hearer"))
    table = table.loc[:, ~table.columns.str.startswith("unnamed")].iloc[:, :2].astype(str)
    if table.shape[1] < 2 or (table == "").any(axis=None):
        raise GpusomError(f"{path} needs two agents in each row; an agent on its own has nobody to talk to")
    ends = table.to_numpy(str)
    if (
        table.columns[0] == "0"
        and len(ends) > 2
        and not np.isin(ends[0], ends[1:]).any()
        and not ends[0, 0].isdecimal()
    ):
        raise GpusomError(f"{path}: is {','.join(ends[0])} a header or an edge? Start the file with source,target")
    agents, edges = np.unique(ends.astype(np.int64) if np.char.isdecimal(ends).all() else ends, return_inverse=True)
    return _both_ways(edges.reshape(-1, 2)), [str(agent) for agent in agents]
