"""Give agents the words that they know before the first game."""

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.population.start import Given, given_of, languages_of, words_given
from gpusom.games.catalogue import game_of
from gpusom.kernels.group_by import unravel
from gpusom.settings.runs import Runs
from gpusom.stimuli import category_count


def first_entries(runs: Runs, concepts: Concepts) -> torch.Tensor:
    """As `Lexicon.fill` takes them. A game without `choose` gives its committed agents their words itself."""
    device = concepts.engine.device
    entries = [torch.zeros(0, 5, dtype=torch.int64, device=device)]
    for number, point in enumerate(runs.points):
        if words_given(point) and game_of(point).choose:
            run = (runs.point == number).nonzero()[:, 0]
            sets = concepts.map_set[run]
            if given := given_of(point):
                found = _from_table(given, point.blind, concepts, sets)
            else:
                found = _from_languages(languages_of(point).to(device), category_count(point.stimuli), concepts, sets)
            found[:, 0] = run.to(device)[found[:, 0]]
            entries.append(found)
    return torch.cat(entries)


def _from_table(given: Given, blind: int, concepts: Concepts, sets: torch.Tensor) -> torch.Tensor:
    device = concepts.engine.device
    node = torch.empty(len(sets), len(given.agent), dtype=torch.int64, device=device)
    agents, sizes = given.agent.unique(return_counts=True)
    for agent, rows in zip(agents.tolist(), given.agent.argsort(stable=True).split(sizes.tolist()), strict=True):
        seen = given.stimulus[int(agent < blind), rows].to(device)
        node[:, rows] = concepts.engine.search(concepts.weights[sets, agent], seen[None])
    columns = torch.arange(len(sets))[:, None], given.agent, node, given.word, given.times
    return torch.stack(torch.broadcast_tensors(*(column.to(device) for column in columns)), 2).flatten(0, 1)


def _from_languages(language: torch.Tensor, categories: int, concepts: Concepts, sets: torch.Tensor) -> torch.Tensor:
    """An agent holds its word for each topic's category, once, at its BMU for that topic."""
    agents, nodes = concepts.weights.shape[1:3]
    agent = (language >= 0).nonzero()[:, 0]
    row = (torch.arange(len(sets), device=agent.device)[:, None] * agents + agent)[..., None] * nodes
    cells = ((row + concepts.bmus[sets][:, agent]) * categories + concepts.categories[sets, None]).unique()
    run, agent, node, category = unravel(cells, (len(sets), agents, nodes, categories))
    return torch.stack([run, agent, node, language[agent] * categories + category, torch.ones_like(run)], 1)
