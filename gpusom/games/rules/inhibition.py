"""Raw scores that rise with success and fall with failure. `inhibition` also punishes a word's competitors."""

from dataclasses import replace

from gpusom.agents.lexicon.rows import add, add_at, count_at, count_of, place_of, size, store_if_new, weaken_others
from gpusom.games.choice import highest_count
from gpusom.games.declarations import parameter
from gpusom.games.rule import Rule
from gpusom.games.world import Agent, World, nearby, setting

FIRST_SCORE = parameter("game.first_score")
TOP_SCORE = parameter("game.top_score")
GAIN = parameter("game.gain")
LOSS = parameter("game.loss")
INHIBITION = parameter("game.inhibition")


def learn(world: World, agent: Agent, word: int) -> None:
    store_if_new(world.lexicon, agent.bmu, word, setting(world, FIRST_SCORE))


def strengthen(world: World, agent: Agent, word: int) -> None:
    rows = world.lexicon
    place = place_of(rows, agent.bmu, word)
    score = count_at(rows, agent.bmu, place) if place < size(rows, agent.bmu) else 0
    add_at(rows, agent.bmu, place, word, min(setting(world, GAIN), setting(world, TOP_SCORE) - score))


def strengthen_and_inhibit(world: World, agent: Agent, word: int) -> None:
    strengthen(world, agent, word)
    for k in range(world.model.width):
        weaken_others(world.lexicon, nearby(world, agent, k), word, setting(world, INHIBITION))


def learn_example(world: World, newcomer: Agent, word: int) -> None:
    if count_of(world.lexicon, newcomer.bmu, word) == 0:
        learn(world, newcomer, word)
    else:
        strengthen(world, newcomer, word)


def weaken(world: World, speaker: Agent, word: int) -> None:
    add(world.lexicon, speaker.bmu, word, -setting(world, LOSS))


association = Rule(
    highest_count,
    coin=learn,
    succeed=strengthen,
    hearer_fails=learn,
    speaker_fails=weaken,
    learn_example=learn_example,
    success="any",
    step=lambda point: max(point.game.first_score, point.game.gain),
)
rule = replace(association, succeed=strengthen_and_inhibit)
