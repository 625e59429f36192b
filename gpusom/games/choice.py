"""Ways for an agent to score the words near its BMU, and to pick one."""

from typing import NamedTuple

from gpusom.agents.lexicon.rows import (
    UNCLEAR,
    Sums,
    add_to_sum,
    count_at,
    count_of,
    lead,
    new_sums,
    size,
    total,
    word_at,
)
from gpusom.games.declarations import is_chosen
from gpusom.games.world import NO_WORD, Agent, World, below, nearby, setting
from gpusom.kernels.compiler.primitives import shift_right
from gpusom.kernels.streams import mix

OLDEST_WINS = is_chosen("game.ties", "oldest")


class Choice(NamedTuple):
    word: int
    score: float
    tie_break: int


def no_choice(agent: Agent) -> Choice:
    """Where a search for the best word starts. Pass it through `prefer` for each word, and then read its `word`."""
    return Choice(NO_WORD, 0, 0)


def prefer(world: World, agent: Agent, best: Choice, word: int, score: float) -> Choice:
    """The better of `best` and the word, which needs a score above 0.

    A word's tie-break does not depend on when or how often it is met.
    """
    tie_break = -word if setting(world, OLDEST_WINS) else shift_right(mix(agent.key, word), 1)
    wins = score > best.score or (score == best.score and score > 0 and tie_break > best.tie_break)
    return Choice(word, score, tie_break) if wins else best


def ratio(part: float, whole: float) -> float:
    """Their quotient, and 0 for a part of nothing."""
    return part / (whole if whole != 0 else 1)


def share(world: World, row: int, count: int) -> float:
    """A count as a share of its node's counts."""
    return ratio(count, total(world.lexicon, row))


def highest_share(world: World, agent: Agent) -> int:
    """The word with the highest share of the counts at any one nearby node.

    The rows' summaries mostly settle it: the best share's highest and lowest word are the same one.
    """
    highest = 0
    lowest = 0  # with its word's bits flipped
    for k in range(world.model.width):
        summary = lead(world.lexicon, nearby(world, agent, k))
        highest = max(highest, summary)
        lowest = max(lowest, summary ^ UNCLEAR)
    if highest <= UNCLEAR:
        return NO_WORD
    if highest == lowest ^ UNCLEAR and highest & UNCLEAR != UNCLEAR:
        return highest & UNCLEAR
    best = no_choice(agent)
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        if lead(world.lexicon, row) >> 32 == highest >> 32:
            best = _top_words(world, agent, best, row, share(world, row, count_at(world.lexicon, row, 0)))
    return best.word


def highest_count(world: World, agent: Agent) -> int:
    """The word with the highest count at any one nearby node."""
    top = 0
    for k in range(world.model.width):
        top = max(top, count_at(world.lexicon, nearby(world, agent, k), 0))
    best = no_choice(agent)
    if top > 0:
        for k in range(world.model.width):
            row = nearby(world, agent, k)
            if count_at(world.lexicon, row, 0) == top:
                best = _top_words(world, agent, best, row, top)
    return best.word


def _top_words(world: World, agent: Agent, best: Choice, row: int, score: float) -> Choice:
    """Give each of the words with the row's highest count its chance."""
    rows = world.lexicon
    count = count_at(rows, row, 0)
    place = 0
    more = True
    while more:
        best = prefer(world, agent, best, word_at(rows, row, place), score)
        place += 1
        more = place < size(rows, row) and count_at(rows, row, place) == count
    return best


class Pooled(NamedTuple):
    sums: Sums
    word: int  # the one with the highest


def pooled_counts(world: World, agent: Agent) -> Pooled:
    """Each word's counts, summed over the nearby nodes."""
    rows = world.lexicon
    words = 0
    for k in range(world.model.width):
        words += size(rows, nearby(world, agent, k))
    sums = new_sums(rows, words)
    best = no_choice(agent)
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        for place in range(size(rows, row)):
            word = word_at(rows, row, place)
            best = prefer(world, agent, best, word, add_to_sum(rows, sums, word, count_at(rows, row, place)))
    return Pooled(sums, best.word)


def highest_pooled(world: World, agent: Agent) -> int:
    """The word with the highest sum of counts over the nearby nodes."""
    return pooled_counts(world, agent).word


def any_at_bmu(world: World, agent: Agent) -> int:
    """A word drawn uniformly from those at the BMU."""
    words = size(world.lexicon, agent.bmu)
    return word_at(world.lexicon, agent.bmu, below(agent.key, words)) if words > 0 else NO_WORD


def highest_nearby_count(world: World, agent: Agent, word: int) -> int:
    top = 0
    for k in range(world.model.width):
        top = max(top, count_of(world.lexicon, nearby(world, agent, k), word))
    return top


def highest_nearby_share(world: World, agent: Agent, word: int, weight: int = 1) -> float:
    """The word's highest share of the counts at any one nearby node, times a weight."""
    top = 0.0
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        top = max(top, share(world, row, weight * count_of(world.lexicon, row, word)))
    return top


def has_nearby(world: World, agent: Agent, word: int) -> bool:
    """Whether the agent holds the word at any node within the radius of its BMU."""
    k = 0
    while k < world.model.width and count_of(world.lexicon, nearby(world, agent, k), word) == 0:
        k += 1
    return k < world.model.width
