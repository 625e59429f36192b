"""Measures of a population's language. Each takes a table, and gives a float64 per run."""

import numpy as np
import torch

from gpusom.agents.population.start import words_given
from gpusom.kernels.group_by import distinct, look_up, sum_by
from gpusom.measures.blocks import Block, stride_of, union
from gpusom.measures.naming_table import NamingTable, kept
from gpusom.runtime.loop import CONSENSUS, PEAK

UNIT = 720_720  # splits evenly among up to 16 tied categories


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
    return table.vocabularies.sum(1).cpu().double() / table.agents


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
    whole_hits = table.no_counts()
    split_hits = table.no_counts()  # in units, where categories tie
    uses = table.uses
    for block in table.blocks():
        keys, evidence = table.evidence(block)
        heard, which = (keys // table.categories).unique_consecutive(return_inverse=True)
        picked = evidence == torch.zeros_like(heard).scatter_reduce_(0, which, evidence, "amax")[which]
        keys = keys[picked]
        which = which[picked]
        right = look_up(*uses, table.of_run(keys)) - look_up(*table.own_uses(block), keys)
        run = keys // (table.categories * table.words * table.agents)
        ties = which.bincount()[which]
        table.add_to(whole_hits, run, right // ties)
        table.add_to(split_hits, run, right % ties * UNIT // ties)
    hits = whole_hits.cpu().double() + split_hits.cpu().double() / UNIT
    return hits / (table.topics * table.agents * (table.agents - 1))


def top_word_share(table: NamingTable) -> torch.Tensor:
    """The commonest word's share of all that agents would say."""
    keys, counts = sum_by(table.uses[0] // table.categories, table.uses[1])
    top = counts.new_zeros(table.runs).scatter_reduce_(0, keys // table.words, counts, "amax")
    return top.cpu().double() / table.per_run(keys // table.words, counts)


def given_share(table: NamingTable) -> torch.Tensor:
    """How often an agent would name a topic with a word that was given at the start."""
    given = table.games.runs.each(words_given).to(table.device)
    named = table.no_counts()
    for block in table.blocks() if given.any() else ():
        row, _, topics = block.meanings
        run = row // (table.agents * table.nodes)
        word = table.answers(row)
        table.add_to(named, run, topics * ((word >= 0) & (word < given[run])))
    return named.cpu().double() / (table.agents * table.topics)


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
    pairs = table.no_counts()

    def words_in(block: Block) -> torch.Tensor:
        row, words, _ = block.held
        own = distinct(words.which * table.agents + row // table.nodes % table.agents)
        table.add_to(pairs, words.keys[own // table.agents] // stride_of(table.games))
        return words.keys

    alive = union(map(words_in, table.blocks()))
    return pairs.cpu().double(), table.per_run(alive // stride_of(table.games))


@kept
def _entropy(table: NamingTable, of_word: bool, of_category: bool) -> torch.Tensor:
    """In bits, over all that agents say for all topics; NaN if nobody says anything."""
    keys, counts = table.uses
    cells = table.words * table.categories
    category = keys % table.categories
    keys, counts = sum_by(keys // cells * cells + of_word * (keys % cells - category) + of_category * category, counts)
    run = keys // cells
    total = table.per_run(run, counts)
    # Logarithms come from NumPy, and are summed in fixed point.
    shares = counts.cpu().numpy() / total.numpy()[run.cpu().numpy()]
    terms = torch.from_numpy(np.rint(-shares * np.log2(shares) * 2.0**48).astype(np.int64)).to(table.device)
    return (table.per_run(run, terms) / 2.0**48).where(total > 0, torch.nan)


def _power_of_two(bits: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(np.exp2(bits.numpy()))
