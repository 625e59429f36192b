"""Ask every agent to name every topic, without changing anything.

All tallies are integers, so measures have the same bits in any batch and on any device.
"""

from functools import cached_property

import torch

from gpusom.games.batch import Games
from gpusom.lexicon.lexicon import spread

CELLS = 1 << 22  # in the largest temporary


def tally(keys: torch.Tensor, amounts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different keys in order, and the sum of the amounts for each."""
    distinct, which = keys.unique(return_inverse=True)
    return distinct, torch.zeros_like(distinct).index_add_(0, which, amounts)


def look_up(keys: torch.Tensor, values: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """The values of sorted keys, and 0 for a key that is not there."""
    if not len(keys):
        return torch.zeros_like(wanted)
    at = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
    return values[at] * (keys[at] == wanted)


class Survey:
    """Agents count through all runs, and a *row* is agent * nodes + node. Words are renumbered from 0 in each run."""

    def __init__(self, games: Games) -> None:
        self.games, self.concepts = games, games.concepts
        self.runs, self.agents, self.nodes = games.lexicon.runs, games.lexicon.agents, games.lexicon.nodes
        self.topics, self.device = self.concepts.topics.shape[1], games.engine.device

    def per_run(self, run: torch.Tensor, amounts: torch.Tensor | int = 1) -> torch.Tensor:
        """[run] float64 on the CPU: sums of integers."""
        sums = torch.zeros(self.runs, dtype=torch.int64, device=self.device)
        return sums.index_add_(0, run, amounts + torch.zeros_like(run)).cpu().double()

    @cached_property
    def categories(self) -> int:
        return int(self.concepts.categories.max()) + 1

    @cached_property
    def meanings(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Row, category, and how many topics of that category have that row as their BMU; sorted."""
        sets, cells, found = self.concepts.map_set.to(self.device), self.nodes * self.categories, []
        for agent in torch.arange(self.runs * self.agents, device=self.device).split(
            max(1, CELLS // max(cells, self.topics))
        ):
            own = sets[agent // self.agents]
            cell = self.concepts.bmus[own, agent % self.agents].long() * self.categories + self.concepts.categories[own]
            counts = cell.new_zeros(len(agent), cells).scatter_add_(1, cell, cell.new_ones(1).expand_as(cell)).view(-1)
            filled = counts.nonzero()[:, 0]
            found.append((agent[0] * self.nodes + filled // self.categories, filled % self.categories, counts[filled]))
        row, category, count = (torch.cat(column) for column in zip(*found, strict=True))
        return row, category, count

    @cached_property
    def held(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Row, word and count of every entry in the lexicons."""
        row, word, count = self.games.lexicon.by_row()
        run = row // (self.agents * self.nodes)
        self._stride = int(word.max()) + 1 if len(word) else 1
        self._alive, number = (run * self._stride + word).unique(return_inverse=True)
        self._firsts = torch.searchsorted(self._alive, torch.arange(self.runs + 1, device=self.device) * self._stride)
        return row, number - self._firsts[run], count

    @cached_property
    def alive(self) -> torch.Tensor:
        """[run]: how many different words it holds."""
        _ = self.held
        return self._firsts.diff()

    @cached_property
    def words(self) -> int:
        return max(1, int(self.alive.max()))

    @cached_property
    def answers(self) -> torch.Tensor:
        """[row]: the word that is said there, or -1. Only rows that are some topic's BMU are asked."""
        asked = self.meanings[0].unique_consecutive()
        answers = torch.full((self.runs * self.agents * self.nodes,), -1, device=self.device)
        answers[asked] = self.games.ask(asked)
        return answers

    @cached_property
    def said(self) -> torch.Tensor:
        """As `answers`, renumbered."""
        said, row = torch.full_like(self.answers, -1, dtype=torch.int32), (self.answers >= 0).nonzero()[:, 0]
        run, _ = row // (self.agents * self.nodes), self.held
        said[row] = (torch.searchsorted(self._alive, run * self._stride + self.answers[row]) - self._firsts[run]).int()
        return said

    def names(self, table: torch.Tensor, topics: slice = slice(None)) -> torch.Tensor:
        """[run, agent, topic] from `answers` or `said`."""
        bmus = self.concepts.bmus[:, :, topics][self.concepts.map_set]
        return table.view(self.runs, self.agents, self.nodes).gather(2, bmus.long())

    @cached_property
    def own_uses(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Keys (agent * words + word) * categories + category, and for how many topics that is said."""
        row, category, count = self.meanings
        word = self.said[row]
        return tally(
            ((row // self.nodes * self.words + word) * self.categories + category)[word >= 0], count[word >= 0]
        )

    @cached_property
    def uses(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The same with a run in place of the agent."""
        keys, count = self.own_uses
        return tally(self.of_run(keys), count)

    def of_run(self, keys: torch.Tensor) -> torch.Tensor:
        cells = self.words * self.categories
        return keys // (cells * self.agents) * cells + keys % cells

    @cached_property
    def evidence(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Keys as in `own_uses`, and the word's counts summed over the BMUs of the category's topics."""
        (row, word, count), (rows, category, topics) = self.held, self.meanings
        sizes = torch.bincount(rows, minlength=self.runs * self.agents * self.nodes)
        entry, within = spread(sizes[row])
        meaning = (sizes.cumsum(0) - sizes)[row[entry]] + within
        keys = (row // self.nodes * self.words + word)[entry] * self.categories + category[meaning]
        return tally(keys, count[entry] * topics[meaning])

    @cached_property
    def agreements(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.agreements_on(range(self.topics))

    def agreements_on(self, topics: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run] each: the (topic, ordered pair of agents) that agree, in all and within a community."""
        communities = self.games.runs.each(lambda point: point.population.communities).to(self.device)
        community = torch.arange(self.agents, device=self.device) * communities[:, None] // self.agents
        overall, within = torch.zeros(2, self.runs, dtype=torch.int64, device=self.device)
        bins = self.words + 1
        step = max(1, CELLS // (self.runs * max(self.agents, bins * int(communities.max()))))
        for first in topics[::step]:
            word = self.names(self.said, slice(first, min(first + step, topics.stop))).long() + 1
            counts = word.new_zeros(self.runs, int(communities.max()), bins, word.shape[2], dtype=torch.int32)
            cell = community[..., None] * bins + word
            counts.flatten(1, 2).scatter_add_(1, cell, counts.new_ones(1).expand_as(cell))
            spoken = word > 0
            within += ((counts.flatten(1, 2).gather(1, cell) - 1) * spoken).sum((1, 2))
            overall += ((counts.sum(1, dtype=torch.int32).gather(1, word) - 1) * spoken).sum((1, 2))
        return overall.cpu().double(), within.cpu().double()
