"""Ask every agent to name every topic, without changing anything.

All sums are integers, so measures have the same bits in any batch and on any device.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch

from gpusom.agents.lexicon.packing import fitting
from gpusom.kernels import cap, memory
from gpusom.kernels.engine import Engine
from gpusom.kernels.group_by import agent_blocks, members
from gpusom.measures import counting
from gpusom.measures.agreement import Census, pairs_in
from gpusom.measures.blocks import MEASURING, SORTING, Sizes, Sums, Visitor, summed, visit
from gpusom.measures.counting import Decoding, Language, Speech, Vocabularies
from gpusom.measures.hashing import Directory
from gpusom.runtime.batch import Games


def kept[T](function: Callable[..., T]) -> Callable[..., T]:
    """For a function of a table that several measures call: it runs once."""

    def recalled(table: NamingTable, *arguments: Hashable) -> T:
        if (function, arguments) not in table.found:
            table.found[function, arguments] = function(table, *arguments)
        return table.found[function, arguments]

    return recalled


class Words(NamedTuple):
    run: torch.Tensor  # [word]: the different ones of each run, oldest first
    word: torch.Tensor  # [word]
    vocabularies: torch.Tensor  # [run, agent]: how many different ones each has


class _Poll(NamedTuple):
    spoken: Words
    language: Language
    uses: Sums


class NamingTable:
    """Each run's spoken words are numbered from 0, oldest first."""

    def __init__(self, games: Games) -> None:
        self.games = games
        self.concepts = games.concepts
        self.runs = games.lexicon.runs
        self.agents = games.lexicon.agents
        self.nodes = games.lexicon.nodes
        self.topics = self.concepts.topics.shape[1]
        self.device = games.engine.device
        self.found: dict[Hashable, Any] = {}
        # Counting runs none of the model's code, so it has no need of the slow engines.
        self._engine = Engine("numba", self.device) if self.device.type == "cpu" else games.engine
        self._rows = self.runs * self.agents * self.nodes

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

    def blocks(self) -> Iterator[torch.Tensor]:
        """[agent]: a few at a time, counted through all runs."""
        for block in agent_blocks(self.runs * self.agents, max(self.nodes, self.topics), self.device.type != "cpu"):
            yield torch.arange(block.start, block.stop, device=self.device)

    def bmus_of(self, agent: torch.Tensor) -> torch.Tensor:
        """[agent, topic] int64"""
        cap.require(64 * len(agent) * self.topics, self.device, MEASURING)
        return self.concepts.bmus[self._map_set[agent // self.agents], agent % self.agents].long()

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: the word that is said, or -1."""
        cap.require(8 * self.runs * self.agents * self.topics, self.device, "every agent's word for every topic")
        names = torch.empty(self.runs * self.agents, self.topics, dtype=torch.int64, device=self.device)
        answers = self.games.words_at(self.concepts.bmus).flatten(0, 1)
        for agent in self.blocks():
            names[agent] = answers[agent].gather(1, self.bmus_of(agent)).long()
        return names.view(self.runs, self.agents, self.topics)

    @property
    def spoken(self) -> Words:
        return self._poll.spoken

    def held(self) -> Words:
        return self._words(counting.count_words_held, self.games.lexicon.rows(False, False))

    @property
    def words(self) -> int:
        """The most that are spoken in any run."""
        return self._poll.language.words

    @property
    def uses(self) -> Sums:
        """Keys (run * words + number) * categories + category in order, and for how many (agent, topic) it is said."""
        return self._poll.uses

    def hits(self) -> torch.Tensor:
        """[run] float64 on the CPU: the (topic, ordered pair of agents) where one decodes the other's word rightly."""
        hits = torch.empty(self.runs, self.agents, 2, dtype=torch.int64, device=self.device)
        job = Decoding(self._poll.language, self.games.lexicon.rows(False, False), self._directory(*self.uses), hits)
        for _ in self._visit(counting.count_hits, job):
            pass
        wholes, units = hits.sum(1).cpu().double().unbind(1)
        return wholes + units / counting.UNIT

    @cached_property
    def agreements(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.agreements_on(range(self.topics))

    def agreements_on(self, topics: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run] each: the (topic, ordered pair of agents) that agree, in all and within a community."""
        communities = self.games.runs.each(lambda point: point.population.communities).to(self.device).contiguous()
        sizes = self.agents, self.nodes, self.topics, self.words
        census = Census(self._poll.language.said, self.concepts.bmus, self._map_set, communities, *sizes)
        overall, within = pairs_in(census, topics, self._engine).cpu().double().unbind(1)
        return overall, within

    @cached_property
    def _poll(self) -> _Poll:
        cap.require(2 * 4 * self._rows, self.device, MEASURING)
        answers = self.games.words_at(self.concepts.bmus)
        spoken = self._words(counting.count_words_said, answers)
        per_run = torch.bincount(spoken.run, minlength=self.runs)
        language = Language(
            sizes=self._sizes,
            map_set=self._map_set,
            bmus=self.concepts.bmus,
            categories=self.concepts.categories.contiguous(),
            numbers=self._directory(spoken.word * self.runs + spoken.run, members(per_run)[1]),
            words=max(1, int(per_run.max())),
            said=memory.empty(answers.shape, torch.int32, self.device),
        )
        table = self._table(self.runs * language.words * self.categories, fitting(self.agents * self.topics))
        uses = summed(self._visit(counting.count_uses, Speech(language, answers)), table)
        return _Poll(spoken, language, uses)

    def _words(self, visitor: Visitor, where: Any) -> Words:
        vocabularies = torch.empty(self.runs, self.agents, dtype=torch.int64, device=self.device)
        keys = summed(self._visit(visitor, Vocabularies(where, vocabularies)), self._table(self._rows, torch.bool))[0]
        run, order = (keys % self.runs).sort(stable=True)
        return Words(run, keys[order] // self.runs, vocabularies)

    def _table(self, keys: int, dtype: torch.dtype) -> torch.Tensor:
        """Zeros for the lowest of so many keys, in a small share of the memory that the lexicons take."""
        cells = min(keys, self._rows)
        cap.require(cells * dtype.itemsize, self.device, MEASURING)
        return memory.empty((cells,), dtype, self.device).zero_()

    def _directory(self, keys: torch.Tensor, values: torch.Tensor) -> Directory:
        cap.require(2 * SORTING * len(keys), self.device, MEASURING)
        return Directory.of(keys, values)

    def _visit(self, visitor: Visitor, job: Any) -> Iterator[Sums]:
        return visit(visitor, job, self._sizes, self._engine)

    @property
    def _sizes(self) -> Sizes:
        return Sizes(self.runs, self.agents, self.nodes, self.topics, self.categories)

    @cached_property
    def _map_set(self) -> torch.Tensor:
        return self.concepts.map_set.to(self.device).contiguous()
