"""The likelihood rule with a prior: a word's score is multiplied by its share of all the agent's counts."""

from dataclasses import replace

from gpusom.agents.lexicon.rows import count_at, size, sum_of, total, totals_of, word_at
from gpusom.games.choice import highest_nearby_share, no_choice, pooled_counts, prefer, share
from gpusom.games.rules import likelihood
from gpusom.games.rules.likelihood import POOLED
from gpusom.games.world import NO_WORD, Agent, World, nearby, setting


def choose(world: World, agent: Agent) -> int:
    """Try the agent's words from the most used down, until no further one can win.

    The sum of all its counts divides every score alike, and is left out.
    """
    rows = world.lexicon
    numerator, denominator = highest_likelihood(world, agent)
    if numerator == 0:
        return NO_WORD
    sums = pooled_counts(world, agent).sums
    totals = totals_of(rows, agent.number)
    best = no_choice(agent)
    for place in range(size(rows, totals)):
        word = word_at(rows, totals, place)
        uses = count_at(rows, totals, place)
        if numerator * uses / denominator < best.score:
            break
        pooled = sum_of(rows, sums, word)
        if pooled > 0:
            score = pooled * uses if setting(world, POOLED) else highest_nearby_share(world, agent, word, uses)
            best = prefer(world, agent, best, word, score)
    return best.word


def highest_likelihood(world: World, agent: Agent) -> tuple[int, int]:
    """A fraction that no word's likelihood is above."""
    numerator = 0
    denominator = 1
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        count = count_at(world.lexicon, row, 0)
        if setting(world, POOLED):
            numerator += count
        elif share(world, row, count) > numerator / denominator:
            numerator = count
            denominator = total(world.lexicon, row)
    return numerator, denominator


# A guessing hearer weighs one word against several things, so the word's prior cancels.
rule = replace(likelihood.rule, choose=choose, totals=True)
