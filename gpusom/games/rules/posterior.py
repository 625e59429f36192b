"""The likelihood rule with a prior: a word's score is multiplied by its share of all the agent's counts."""

from dataclasses import replace

from gpusom.agents.lexicon.rows import count_at, size, tally, total, totals_of, word_at
from gpusom.games.choice import highest_score, no_choice, pooled_counts, prefer, share
from gpusom.games.rules import likelihood
from gpusom.games.rules.likelihood import POOLED
from gpusom.games.world import Agent, World, nearby, setting
from gpusom.kernels.lanes import Lane, Mask, any_lane, ratio, where


def choose(world: World, agent: Agent, live: Mask) -> Lane:
    """Tries the agent's words from the most used down, until no further one can win.

    The sum of all its counts divides every score alike, and is left out.
    """
    rows, pooled = world.lexicon, setting(world, POOLED, live) != 0
    near, words = pooled_counts(world, agent, live), totals_of(rows, agent.number)
    # No word's likelihood is above the fraction `above / below`.
    above, below = agent.bmu * 0, agent.bmu * 0 + 1
    for k in range(world.model.width):
        row = nearby(world, agent, k, live)
        count = count_at(rows, row, 0, live)
        higher = ~pooled & (share(world, row, count, live) > ratio(above, below))
        above, below = (
            where(pooled, above + count, where(higher, count, above)),
            where(higher, total(rows, row, live), below),
        )
    best, place, more = no_choice(agent), above * 0, above > 0
    while any_lane(more):
        word, uses = word_at(rows, words, place, more), count_at(rows, words, place, more)
        more = more & (ratio(above * uses, below) >= best.score)
        count = tally(rows, near.sums, word, 0, more)
        score, by_node = ratio(count * uses, below * 0 + 1), (count > 0) & ~pooled
        if any_lane(by_node):
            score = where(by_node, highest_score(world, agent, word, by_node, uses, by_node).score, score)
        best, place = prefer(world, agent, best, word, score, more), place + 1
        more = place < size(rows, words, more)
    return best.word


# A guessing hearer weighs one word against several things, so the word's prior cancels.
rule = replace(likelihood.rule, choose=choose, totals=True)
