"""What the measures count for each agent, in the models' language. Each function is a visitor, as in `blocks`.

A word's *key* is word * runs + run. The words that are spoken in a run also have *numbers*, from 0 up.
A *meaning* is a node and a category that some topic has as its BMU and its own.
"""

from typing import Any, NamedTuple

from gpusom.agents.lexicon.rows import Rows, count_at, of_run, prefetch_words, row_of, size, word_at
from gpusom.measures.blocks import Sizes, Workspace
from gpusom.measures.hashing import (
    AMOUNT,
    KEY,
    OTHER,
    USED,
    Counter,
    Directory,
    cell_of,
    clear,
    expect_look_up,
    is_large,
    look_up,
)

UNIT = 720_720  # splits evenly among up to 16 tied categories


class Vocabularies(NamedTuple):
    words: Any  # where they are found
    sizes: Any  # [run, agent]: the result


def count_words_said(job: Vocabularies, space: Workspace, run: int, agent: int) -> None:
    """Of the words [run, agent, node]. The counter gets their keys."""
    different = 0
    for word in job.words[run, agent]:
        if word >= 0:
            different += _is_new(space.counter, word * len(job.sizes) + run, agent)
    job.sizes[run, agent] = different


def count_words_held(job: Vocabularies, space: Workspace, run: int, agent: int) -> None:
    """Of the words in the lexicons. The counter gets their keys."""
    lexicon = of_run(job.words, run, 0)
    _expect_rows(lexicon, agent)
    different = 0
    for node in range(lexicon.nodes):
        row = row_of(lexicon, agent, node)
        for place in range(size(lexicon, row)):
            different += _is_new(space.counter, word_at(lexicon, row, place) * len(job.sizes) + run, agent)
    job.sizes[run, agent] = different


def _is_new(counter: Counter, key: int, agent: int) -> bool:
    """To this agent. A key's amount names the last who had it."""
    cell = cell_of(counter, key)
    is_new = cell[AMOUNT] != agent + 1
    cell[AMOUNT] = agent + 1
    return is_new


class Language(NamedTuple):
    sizes: Sizes
    map_set: Any  # [run]
    bmus: Any  # [map set, agent, topic]
    categories: Any  # [map set, topic]
    numbers: Directory  # of the spoken words, by key
    words: int  # the most that are spoken in any run
    said: Any  # [run, agent, node]: a word's number, or -1


class Speech(NamedTuple):
    language: Language
    answers: Any  # [run, agent, node]: a word, or -1


def count_uses(job: Speech, space: Workspace, run: int, agent: int) -> None:
    """Fill in `said`. The counter gets, by `_use`, for how many topics of each category a word is said."""
    language = job.language
    said = language.said[run, agent]
    if is_large(language.numbers):
        for word in job.answers[run, agent]:
            expect_look_up(language.numbers, word * language.sizes.runs + run)
    for node, word in enumerate(job.answers[run, agent]):
        said[node] = _number_of(language, run, word) if word >= 0 else -1
    for k in range(_list_meanings(language, space, run, agent)):
        node, category, topics = _take_meaning(language, space, run, agent, k)
        if said[node] >= 0:
            cell = cell_of(space.counter, _use(language, run, said[node], category))
            cell[AMOUNT] += topics


class Decoding(NamedTuple):
    language: Language
    lexicons: Rows
    uses: Directory  # of all agents, by `_use`
    hits: Any  # [run, agent, 2]: the result, in wholes and in `UNIT`s


def count_hits(job: Decoding, space: Workspace, run: int, agent: int) -> None:
    """For how many (other agent, topic) this one picks the topic's category, when given the other's word for it.

    It picks the category with the most evidence, or shares the hit among those that tie.
    """
    language = job.language
    counter = space.counter
    lexicon = of_run(job.lexicons, run, 0)
    _expect_words(language, lexicon, run, agent)
    _weigh_evidence(language, lexicon, space, run, agent)
    weighed = counter.state[USED]
    for place in range(weighed):
        expect_look_up(job.uses, counter.cells[place, KEY])
        evidence = counter.cells[place, AMOUNT]
        best = _best_for(language, counter, place)
        if evidence >= best[AMOUNT]:
            best[OTHER] = best[OTHER] + 1 if evidence == best[AMOUNT] else 1
            best[AMOUNT] = evidence
    wholes = 0
    units = 0
    for place in range(weighed):
        cell = counter.cells[place]
        best = _best_for(language, counter, place)
        if cell[AMOUNT] == best[AMOUNT] and cell[AMOUNT] > 0:
            right = look_up(job.uses, cell[KEY], 0) - cell[OTHER]
            ties = best[OTHER]
            if ties > 1:
                units += right % ties * UNIT // ties
                right //= ties
            wholes += right
    job.hits[run, agent, 0] = wholes
    job.hits[run, agent, 1] = units
    clear(counter)


def _weigh_evidence(language: Language, lexicon: Rows, space: Workspace, run: int, agent: int) -> None:
    """By `_use`: a spoken word's counts, summed over the BMUs of the category's topics; and the agent's own uses."""
    for k in range(_list_meanings(language, space, run, agent)):
        node, category, topics = _take_meaning(language, space, run, agent, k)
        row = row_of(lexicon, agent, node)
        for place in range(size(lexicon, row)):
            number = _number_of(language, run, word_at(lexicon, row, place))
            if number >= 0:
                cell = cell_of(space.counter, _use(language, run, number, category))
                cell[AMOUNT] += count_at(lexicon, row, place) * topics
        if language.said[run, agent, node] >= 0:
            cell = cell_of(space.counter, _use(language, run, language.said[run, agent, node], category))
            cell[OTHER] += topics


def _best_for(language: Language, counter: Counter, place: int) -> Any:
    """The cell with the most evidence for the word at this place, and how many categories have that."""
    return cell_of(counter, -1 - counter.cells[place, KEY] // language.sizes.categories)


def _number_of(language: Language, run: int, word: int) -> int:
    """Or -1, if nobody says it."""
    return look_up(language.numbers, word * language.sizes.runs + run, -1)


def _use(language: Language, run: int, number: int, category: int) -> int:
    return (run * language.words + number) * language.sizes.categories + category


def _list_meanings(language: Language, space: Workspace, run: int, agent: int) -> int:
    """List a topic of each, and give how many there are. Each must then be taken."""
    categories = language.categories[language.map_set[run]]
    meanings = 0
    for topic, node in enumerate(language.bmus[language.map_set[run], agent]):
        meaning = node * language.sizes.categories + categories[topic]
        before = space.topics_at[meaning]
        space.topics_at[meaning] = before + 1
        space.listed[meanings] = topic  # without a branch, which could not be predicted
        meanings += before == 0
    return meanings


def _take_meaning(language: Language, space: Workspace, run: int, agent: int, k: int) -> tuple[int, int, int]:
    """Its node, its category, and how many topics have it."""
    topic = space.listed[k]
    node = language.bmus[language.map_set[run], agent, topic]
    category = language.categories[language.map_set[run], topic]
    meaning = node * language.sizes.categories + category
    topics = space.topics_at[meaning]
    space.topics_at[meaning] = 0
    return node, category, topics


# Hints to a CPU, which then waits for many places in memory at once


def _expect_rows(lexicon: Rows, agent: int) -> None:
    for node in range(lexicon.nodes):
        prefetch_words(lexicon, row_of(lexicon, agent, node))


def _expect_words(language: Language, lexicon: Rows, run: int, agent: int) -> None:
    _expect_rows(lexicon, agent)
    if is_large(language.numbers):
        for node in range(lexicon.nodes):
            row = row_of(lexicon, agent, node)
            for place in range(size(lexicon, row)):
                expect_look_up(language.numbers, word_at(lexicon, row, place) * language.sizes.runs + run)
