"""The likelihood rule with a prior: a word's score is multiplied by its share of all the agent's counts.

The sum of all its counts divides every score alike, and is left out.
"""

from dataclasses import replace

from gpusom.agents.lexicon.rows import count_at, count_of, size, sum_of, top_of, totals_of, word_at
from gpusom.games.choice import Choice, most_counted, no_choice, pooled_counts, prefer, share
from gpusom.games.rules import likelihood
from gpusom.games.rules.likelihood import POOLED
from gpusom.games.world import NO_WORD, Agent, World, nearby, setting


def choose(world: World, agent: Agent) -> int:
    """Score a first guess, and then look only into the rows where another word could match it."""
    if setting(world, POOLED):
        return choose_pooled(world, agent)
    rows = world.lexicon
    totals = totals_of(rows, agent.number)
    guess = most_counted(world, agent)
    uses = count_of(rows, totals, guess)
    best = Choice(guess, 0.0)
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        top = top_of(rows, row)
        count = top.highest if top.word == guess else 0
        best = Choice(guess, max(best.score, share(world, row, count * uses)))
    most_uses = count_at(rows, totals, 0)
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        top = top_of(rows, row)
        rival = top.second if top.word == guess else top.highest
        if share(world, row, rival * most_uses) >= best.score:
            best = try_row(world, agent, best, row)
    return best.word


def try_row(world: World, agent: Agent, best: Choice, row: int) -> Choice:
    """Try the row's words from the likeliest down, until not even the highest prior would make one win."""
    rows = world.lexicon
    totals = totals_of(rows, agent.number)
    most_uses = count_at(rows, totals, 0)
    for place in range(size(rows, row)):
        count = count_at(rows, row, place)
        if share(world, row, count * most_uses) < best.score:
            break
        word = word_at(rows, row, place)
        best = prefer(world, agent, best, word, share(world, row, count * count_of(rows, totals, word)))
    return best


def choose_pooled(world: World, agent: Agent) -> int:
    """Try the agent's words from the most used down, until not even the highest likelihood would make one win."""
    rows = world.lexicon
    sums, highest = pooled_counts(world, agent)
    if highest == 0:
        return NO_WORD
    totals = totals_of(rows, agent.number)
    best = no_choice(agent)
    for place in range(size(rows, totals)):
        uses = count_at(rows, totals, place)
        if highest * uses < best.score:
            break
        word = word_at(rows, totals, place)
        best = prefer(world, agent, best, word, sum_of(rows, sums, word) * uses)
    return best.word


# A guessing hearer weighs one word against several things, so the word's prior cancels.
rule = replace(likelihood.rule, choose=choose, totals=True)
