"""Measures of the maps, of laymen against experts, and of domains. They are taken only when named."""

import torch

from gpusom.measures.survey import Survey
from gpusom.tallies import tally


def map_likeness(survey: Survey) -> torch.Tensor:
    """Of the pairs of topics that share a BMU for either of two agents, the share that do for both."""
    bmus = survey.concepts.bmus[survey.concepts.map_set].long()
    agent = torch.arange(survey.runs * survey.agents, device=survey.device).view(*bmus.shape[:2], 1)

    def pairs(cells: torch.Tensor) -> torch.Tensor:
        keys, counts = tally((agent * survey.nodes**2 + cells).flatten(), torch.ones_like(cells).flatten())
        return survey.per_run(keys // (survey.nodes**2 * survey.agents), counts * (counts - 1))

    both = pairs(bmus * survey.nodes + bmus.roll(1, 1))  # each agent with the next
    return both / (2 * pairs(bmus) - both)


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
    agent = (survey.own_uses[0] // survey.categories).unique_consecutive() // survey.words
    run = agent // survey.agents
    counted = (agent % survey.agents < laymen.to(survey.device)[run]) == lay
    return survey.per_run(run, counted.long()) / (laymen if lay else survey.agents - laymen)
