"""A user's own network, from Python or from a file."""

import re

import numpy as np

from gpusom.agents.population.adjacency import Adjacency
from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.settings import Population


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
