"""The rule of Lindh-Knuutila, Raitio and Honkela: say the likeliest word, and count its successes."""

from gpusom.agents.lexicon.rows import add, add_at, count_of, place_of, size, totals_of
from gpusom.games.choice import highest_nearby_share, highest_pooled, highest_share, share
from gpusom.games.declarations import is_chosen
from gpusom.games.rule import Rule
from gpusom.games.world import Agent, World, nearby, setting

POOLED = is_chosen("game.likelihood", "pooled")
CREDIT_AT_SOURCE = is_chosen("game.credit", "source")
KNOWN_ANYWHERE = is_chosen("game.unknown", "lexicon")


def choose(world: World, agent: Agent) -> int:
    if setting(world, POOLED):
        return highest_pooled(world, agent)
    return highest_share(world, agent)


def coin(world: World, speaker: Agent, word: int) -> None:
    add(world.lexicon, speaker.bmu, word, 1)


def succeed(world: World, agent: Agent, word: int) -> None:
    row = source_of(world, agent, word) if setting(world, CREDIT_AT_SOURCE) else agent.bmu
    add(world.lexicon, row, word, 1)


def hearer_fails(world: World, hearer: Agent, word: int) -> None:
    rows = world.lexicon
    place = place_of(rows, hearer.bmu, word)
    known = place < size(rows, hearer.bmu)
    if rows.has_totals and setting(world, KNOWN_ANYWHERE):
        known = known or count_of(rows, totals_of(rows, hearer.number), word) > 0
    if not known:
        add_at(rows, hearer.bmu, place, word, 1)


def score(world: World, agent: Agent, word: int) -> float:
    if not setting(world, POOLED):
        return highest_nearby_share(world, agent, word)
    pooled = 0
    for k in range(world.model.width):
        pooled += count_of(world.lexicon, nearby(world, agent, k), word)
    return pooled


def source_of(world: World, agent: Agent, word: int) -> int:
    """The nearby row where the word's share is highest, or when pooled, its count. Nearer nodes win ties."""
    source = agent.bmu
    top = 0.0
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        count = count_of(world.lexicon, row, word)
        merit = count if setting(world, POOLED) else share(world, row, count)
        if merit > top:
            source = row
            top = merit
    return source


rule = Rule(choose, coin, succeed, hearer_fails, score=score, step=1, totals=KNOWN_ANYWHERE.read)
