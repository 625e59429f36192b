"""The form that every network takes: for each agent, a sorted list of those that it speaks to."""

from typing import Any, NamedTuple, Self

import numpy as np


class Adjacency(NamedTuple):
    starts: np.ndarray  # [agent + 1]: where each agent's list starts
    hearers: np.ndarray  # [edge] int32

    @classmethod
    def regular(cls, hearers: np.ndarray) -> Self:
        """From [agent, neighbour], which is sorted in place."""
        hearers.sort(axis=1)
        return cls(np.arange(0, hearers.size + 1, hearers.shape[1]), hearers.ravel())

    @classmethod
    def from_edges(cls, speakers: np.ndarray, hearers: np.ndarray, agents: int, directed: bool) -> Self:
        """From the two ends of each edge, none of them a self-loop. Repeats are dropped."""
        from scipy.sparse import csr_array

        ends = speakers.astype(np.int32, copy=False), hearers.astype(np.int32, copy=False)
        matrix = csr_array((np.ones(len(speakers), bool), ends), (agents, agents))
        return cls._from_matrix(matrix if directed else matrix + matrix.T)

    @classmethod
    def from_links(cls, links: np.ndarray, first: int = 0) -> Self:
        """Undirected, from [agent, link] int32: whom each agent from number `first` on is joined to."""
        from scipy.sparse import csr_array

        agents = first + len(links)
        starts = np.arange(-first, len(links) + 1, dtype=np.int32).clip(min=0) * links.shape[1]
        matrix = csr_array((np.ones(links.size, bool), links.ravel(), starts), (agents, agents))
        matrix.sum_duplicates()
        return cls._from_matrix(matrix + matrix.T)

    @classmethod
    def _from_matrix(cls, matrix: Any) -> Self:
        matrix.sum_duplicates()
        return cls(matrix.indptr, matrix.indices.astype(np.int32, copy=False))

    def is_connected(self) -> bool:
        from scipy.sparse import csgraph, csr_array

        agents = len(self.starts) - 1
        # SciPy would otherwise make float64 weights, and for an undirected graph, the transpose.
        weights = np.broadcast_to(1.0, len(self.hearers))
        matrix = csr_array((weights, self.hearers, self.starts), (agents, agents))
        return len(csgraph.breadth_first_order(matrix, 0, directed=True, return_predecessors=False)) == agents
