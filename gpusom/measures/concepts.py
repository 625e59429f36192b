"""Measures of the maps, of laymen against experts, and of domains. They are taken only when named."""

import torch

from gpusom.kernels.group_by import tally
from gpusom.measures.naming_table import Survey


def map_likeness(survey: Survey) -> torch.Tensor:
    """Of the pairs of topics that share a BMU for either of two agents, the share that do for both."""
    both = survey.no_counts()
    own = survey.no_counts()

    def count_pairs(sums: torch.Tensor, agent: torch.Tensor, cells: torch.Tensor) -> None:
        keys, counts = tally((agent[:, None] * survey.nodes**2 + cells).flatten(), torch.ones_like(cells).flatten())
        survey.add_to(sums, keys // (survey.nodes**2 * survey.agents), counts * (counts - 1))

    for block in survey.blocks():
        agent = survey.numbers_in(block)
        previous = agent - agent % survey.agents + (agent - 1) % survey.agents
        bmus = survey.bmus_of(agent)
        count_pairs(both, agent, bmus * survey.nodes + survey.bmus_of(previous))
        count_pairs(own, agent, bmus)
    return both.cpu().double() / (2 * own - both).cpu().double()


def lay_vocabulary(survey: Survey) -> torch.Tensor:
    """The active vocabulary of a layman."""
    return _vocabulary(survey, lay=True)


def expert_vocabulary(survey: Survey) -> torch.Tensor:
    """The active vocabulary of any other agent."""
    return _vocabulary(survey, lay=False)


def first_domain_coherence(survey: Survey) -> torch.Tensor:
    """Coherence on the topics of the first domain."""
    return _coherence(survey, range(survey.games.runs.points[0].stimuli.topics))


def other_domains_coherence(survey: Survey) -> torch.Tensor:
    """Coherence on all other topics."""
    return _coherence(survey, range(survey.games.runs.points[0].stimuli.topics, survey.topics))


MEASURES = map_likeness, lay_vocabulary, expert_vocabulary, first_domain_coherence, other_domains_coherence


def _coherence(survey: Survey, topics: range) -> torch.Tensor:
    return survey.agreements_on(topics)[0] / (len(topics) * survey.agents * (survey.agents - 1))


def _vocabulary(survey: Survey, lay: bool) -> torch.Tensor:
    laymen = survey.games.runs.each(lambda point: point.population.lay)
    counted = (torch.arange(survey.agents) < laymen[:, None]) == lay
    return (survey.vocabularies.cpu() * counted).sum(1).double() / (laymen if lay else survey.agents - laymen)
