"""Small worlds and scale-free networks.

For a seed, each is the very graph that networkx draws. It is built in arrays, as networkx's dictionaries
take many times the memory of the finished lists.
"""

import random

import numpy as np

from gpusom.agents.population.adjacency import Adjacency
from gpusom.errors import GpusomError
from gpusom.settings import Population

TRIES = 100  # to draw a small world that is in one piece


def small_world(population: Population, seed: int) -> Adjacency:
    """After Watts and Strogatz (1998)."""
    draws = random.Random(seed)
    for _ in range(TRIES):
        links = _rewired_ring(population.size, population.mean_degree // 2, population.rewiring, draws)
        network = Adjacency.from_links(links)
        if network.is_connected():
            return network
    raise GpusomError(
        f"none of {TRIES} small worlds was connected: raise population.degree, or lower population.rewiring"
    )


def scale_free(population: Population, seed: int) -> Adjacency:
    """After Barabási and Albert (1999): each agent joins earlier ones, in proportion to their degrees."""
    draws = random.Random(seed)
    each = population.mean_degree // 2
    # [agent - 1, link]. It starts as a star, in which the agents 1 to `each` are joined to agent 0.
    links = np.zeros((population.size - 1, each), np.int32)
    chosen = links.ravel().data

    def end_of_a_link(place: int) -> int:
        """Ends are listed agent by agent: those that it chose, and then itself as many times."""
        turn, column = divmod(place, 2 * each)
        if turn == 0:  # the star's centre, and then its tips
            return max(0, column - each + 1)
        agent = each + turn
        return chosen[(agent - 1) * each + column] if column < each else agent

    for agent in range(each + 1, population.size):
        targets: set[int] = set()
        while len(targets) < each:
            targets.add(end_of_a_link(draws.randrange(2 * each * (agent - each))))
        links[agent - 1] = list(targets)
    return Adjacency.from_links(links, first=1)


def scale_free_edges(population: Population) -> int:
    each = population.mean_degree // 2
    return 2 * each * (population.size - each)


def _rewired_ring(agents: int, each: int, rewiring: float, draws: random.Random) -> np.ndarray:
    """[agent, link]: each agent's links to the next `each`, of which some have moved to anybody."""
    links = np.arange(agents, dtype=np.int32)[:, None] + np.arange(1, each + 1, dtype=np.int32)
    links %= agents
    degree = np.full(agents, 2 * each, np.int32)

    def stranger_to(agent: int) -> int | None:
        other = draws.randrange(agents)
        while other == agent or other in links[agent] or agent in links[other]:
            other = draws.randrange(agents)
            if degree[agent] >= agents - 1:
                return None
        return other

    for link in range(each):
        for agent in range(agents):
            if draws.random() < rewiring and (other := stranger_to(agent)) is not None:
                degree[links[agent, link]] -= 1
                degree[other] += 1
                links[agent, link] = other
    return links
