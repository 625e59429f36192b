"""Ask every agent to name every topic, without changing anything.

All tallies are integers, so measures have the same bits in any batch and on any device.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import torch

from gpusom.games.batch import Games
from gpusom.measures.agreement import Census, pairs_in
from gpusom.tallies import members, place_in, ranked, tally

T = TypeVar("T")


def kept(function: Callable[..., T]) -> Callable[..., T]:
    """For a function of a survey that several measures call: it runs once."""

    def recalled(survey: Survey, *arguments: Hashable) -> T:
        if (function, arguments) not in survey.found:
            survey.found[function, arguments] = function(survey, *arguments)
        return survey.found[function, arguments]

    return recalled


class Survey:
    """Agents count through all runs, and a *row* is agent * nodes + node. Spoken words are renumbered in each run."""

    def __init__(self, games: Games) -> None:
        self.games, self.concepts = games, games.concepts
        self.runs, self.agents, self.nodes = games.lexicon.runs, games.lexicon.agents, games.lexicon.nodes
        self.topics, self.device = self.concepts.topics.shape[1], games.engine.device
        self.found: dict[Hashable, Any] = {}

    def per_run(self, run: torch.Tensor, amounts: torch.Tensor | int = 1) -> torch.Tensor:
        """[run] float64 on the CPU: sums of integers."""
        sums = torch.zeros(self.runs, dtype=torch.int64, device=self.device)
        return sums.index_add_(0, run, amounts + torch.zeros_like(run)).cpu().double()

    @cached_property
    def categories(self) -> int:
        return int(self.concepts.categories.max()) + 1

    @cached_property
    def held(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Row, key and count of every entry in the lexicons. A key is word * runs + run."""
        row, word, count = self.games.lexicon.by_row()
        return row, self._keys(row, word), count

    @cached_property
    def alive(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The different keys that are held, and which of them each entry has."""
        return ranked(self.held[1])

    @cached_property
    def answers(self) -> torch.Tensor:
        """[row]: the word that is said there, or -1. Only rows that are some topic's BMU are asked."""
        return self._by_row(*self._replies)

    @cached_property
    def said(self) -> torch.Tensor:
        """As `answers`, renumbered."""
        _, numbers, which = self._spoken
        return self._by_row(self._replies[0], numbers.index_select(0, which).int())

    @cached_property
    def words(self) -> int:
        """The most that are said in any run."""
        return int(self._spoken[1].max()) + 1 if len(self._spoken[1]) else 1

    @cached_property
    def _replies(self) -> tuple[torch.Tensor, torch.Tensor]:
        asked = self.concepts.meanings[0].unique_consecutive()
        words = self.games.ask(asked)
        return asked[words >= 0], words[words >= 0]

    @cached_property
    def _spoken(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The different keys that are said, the new number of each, and which of them each reply has."""
        keys, which = ranked(self._keys(*self._replies))
        run, order = (keys % self.runs).sort(stable=True)
        return keys, torch.empty_like(keys).index_copy_(0, order, members(run.bincount())[1]), which

    def _keys(self, row: torch.Tensor, word: torch.Tensor) -> torch.Tensor:
        return word * self.runs + row // (self.agents * self.nodes)

    def _by_row(self, row: torch.Tensor, word: torch.Tensor) -> torch.Tensor:
        return word.new_full((self.runs * self.agents * self.nodes,), -1).index_copy_(0, row, word)

    def names(self) -> torch.Tensor:
        """[run, agent, topic]: as `answers`."""
        bmus = self.concepts.bmus[self.concepts.map_set]
        return self.answers.view(self.runs, self.agents, self.nodes).gather(2, bmus.long())

    @cached_property
    def own_uses(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Keys (agent * words + word) * categories + category, and for how many topics that is said."""
        row, category, count = self.concepts.meanings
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
        """Keys as in `own_uses`, and a spoken word's counts summed over the BMUs of the category's topics."""
        (row, key, count), (rows, category, topics), (spoken, numbers, _) = (
            self.held,
            self.concepts.meanings,
            self._spoken,
        )
        sizes, place = torch.bincount(rows, minlength=self.runs * self.agents * self.nodes), place_in(spoken, key)
        entry, within = members(sizes.index_select(0, row) * (place >= 0))
        row, place, count = (column.index_select(0, entry) for column in (row, place, count))
        meaning = (sizes.cumsum(0) - sizes).index_select(0, row) + within
        keys = (row // self.nodes * self.words + numbers[place]) * self.categories + category[meaning]
        return tally(keys, count * topics[meaning])

    @cached_property
    def agreements(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.agreements_on(range(self.topics))

    def agreements_on(self, topics: range) -> tuple[torch.Tensor, torch.Tensor]:
        """[run] each: the (topic, ordered pair of agents) that agree, in all and within a community."""
        communities = self.games.runs.each(lambda point: point.population.communities)
        per_run = (table.to(self.device).contiguous() for table in (self.concepts.map_set, communities))
        said, sizes = self.said.view(self.runs, self.agents, -1), (self.agents, self.nodes, self.topics, self.words)
        census = Census._make((said, self.concepts.bmus, *per_run, *sizes))
        overall, within = pairs_in(census, topics, self.games.engine).cpu().double().unbind(1)
        return overall, within
