"""The minimal naming game of Baronchelli and others (2006), played at each BMU."""

from gpusom.agents.lexicon.rows import keep_only, store_if_new
from gpusom.games.choice import any_at_bmu
from gpusom.games.declarations import parameter
from gpusom.games.rule import Rule
from gpusom.games.world import FREE_DRAWS, Agent, World, happens

BETA = parameter("game.beta")


def learn(world: World, agent: Agent, word: int) -> None:
    store_if_new(world.lexicon, agent.bmu, word, 1)


def drop_the_others(world: World, agent: Agent, word: int) -> None:
    if happens(world, FREE_DRAWS, BETA):  # both agents make the same draw
        keep_only(world.lexicon, agent.bmu, word)


rule = Rule(
    any_at_bmu,
    coin=learn,
    succeed=drop_the_others,
    hearer_fails=learn,
    learn_example=learn,
    success="any",
    radius=0,
    step=1,
)
