"""The rule of Lindh-Knuutila, Raitio and Honkela: say the likeliest word, and count its successes."""

from gpusom.agents.lexicon.rows import add, add_at, count_of, place_of, size, totals_of
from gpusom.games.choice import highest_pooled, highest_score, highest_share
from gpusom.games.rule import Rule
from gpusom.games.world import Agent, Knob, World, nearby, setting
from gpusom.kernels.lanes import Lane, Mask, any_lane, where

POOLED = Knob(lambda experiment: experiment.game.likelihood == "pooled")
AT_SOURCE = Knob(lambda experiment: experiment.game.credit == "source")
ANYWHERE = Knob(lambda experiment: experiment.game.unknown == "lexicon")


def choose(world: World, agent: Agent, live: Mask) -> Lane:
    word, pooled = agent.bmu * 0 - 1, setting(world, POOLED, live) != 0
    if any_lane(live & ~pooled):
        word = highest_share(world, agent, live & ~pooled)
    if any_lane(pooled):
        word = where(pooled, highest_pooled(world, agent, pooled), word)
    return word


def coin(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    add(world.lexicon, speaker.bmu, word, 1, live)


def succeed(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    row, at_source = agent.bmu, setting(world, AT_SOURCE, live) != 0
    if any_lane(at_source):
        source = highest_score(world, agent, word, setting(world, POOLED, live) == 0, 1, at_source).row
        row = where(source >= 0, source, row)
    add(world.lexicon, row, word, 1, live)


def hearer_fails(world: World, hearer: Agent, word: Lane, live: Mask) -> None:
    place = place_of(world.lexicon, hearer.bmu, word, live)
    unknown = live & (place == size(world.lexicon, hearer.bmu, live))
    elsewhere = setting(world, ANYWHERE, unknown) != 0
    unknown = unknown & (count_of(world.lexicon, totals_of(world.lexicon, hearer.number), word, elsewhere) == 0)
    if any_lane(unknown):
        add_at(world.lexicon, hearer.bmu, place, word, 1, unknown)


def score(world: World, agent: Agent, word: Lane, live: Mask) -> Lane:
    pooled = setting(world, POOLED, live) != 0
    value = highest_score(world, agent, word, live, 1, live & ~pooled).score
    for k in range(world.model.width):
        value = value + count_of(world.lexicon, nearby(world, agent, k, pooled), word, pooled)
    return value


rule = Rule(choose, coin, succeed, hearer_fails, score=score, step=1)
