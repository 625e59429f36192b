"""The minimal naming game of Baronchelli and others (2006), played at each BMU."""

from gpusom.agents.lexicon.rows import keep_only, store_if_new
from gpusom.games.choice import any_at_bmu
from gpusom.games.rule import Rule
from gpusom.games.world import CERTAIN, FREE_DRAWS, Agent, Knob, World, happens
from gpusom.kernels.lanes import Lane, Mask

BETA = Knob(lambda experiment: experiment.game.beta * CERTAIN)


def learn(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    store_if_new(world.lexicon, agent.bmu, word, 1, live)


def drop_the_others(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    """Both agents make the same draw."""
    keep_only(world.lexicon, agent.bmu, word, happens(world, FREE_DRAWS, BETA, live))


rule = Rule(any_at_bmu, coin=learn, succeed=drop_the_others, hearer_fails=learn, success="any", radius=0, step=1)
