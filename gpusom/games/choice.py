"""Ways for an agent to score the words near its BMU, and to pick one."""

from typing import NamedTuple

from gpusom.agents.lexicon.rows import UNCLEAR, Tally, count_at, count_of, lead, new_tally, size, tally, total, word_at
from gpusom.games.world import Agent, Knob, World, nearby, setting
from gpusom.kernels.lanes import Lane, Mask, any_lane, ratio, shift_right, where
from gpusom.kernels.streams import below, mix

OLDEST = Knob(lambda experiment: experiment.game.ties == "oldest")


class Choice(NamedTuple):
    word: Lane  # -1 for none
    score: Lane
    luck: Lane  # settles ties


def no_choice(agent: Agent) -> Choice:
    return Choice(agent.bmu * 0 - 1, agent.bmu * 0, agent.bmu * 0)


def prefer(world: World, agent: Agent, best: Choice, word: Lane, score: Lane, live: Mask) -> Choice:
    """The better of `best` and the word. A word's luck does not depend on when or how often it is met."""
    luck = where(setting(world, OLDEST, live) != 0, -word, shift_right(mix(agent.dice, word), 1))
    wins = live & (score > 0) & ((score > best.score) | ((score == best.score) & (luck > best.luck)))
    return Choice(where(wins, word, best.word), where(wins, score, best.score), where(wins, luck, best.luck))


def share(world: World, row: Lane, count: Lane, live: Mask) -> Lane:
    """A count as a share of its node's counts."""
    counts = total(world.lexicon, row, live)
    return ratio(count, where(counts > 0, counts, 1))


def highest_share(world: World, agent: Agent, live: Mask) -> Lane:
    """The word with the highest share of the counts at any one nearby node.

    The rows' summaries mostly settle it: the best share's highest and lowest word are the same one.
    """
    high, low = agent.bmu * 0, agent.bmu * 0
    for k in range(world.model.width):
        summary = lead(world.lexicon, nearby(world, agent, k, live), live)
        high, low = where(summary > high, summary, high), where((summary ^ UNCLEAR) > low, summary ^ UNCLEAR, low)
    word, best = where(high > UNCLEAR, high & UNCLEAR, -1), no_choice(agent)
    close = (word == UNCLEAR) | ((word >= 0) & (high != (low ^ UNCLEAR)))
    if any_lane(close):
        for k in range(world.model.width):
            row = nearby(world, agent, k, close)
            rival = close & (lead(world.lexicon, row, close) >> 32 == high >> 32)
            if any_lane(rival):
                best = _leaders(
                    world, agent, best, row, share(world, row, count_at(world.lexicon, row, 0, rival), rival), rival
                )
    return where(close, best.word, word)


def highest_count(world: World, agent: Agent, live: Mask) -> Lane:
    """The word with the highest count at any one nearby node."""
    top, best = agent.bmu * 0, no_choice(agent)
    for k in range(world.model.width):
        count = count_at(world.lexicon, nearby(world, agent, k, live), 0, live)
        top = where(count > top, count, top)
    for k in range(world.model.width):
        row = nearby(world, agent, k, live)
        best = _leaders(world, agent, best, row, top, (top > 0) & (count_at(world.lexicon, row, 0, live) == top))
    return best.word


def _leaders(world: World, agent: Agent, best: Choice, row: Lane, score: Lane, live: Mask) -> Choice:
    """Give each of the row's top words its chance."""
    count, place = count_at(world.lexicon, row, 0, live), row * 0
    while any_lane(live):
        best = prefer(world, agent, best, word_at(world.lexicon, row, place, live), score, live)
        place = place + 1
        live = live & (count_at(world.lexicon, row, place, place < size(world.lexicon, row, live)) == count)
    return best


class Pooled(NamedTuple):
    sums: Tally
    word: Lane  # the one with the highest


def pooled_counts(world: World, agent: Agent, live: Mask) -> Pooled:
    """Each word's counts, summed over the nearby nodes."""
    words = agent.bmu * 0
    for k in range(world.model.width):
        words = words + size(world.lexicon, nearby(world, agent, k, live), live)
    sums, best = new_tally(world.lexicon, words, live), no_choice(agent)
    for k in range(world.model.width):
        row, place = nearby(world, agent, k, live), words * 0
        more = place < size(world.lexicon, row, live)
        while any_lane(more):
            word = word_at(world.lexicon, row, place, more)
            so_far = tally(world.lexicon, sums, word, count_at(world.lexicon, row, place, more), more)
            best = prefer(world, agent, best, word, so_far, more)
            place = place + 1
            more = place < size(world.lexicon, row, more)
    return Pooled(sums, best.word)


def highest_pooled(world: World, agent: Agent, live: Mask) -> Lane:
    """The word with the highest sum of counts over the nearby nodes."""
    return pooled_counts(world, agent, live).word


def any_at_bmu(world: World, agent: Agent, live: Mask) -> Lane:
    """A word drawn uniformly from those at the BMU."""
    words = size(world.lexicon, agent.bmu, live)
    return where(words > 0, word_at(world.lexicon, agent.bmu, below(agent.dice, words), live), -1)


class Best(NamedTuple):
    row: Lane  # -1 for none
    score: Lane


def highest_score(world: World, agent: Agent, word: Lane, as_share: Mask, weight: Lane, live: Mask) -> Best:
    """Where nearby the word's count, or share, is highest; and that times `weight`. Nearer nodes win ties."""
    top, source = agent.bmu * 0, agent.bmu * 0 - 1
    for k in range(world.model.width):
        row = nearby(world, agent, k, live)
        score = _score(world, row, weight * count_of(world.lexicon, row, word, live), as_share, live)
        top, source = where(score > top, score, top), where(score > top, row, source)
    return Best(source, top)


def has_nearby(world: World, agent: Agent, word: Lane, live: Mask) -> Mask:
    seeking = live
    for k in range(world.model.width):
        if any_lane(seeking):
            seeking = seeking & (count_of(world.lexicon, nearby(world, agent, k, seeking), word, seeking) == 0)
    return live & ~seeking


def _score(world: World, row: Lane, count: Lane, as_share: Mask, live: Mask) -> Lane:
    return where(as_share, share(world, row, count, live), count)
