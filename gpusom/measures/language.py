"""Measures of a population's language. Each takes a table, and gives a float64 per run."""

import numpy as np
import torch

from gpusom.agents.population.start import words_given
from gpusom.kernels import cap
from gpusom.kernels.group_by import sum_by
from gpusom.measures.blocks import MEASURING, SORTING, Sums
from gpusom.measures.naming_table import NamingTable, kept
from gpusom.runtime.loop import CONSENSUS, PEAK


def coherence(table: NamingTable) -> torch.Tensor:
    """How often two different agents say the same word for a topic."""
    return table.agreements[0] / (table.topics * table.agents * (table.agents - 1))


def agreement_within(table: NamingTable) -> torch.Tensor:
    """Coherence among pairs from the same community."""
    return table.agreements[1] / (table.topics * _pairs_within(table))


def agreement_between(table: NamingTable) -> torch.Tensor:
    """Coherence among pairs from different communities."""
    overall, within = table.agreements
    return (overall - within) / (table.topics * (table.agents * (table.agents - 1) - _pairs_within(table)))


def active_vocabulary(table: NamingTable) -> torch.Tensor:
    """How many different words an agent would say, over all topics."""
    return table.spoken.vocabularies.sum(1).cpu().double() / table.agents


def passive_vocabulary(table: NamingTable) -> torch.Tensor:
    """How many different words an agent holds."""
    return _holdings(table)[0] / table.agents


def words_alive(table: NamingTable) -> torch.Tensor:
    """How many different words the population holds."""
    return _holdings(table)[1]


def synonymy(table: NamingTable) -> torch.Tensor:
    """2^H(word | category): the effective number of words for a category."""
    return _power_of_two(_entropy(table, True, True) - _entropy(table, False, True))


def polysemy(table: NamingTable) -> torch.Tensor:
    """2^H(category | word): the effective number of categories for a word."""
    return _power_of_two(_entropy(table, True, True) - _entropy(table, True, False))


def mutual_information(table: NamingTable) -> torch.Tensor:
    """I(word; category) in bits."""
    return (_entropy(table, True, False) + _entropy(table, False, True) - _entropy(table, True, True)).clamp(min=0)


def decoding_accuracy(table: NamingTable) -> torch.Tensor:
    """How often one agent, given another's word for a topic, picks that topic's category."""
    return table.hits() / (table.topics * table.agents * (table.agents - 1))


def top_word_share(table: NamingTable) -> torch.Tensor:
    """The commonest word's share of all that agents would say."""
    keys, counts = _counts(table, True, False)
    top = counts.new_zeros(table.runs).scatter_reduce_(0, keys // table.words, counts, "amax")
    return top.cpu().double() / table.per_run(keys // table.words, counts)


def given_share(table: NamingTable) -> torch.Tensor:
    """How often an agent would name a topic with a word that was given at the start."""
    given = table.games.runs.each(words_given).to(table.device)
    if not given.any():
        return table.no_counts().cpu().double()
    spoken = table.spoken
    oldest = table.add_to(table.no_counts(), spoken.run, spoken.word < given[spoken.run])  # which are the given ones
    keys, counts = _counts(table, True, False)
    run = keys // table.words
    return table.per_run(run, counts * (keys % table.words < oldest[run])) / (table.agents * table.topics)


def consensus_game(table: NamingTable) -> torch.Tensor:
    """The first number of games after which all have one and the same word for each topic; NaN if never."""
    game = table.games.status[:, CONSENSUS].cpu().double()
    return game.where(game >= 0, torch.nan)


def consensus(table: NamingTable) -> torch.Tensor:
    """1 if the run has reached consensus, else 0. It is not defined while maps learn."""
    return (table.games.status[:, CONSENSUS] >= 0).cpu().double() * (1 if table.games.game.has_consensus else torch.nan)


def peak_words(table: NamingTable) -> torch.Tensor:
    """The most (agent, node, word) entries held at any one time."""
    return table.games.status[:, PEAK].maximum(table.games.lexicon.held).cpu().double()


def _pairs_within(table: NamingTable) -> torch.Tensor:
    def pairs(communities: int) -> int:
        size, larger = divmod(table.agents, communities)
        return communities * size * (size - 1) + 2 * larger * size

    return table.games.runs.each(lambda point: pairs(point.population.communities)).double()


@kept
def _holdings(table: NamingTable) -> tuple[torch.Tensor, torch.Tensor]:
    """[run] each: the different (agent, word) pairs that are held, and the different words."""
    held = table.held()
    return held.vocabularies.sum(1).cpu().double(), table.per_run(held.run)


@kept
def _counts(table: NamingTable, of_word: bool, of_category: bool) -> Sums:
    """How often each word, category or pair of them comes up in all that agents say. The run is a key's first axis."""
    keys, counts = table.uses
    cap.require(SORTING * len(keys), table.device, MEASURING)
    if not of_word:
        return sum_by(keys // (table.words * table.categories) * table.categories + keys % table.categories, counts)
    return (keys, counts) if of_category else sum_by(keys // table.categories, counts)


@kept
def _entropy(table: NamingTable, of_word: bool, of_category: bool) -> torch.Tensor:
    """In bits, over all that agents say for all topics; NaN if nobody says anything."""
    keys, counts = _counts(table, of_word, of_category)
    run = keys // ((table.words if of_word else 1) * (table.categories if of_category else 1))
    total = table.per_run(run, counts)
    # Logarithms come from NumPy, and are summed in fixed point.
    shares = counts.cpu().numpy() / total.numpy()[run.cpu().numpy()]
    terms = torch.from_numpy(np.rint(-shares * np.log2(shares) * 2.0**48).astype(np.int64)).to(table.device)
    return (table.per_run(run, terms) / 2.0**48).where(total > 0, torch.nan)


def _power_of_two(bits: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(np.exp2(bits.numpy()))
