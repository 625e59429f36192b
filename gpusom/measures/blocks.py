"""Measures look at a block of agents at a time, so that they need little memory beside the population's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch

from gpusom.kernels import cap
from gpusom.kernels.group_by import ranked_pairs, sum_by
from gpusom.runtime.batch import Games

MEASURING = "the measures, which grow with population.size and games"
SORTING = 64  # bytes for each key, while keys are tallied
FEW = 1 << 18  # keys that are not worth merging before the end

Sums = tuple[torch.Tensor, torch.Tensor]  # different keys in order, and an amount for each


class Meanings(NamedTuple):
    row: torch.Tensor  # [meaning], sorted
    category: torch.Tensor  # [meaning]
    topics: torch.Tensor  # [meaning]: how many of that category have that row as their BMU


class Words(NamedTuple):
    """The words at some rows."""

    keys: torch.Tensor  # the different ones in order, each as run * `stride_of` + word
    which: torch.Tensor  # [row]: the place of its key


class Held(NamedTuple):
    row: torch.Tensor  # [entry]
    words: Words
    counts: torch.Tensor  # [entry]


def stride_of(games: Games) -> int:
    """More than any word's number."""
    return 2**62 // games.lexicon.runs


@dataclass
class Block:
    """Agents count through all runs, and a *row* is agent * nodes + node."""

    games: Games
    agents: range

    @property
    def rows(self) -> slice:
        return slice(self.agents.start * self.games.lexicon.nodes, self.agents.stop * self.games.lexicon.nodes)

    @cached_property
    def meanings(self) -> Meanings:
        stored = self.games.concepts.meanings[self.agents]
        cap.require(2 * SORTING * stored.shape[1], stored.device, MEASURING)
        row, category, topics = stored.long()
        return Meanings(row + self.rows.start, category, topics)

    @cached_property
    def held(self) -> Held:
        row, word, count = self.games.lexicon.by_row(self.agents)
        return Held(row, self._words(row, word), count)

    def replies(self) -> tuple[torch.Tensor, Words]:
        """The rows that are some topic's BMU and have a word to say, and those words."""
        asked = self.meanings.row.unique_consecutive()
        word = self.games.ask(asked)
        row = asked[word >= 0]
        return row, self._words(row, word[word >= 0])

    def _words(self, row: torch.Tensor, word: torch.Tensor) -> Words:
        lexicon = self.games.lexicon
        run, word, which = ranked_pairs(row // (lexicon.agents * lexicon.nodes), word)
        return Words(run * stride_of(self.games) + word, which)


def summed(parts: Iterable[Sums]) -> Sums:
    """One sum_by from at least one. They are merged as they come, as most keys come again and again."""
    waiting: list[Sums] = []
    count = 0
    for each in parts:
        waiting.append(each)
        count += len(each[0])
        if count > 2 * len(waiting[0][0]) + FEW:
            waiting = [_merged(waiting)]
            count = len(waiting[0][0])
    return _merged(waiting)


def union(keys: Iterable[torch.Tensor]) -> torch.Tensor:
    """Of sets of keys that are each in order."""
    return summed((each, each.new_zeros(1).expand_as(each)) for each in keys)[0]


def _merged(parts: list[Sums]) -> Sums:
    if len(parts) == 1:
        return parts[0]
    keys, amounts = zip(*parts, strict=True)
    cap.require(SORTING * sum(map(len, keys)), keys[0].device, MEASURING)
    return sum_by(torch.cat(keys), torch.cat(amounts))
