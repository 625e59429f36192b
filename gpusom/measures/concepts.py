"""Measures of the maps, of laymen against experts, and of domains. They are taken only when named."""

import torch

from gpusom.kernels.group_by import sum_by
from gpusom.measures.naming_table import NamingTable


def map_likeness(table: NamingTable) -> torch.Tensor:
    """Of the pairs of topics that share a BMU for either of two agents, the share that do for both."""
    both = table.no_counts()
    own = table.no_counts()

    def count_pairs(sums: torch.Tensor, agent: torch.Tensor, cells: torch.Tensor) -> None:
        keys, counts = sum_by((agent[:, None] * table.nodes**2 + cells).flatten(), torch.ones_like(cells).flatten())
        table.add_to(sums, keys // (table.nodes**2 * table.agents), counts * (counts - 1))

    for agent in table.blocks():
        previous = agent - agent % table.agents + (agent - 1) % table.agents
        bmus = table.bmus_of(agent)
        count_pairs(both, agent, bmus * table.nodes + table.bmus_of(previous))
        count_pairs(own, agent, bmus)
    return both.cpu().double() / (2 * own - both).cpu().double()


def lay_vocabulary(table: NamingTable) -> torch.Tensor:
    """The active vocabulary of a layman."""
    return _vocabulary(table, lay=True)


def expert_vocabulary(table: NamingTable) -> torch.Tensor:
    """The active vocabulary of any other agent."""
    return _vocabulary(table, lay=False)


def first_domain_coherence(table: NamingTable) -> torch.Tensor:
    """Coherence on the topics of the first domain."""
    return _coherence(table, range(table.games.runs.points[0].stimuli.topics))


def other_domains_coherence(table: NamingTable) -> torch.Tensor:
    """Coherence on all other topics."""
    return _coherence(table, range(table.games.runs.points[0].stimuli.topics, table.topics))


MEASURES = map_likeness, lay_vocabulary, expert_vocabulary, first_domain_coherence, other_domains_coherence


def _coherence(table: NamingTable, topics: range) -> torch.Tensor:
    return table.agreements_on(topics)[0] / (len(topics) * table.agents * (table.agents - 1))


def _vocabulary(table: NamingTable, lay: bool) -> torch.Tensor:
    laymen = table.games.runs.each(lambda point: point.population.lay)
    counted = (torch.arange(table.agents) < laymen[:, None]) == lay
    return (table.spoken.vocabularies.cpu() * counted).sum(1).double() / (laymen if lay else table.agents - laymen)
