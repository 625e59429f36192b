"""Ways for an agent to score the words near its BMU, and to pick one."""

from collections.abc import Callable
from typing import NamedTuple

from gpusom.agents.lexicon.rows import (
    UNCLEAR,
    Rows,
    Stretch,
    add_to_sum,
    count_at,
    count_of,
    entry_in,
    holds,
    lead,
    new_sums,
    size,
    stretch_of,
    summary,
    top_of,
    total,
    vouching_for,
    word_at,
)
from gpusom.games.declarations import is_chosen
from gpusom.games.world import NO_WORD, Agent, World, below, nearby, setting
from gpusom.kernels.compiler.pairs import keep_highest, maxima_from, maxima_of
from gpusom.kernels.compiler.primitives import SMALLEST, parallel_range
from gpusom.kernels.streams import counter_of, mix

OLDEST_WINS = is_chosen("game.ties", "oldest")
HIGHEST_MERIT = (1 << 31) - 1

Score = Callable[[World, int, int], float]  # (world, row, count)


class Choice(NamedTuple):
    word: int
    score: float


def no_choice(agent: Agent) -> Choice:
    """Where a search for the best word starts. Pass it through `prefer` for each word, and then read its `word`."""
    return Choice(NO_WORD, 0)


def prefer(world: World, agent: Agent, best: Choice, word: int, score: float) -> Choice:
    """The better of `best` and the word, which needs a score above 0.

    A word's tie-break does not depend on when or how often it is met.
    """
    wins = score > best.score
    if (score == best.score) & (word != best.word) & (score > 0):
        wins = _tie_break(world, agent, word) > _tie_break(world, agent, best.word)
    return Choice(word if wins else best.word, max(best.score, score))


def _tie_break(world: World, agent: Agent, word: int) -> int:
    return -word if setting(world, OLDEST_WINS) else mix(agent.key, word) ^ SMALLEST


def _word_with(world: World, agent: Agent, tie_break: int) -> int:
    """No two words have the same."""
    return -tie_break if setting(world, OLDEST_WINS) else counter_of(agent.key, tie_break ^ SMALLEST)


def ratio(part: float, whole: float) -> float:
    """Their quotient, and 0 for a part of nothing."""
    return part / (whole if whole != 0 else 1)


def share(world: World, row: int, count: int) -> float:
    """A count as a share of its node's counts."""
    return ratio(count, total(world.lexicon, row))


def highest_share(world: World, agent: Agent) -> int:
    """The word with the highest share of the counts at any one nearby node."""
    return _best_at_one_node(world, agent, share, lead)


def highest_count(world: World, agent: Agent) -> int:
    """The word with the highest count at any one nearby node."""
    return _best_at_one_node(world, agent, _as_it_is, _summary_by_count)


def _as_it_is(world: World, row: int, count: int) -> float:
    return count


def _summary_by_count(rows: Rows, row: int) -> int:
    top = top_of(rows, row)
    return summary(top, min(top.highest, HIGHEST_MERIT))


def _best_at_one_node(world: World, agent: Agent, score: Score, summary_of: Callable[[Rows, int], int]) -> int:
    """The rows' summaries mostly settle it: the best merit's highest and lowest word are the same one."""
    rows = vouching_for(world.lexicon, agent.number)
    world = world._replace(lexicon=rows)
    extremes = maxima_from(0)
    for k in range(world.model.width):
        extremes = keep_highest(extremes, summary_of(rows, nearby(world, agent, k)), UNCLEAR)
    highest, lowest = maxima_of(extremes)  # the latter with its word's bits flipped
    if highest <= UNCLEAR:
        return NO_WORD
    if highest == lowest ^ UNCLEAR and highest & UNCLEAR != UNCLEAR:
        return highest & UNCLEAR
    best = no_choice(agent)
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        if summary_of(rows, row) >> 32 == highest >> 32:
            best = prefer(world, agent, best, _top_word(world, agent, row), score(world, row, count_at(rows, row, 0)))
    return best.word


def _top_word(world: World, agent: Agent, row: int) -> int:
    """Of the words with the row's highest count, the one that wins the tie."""
    rows = world.lexicon
    top = top_of(rows, row)
    if top.highest > top.second:
        return top.word
    return _break_tie(world, agent, stretch_of(rows, row), top.highest)


def _break_tie(world: World, agent: Agent, stretch: Stretch, tied_count: int) -> int:
    """Among the words that have this count."""
    highest = SMALLEST
    for place in parallel_range(stretch.length):
        word, count = entry_in(world.lexicon, stretch, place)
        tie_break = _tie_break(world, agent, word)
        highest = max(highest, tie_break if count == tied_count else SMALLEST)
    return _word_with(world, agent, highest)


class Pooled(NamedTuple):
    sums: Stretch
    highest: int


def pooled_counts(world: World, agent: Agent) -> Pooled:
    """Each word's counts, summed over the nearby nodes."""
    rows = world.lexicon
    words = 0
    for k in range(world.model.width):
        words += size(rows, nearby(world, agent, k))
    sums = new_sums(rows, words)
    highest = 0
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        for place in range(size(rows, row)):
            highest = max(highest, add_to_sum(rows, sums, word_at(rows, row, place), count_at(rows, row, place)))
    return Pooled(sums, highest)


def most_counted(world: World, agent: Agent) -> int:
    """One of the words with the highest count at any one nearby node, as a first guess at the best."""
    word = NO_WORD
    highest = 0
    for k in range(world.model.width):
        top = top_of(world.lexicon, nearby(world, agent, k))
        word = top.word if top.highest > highest else word
        highest = max(highest, top.highest)
    return word


def highest_pooled(world: World, agent: Agent) -> int:
    """The word with the highest sum of counts over the nearby nodes.

    Mostly the rows' top words settle it, as one of them has more than any rival could have.
    """
    rows = world.lexicon
    candidate = most_counted(world, agent)
    margin = 0
    for k in range(world.model.width):
        top = top_of(rows, nearby(world, agent, k))
        margin += top.highest - top.second if top.word == candidate else -top.highest
    if margin > 0:
        return candidate
    sums, highest = pooled_counts(world, agent)
    return _break_tie(world, agent, sums, highest) if highest > 0 else NO_WORD


def any_at_bmu(world: World, agent: Agent) -> int:
    """A word drawn uniformly from those at the BMU."""
    words = size(world.lexicon, agent.bmu)
    return word_at(world.lexicon, agent.bmu, below(agent.key, words)) if words > 0 else NO_WORD


def highest_nearby_count(world: World, agent: Agent, word: int) -> int:
    top = 0
    for k in range(world.model.width):
        top = max(top, count_of(world.lexicon, nearby(world, agent, k), word))
    return top


def highest_nearby_share(world: World, agent: Agent, word: int) -> float:
    """The word's highest share of the counts at any one nearby node."""
    top = 0.0
    if not has_nearby(world, agent, word):  # which is quicker to find out
        return top
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        top = max(top, share(world, row, count_of(world.lexicon, row, word)))
    return top


def has_nearby(world: World, agent: Agent, word: int) -> bool:
    """Whether the agent holds the word at any node within the radius of its BMU."""
    k = 0
    while k < world.model.width and not holds(world.lexicon, nearby(world, agent, k), word):
        k += 1
    return k < world.model.width
