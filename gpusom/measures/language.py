"""Measures of a population's language. Each takes a survey, and gives a float64 per run."""

import numpy as np
import torch

from gpusom.agents.population.start import words_given
from gpusom.kernels.group_by import distinct, look_up, tally
from gpusom.measures.blocks import Block, stride_of, union
from gpusom.measures.naming_table import Survey, kept
from gpusom.runtime.loop import CONSENSUS, PEAK

UNIT = 720_720  # splits evenly among up to 16 tied categories


def coherence(survey: Survey) -> torch.Tensor:
    """How often two different agents say the same word for a topic."""
    return survey.agreements[0] / (survey.topics * survey.agents * (survey.agents - 1))


def agreement_within(survey: Survey) -> torch.Tensor:
    """Coherence among pairs from the same community."""
    return survey.agreements[1] / (survey.topics * _pairs_within(survey))


def agreement_between(survey: Survey) -> torch.Tensor:
    """Coherence among pairs from different communities."""
    overall, within = survey.agreements
    return (overall - within) / (survey.topics * (survey.agents * (survey.agents - 1) - _pairs_within(survey)))


def active_vocabulary(survey: Survey) -> torch.Tensor:
    """How many different words an agent would say, over all topics."""
    return survey.vocabularies.sum(1).cpu().double() / survey.agents


def passive_vocabulary(survey: Survey) -> torch.Tensor:
    """How many different words an agent holds."""
    return _holdings(survey)[0] / survey.agents


def words_alive(survey: Survey) -> torch.Tensor:
    """How many different words the population holds."""
    return _holdings(survey)[1]


def synonymy(survey: Survey) -> torch.Tensor:
    """2^H(word | category): the effective number of words for a category."""
    return _power_of_two(_entropy(survey, True, True) - _entropy(survey, False, True))


def polysemy(survey: Survey) -> torch.Tensor:
    """2^H(category | word): the effective number of categories for a word."""
    return _power_of_two(_entropy(survey, True, True) - _entropy(survey, True, False))


def mutual_information(survey: Survey) -> torch.Tensor:
    """I(word; category) in bits."""
    return (_entropy(survey, True, False) + _entropy(survey, False, True) - _entropy(survey, True, True)).clamp(min=0)


def decoding_accuracy(survey: Survey) -> torch.Tensor:
    """How often one agent, given another's word for a topic, picks that topic's category."""
    whole_hits = survey.no_counts()
    split_hits = survey.no_counts()  # in units, where categories tie
    uses = survey.uses
    for block in survey.blocks():
        keys, evidence = survey.evidence(block)
        heard, which = (keys // survey.categories).unique_consecutive(return_inverse=True)
        picked = evidence == torch.zeros_like(heard).scatter_reduce_(0, which, evidence, "amax")[which]
        keys = keys[picked]
        which = which[picked]
        right = look_up(*uses, survey.of_run(keys)) - look_up(*survey.own_uses(block), keys)
        run = keys // (survey.categories * survey.words * survey.agents)
        ties = which.bincount()[which]
        survey.add_to(whole_hits, run, right // ties)
        survey.add_to(split_hits, run, right % ties * UNIT // ties)
    hits = whole_hits.cpu().double() + split_hits.cpu().double() / UNIT
    return hits / (survey.topics * survey.agents * (survey.agents - 1))


def top_word_share(survey: Survey) -> torch.Tensor:
    """The commonest word's share of all that agents would say."""
    keys, counts = tally(survey.uses[0] // survey.categories, survey.uses[1])
    top = counts.new_zeros(survey.runs).scatter_reduce_(0, keys // survey.words, counts, "amax")
    return top.cpu().double() / survey.per_run(keys // survey.words, counts)


def given_share(survey: Survey) -> torch.Tensor:
    """How often an agent would name a topic with a word that was given at the start."""
    given = survey.games.runs.each(words_given).to(survey.device)
    named = survey.no_counts()
    for block in survey.blocks() if given.any() else ():
        row, _, topics = block.meanings
        run = row // (survey.agents * survey.nodes)
        word = survey.answers(row)
        survey.add_to(named, run, topics * ((word >= 0) & (word < given[run])))
    return named.cpu().double() / (survey.agents * survey.topics)


def consensus_game(survey: Survey) -> torch.Tensor:
    """The first number of games after which all have one and the same word for each topic; NaN if never."""
    game = survey.games.status[:, CONSENSUS].cpu().double()
    return game.where(game >= 0, torch.nan)


def consensus(survey: Survey) -> torch.Tensor:
    """1 if the run has reached consensus, else 0. It is not defined while maps learn."""
    return (survey.games.status[:, CONSENSUS] >= 0).cpu().double() * (torch.nan if survey.games.plasticity else 1)


def peak_words(survey: Survey) -> torch.Tensor:
    """The most (agent, node, word) entries held at any one time."""
    return survey.games.status[:, PEAK].maximum(survey.games.lexicon.held).cpu().double()


def _pairs_within(survey: Survey) -> torch.Tensor:
    def pairs(communities: int) -> int:
        size, larger = divmod(survey.agents, communities)
        return communities * size * (size - 1) + 2 * larger * size

    return survey.games.runs.each(lambda point: pairs(point.population.communities)).double()


@kept
def _holdings(survey: Survey) -> tuple[torch.Tensor, torch.Tensor]:
    """[run] each: the different (agent, word) pairs that are held, and the different words."""
    pairs = survey.no_counts()

    def words_in(block: Block) -> torch.Tensor:
        row, words, _ = block.held
        own = distinct(words.which * survey.agents + row // survey.nodes % survey.agents)
        survey.add_to(pairs, words.keys[own // survey.agents] // stride_of(survey.games))
        return words.keys

    alive = union(map(words_in, survey.blocks()))
    return pairs.cpu().double(), survey.per_run(alive // stride_of(survey.games))


@kept
def _entropy(survey: Survey, of_word: bool, of_category: bool) -> torch.Tensor:
    """In bits, over all that agents say for all topics; NaN if nobody says anything."""
    keys, counts = survey.uses
    cells = survey.words * survey.categories
    category = keys % survey.categories
    keys, counts = tally(keys // cells * cells + of_word * (keys % cells - category) + of_category * category, counts)
    run = keys // cells
    total = survey.per_run(run, counts)
    # Logarithms come from NumPy, and are summed in fixed point.
    shares = counts.cpu().numpy() / total.numpy()[run.cpu().numpy()]
    terms = torch.from_numpy(np.rint(-shares * np.log2(shares) * 2.0**48).astype(np.int64)).to(survey.device)
    return (survey.per_run(run, terms) / 2.0**48).where(total > 0, torch.nan)


def _power_of_two(bits: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(np.exp2(bits.numpy()))
