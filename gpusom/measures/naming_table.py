"""Ask every agent to name every topic, without changing anything.

All sums are integers, so measures have the same bits in any batch and on any device.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import torch

from gpusom.kernels import cap
from gpusom.kernels.group_by import members, place_in, sum_by
from gpusom.measures.agreement import Census, pairs_in
from gpusom.measures.blocks import MEASURING, Block, Sums, stride_of, summed, union
from gpusom.runtime.batch import Games

T = TypeVar("T")


def kept(function: Callable[..., T]) -> Callable[..., T]:
    """For a function of a table that several measures call: it runs once."""

    def recalled(table: NamingTable, *arguments: Hashable) -> T:
        if (function, arguments) not in table.found:
            table.found[function, arguments] = function(table, *arguments)
        return table.found[function, arguments]

    return recalled


class NamingTable:
    """Agents count through all runs, and a *row* is agent * nodes + node. Spoken words are renumbered in each run."""

    def __init__(self, games: Games) -> None:
        self.games = games
        self.concepts = games.concepts
        self.runs = games.lexicon.runs
        self.agents = games.lexicon.agents
        self.nodes = games.lexicon.nodes
        self.topics = self.concepts.topics.shape[1]
        self.device = games.engine.device
        self.found: dict[Hashable, Any] = {}
        self._block = Block(games, range(0))

    def blocks(self) -> Iterator[Block]:
        """Only the last one stays in memory."""
        for agents in self.concepts.meanings:
            if agents != self._block.agents:
                self._block = Block(self.games, agents)
            yield self._block

    def per_run(self, run: torch.Tensor, amounts: torch.Tensor | int = 1) -> torch.Tensor:
        """[run] float64 on the CPU: sums of integers."""
        return self.add_to(self.no_counts(), run, amounts).cpu().double()

    def no_counts(self) -> torch.Tensor:
        """[run] int64"""
        return torch.zeros(self.runs, dtype=torch.int64, device=self.device)

    @staticmethod
    def add_to(sums: torch.Tensor, run: torch.Tensor, amounts: torch.Tensor | int = 1) -> torch.Tensor:
        return sums.index_add_(0, run, amounts + torch.zeros_like(run))

    @cached_property
    def categories(self) -> int:
        return int(self.concepts.categories.max()) + 1

    @property
    def said(self) -> torch.Tensor:
        """[row] int32: the new number of the word that is said there, or -1. Only topics' BMUs are asked."""
        return self._poll[0]

    @cached_property
    def words(self) -> int:
        """The most that are said in any run."""
        return max(1, int(self._firsts.diff().max()))

    @cached_property
    def _poll(self) -> tuple[torch.Tensor, torch.Tensor]:
        """`said`, and the keys of all words that are said, in order."""
        rows = self.runs * self.agents * self.nodes
        cap.require(4 * rows, self.device, MEASURING)
        said = torch.full((rows,), -1, dtype=torch.int32, device=self.device)
        replies = []
        for block in self.blocks():
            row, words = block.replies()
            said[row] = words.which.int()
            replies.append((said[block.rows], words.keys))
        spoken = union(keys for _, keys in replies)
        firsts = self._firsts_in(spoken)
        for which, keys in replies:
            numbers = torch.searchsorted(spoken, keys) - firsts[keys // stride_of(self.games)]
            which.copy_(torch.cat([numbers, numbers.new_full((1,), -1)])[which])
        return said, spoken

    @cached_property
    def _firsts(self) -> torch.Tensor:
        return self._firsts_in(self._poll[1])

    def _firsts_in(self, keys: torch.Tensor) -> torch.Tensor:
        """[run + 1]: where each run's words start among sorted keys."""
        return torch.searchsorted(keys, torch.arange(self.runs + 1, device=self.device) * stride_of(self.games))

    def answers(self, row: torch.Tensor) -> torch.Tensor:
        """As `said` at these rows, but with the words' own numbers."""
        said = self.said[row].long()
        keys = self._poll[1]
        if not len(keys):
            return said
        word = keys[self._firsts[row // (self.agents * self.nodes)] + said] % stride_of(self.games)
        return word.where(said >= 0, -1)

    def bmus_of(self, agent: torch.Tensor) -> torch.Tensor:
        """[agent, topic] int64"""
        cap.require(64 * len(agent) * self.topics, self.device, MEASURING)
        sets = self.concepts.map_set.to(self.device)
        return self.concepts.bmus[sets[agent // self.agents], agent % self.agents].long()

    def numbers_in(self, block: Block) -> torch.Tensor:
        """[agent]"""
        return torch.arange(block.agents.start, block.agents.stop, device=self.device)

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: the word that is said, or -1."""
        cap.require(8 * self.runs * self.agents * self.topics, self.device, "every agent's word for every topic")
        names = torch.empty(self.runs * self.agents, self.topics, dtype=torch.int64, device=self.device)
        for block in self.blocks():
            agent = self.numbers_in(block)
            answers = self.answers(torch.arange(block.rows.start, block.rows.stop, device=self.device))
            names[agent] = answers.view(-1, self.nodes).gather(1, self.bmus_of(agent))
        return names.view(self.runs, self.agents, self.topics)

    def own_uses(self, block: Block) -> Sums:
        """Keys (agent * words + word) * categories + category, and for how many topics that is said."""
        row, category, topics = block.meanings
        word = self.said[row]
        keys = (row // self.nodes * self.words + word) * self.categories + category
        return sum_by(keys[word >= 0], topics[word >= 0])

    @property
    def uses(self) -> Sums:
        """The same for all agents, with a run in place of the agent."""
        return self._speech[0]

    @property
    def vocabularies(self) -> torch.Tensor:
        """[run, agent]: how many different words each would say."""
        return self._speech[1]

    @cached_property
    def _speech(self) -> tuple[Sums, torch.Tensor]:
        vocabularies = torch.zeros(self.runs * self.agents, dtype=torch.int64, device=self.device)

        def uses_in(block: Block) -> Sums:
            keys, topics = self.own_uses(block)
            self.add_to(vocabularies, (keys // self.categories).unique_consecutive() // self.words)
            return sum_by(self.of_run(keys), topics)

        uses = summed(map(uses_in, self.blocks()))
        cap.require(96 * len(uses[0]), self.device, MEASURING)  # for the entropies
        return uses, vocabularies.view(self.runs, self.agents)

    def of_run(self, keys: torch.Tensor) -> torch.Tensor:
        cells = self.words * self.categories
        return keys // (cells * self.agents) * cells + keys % cells

    def evidence(self, block: Block) -> Sums:
        """Keys as in `own_uses`, and a spoken word's counts summed over the BMUs of the category's topics."""
        row, words, count = block.held
        meanings = block.meanings
        place = place_in(self._poll[1], words.keys)
        word = (place - self._firsts[words.keys // stride_of(self.games)])[words.which]
        sizes = torch.bincount(meanings.row - block.rows.start, minlength=len(block.agents) * self.nodes)
        local = row - block.rows.start
        repeats = sizes[local] * (place >= 0)[words.which]
        cap.require(96 * int(repeats.sum()), self.device, MEASURING)
        entry, within = members(repeats)
        meaning = (sizes.cumsum(0) - sizes)[local][entry] + within
        keys = (row // self.nodes * self.words + word)[entry] * self.categories + meanings.category[meaning]
        return sum_by(keys, count[entry] * meanings.topics[meaning])

    @cached_property
    def agreements(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.agreements_on(range(self.topics))

    def agreements_on(self, topics: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run] each: the (topic, ordered pair of agents) that agree, in all and within a community."""
        communities = self.games.runs.each(lambda point: point.population.communities)
        per_run = (table.to(self.device).contiguous() for table in (self.concepts.map_set, communities))
        said = self.said.view(self.runs, self.agents, -1)
        sizes = self.agents, self.nodes, self.topics, self.words
        census = Census._make((said, self.concepts.bmus, *per_run, *sizes))
        overall, within = pairs_in(census, topics, self.games.engine).cpu().double().unbind(1)
        return overall, within
