"""The three-channel maps of a batch that plays by the learning rule."""

import numpy as np
import torch

from gpusom.agents.concepts import FAR, Concepts, lay_nodes
from gpusom.games.rules.learning import first_given, numbers
from gpusom.kernels.channels import Mind, hadamard
from gpusom.maps.training import lattice_of
from gpusom.settings.runs import Runs

NO_MIND = Mind(*[0] * len(Mind._fields))
CUT = 1e-3  # nodes that would be pulled less than this do not move


class Plasticity:
    """Each run has its own map set, whose weights follow the context channel."""

    def __init__(self, runs: Runs, concepts: Concepts) -> None:
        self.concepts, first, device = concepts, runs.points[0], concepts.engine.device
        _, agents, self.nodes, self.context = concepts.weights.shape
        widths, padded = (self.context, first.channels.word_width, first.agent_width), -(-self.nodes // 8) * 8
        self.maps = concepts.weights.new_zeros(len(runs), agents, sum(widths), padded)  # [run, agent, feature, node]
        self.maps[:, :, : self.context] = FAR
        self.maps[:, :, : self.context, : self.nodes] = concepts.weights.mT
        kinds, _ = runs.kinds(lambda point: (point.channels.sigma, point.population.lay_side))
        pulls, node = torch.zeros(len(kinds), 2, padded, padded, dtype=torch.float32), np.arange(self.nodes)
        for table, (sigma, side) in zip(pulls, kinds, strict=True):
            reach = np.exp(lattice_of(first.map).distance(node[:, None], node) ** 2 / (-2 * sigma**2))
            table[:, : self.nodes, : self.nodes] = torch.from_numpy(reach * (reach > CUT))
            table[1, :, : self.nodes] *= torch.isin(torch.from_numpy(node), lay_nodes(first.map, side))
        values = runs.each(lambda p: numbers(p, kinds.index((p.channels.sigma, p.population.lay_side))), torch.float32)
        scratch = self.maps.new_zeros(len(runs), sum(widths) + padded)
        tables = pulls.to(device), scratch, values.to(device), hadamard().to(device)
        self.mind = Mind(self.maps.flatten(0, 1), *tables, *widths, padded)

    def refresh(self) -> None:
        """Bring the agents' weights and BMU tables up to date."""
        self.concepts.weights.copy_(self.maps[:, :, : self.context, : self.nodes].mT)
        self.concepts.search_again()

    def replace_agent(self, agent: torch.Tensor) -> None:
        every = torch.arange(len(agent))
        self.maps[every, agent, self.context :] = 0
        self.maps[every, agent, : self.context, : self.nodes] = self.concepts.weights[every, agent].mT


def with_given_maps(runs: Runs, concepts: Concepts) -> Concepts:
    """A map set for each run, in which the agents that are not autonomous have the last agent's map."""
    weights, views, categories = (t[concepts.map_set] for t in (concepts.weights, concepts.views, concepts.categories))
    given = torch.arange(weights.shape[1]) >= runs.each(first_given)[:, None]
    weights = torch.where(given[..., None, None].to(weights.device), weights[:, -1:], weights)
    return Concepts(concepts.engine, runs, torch.arange(len(runs)), weights, views, categories)
