"""gpusom run game.rule=examples/imitation.py +game.own.openness=0.1,0.5,1

A rule of one's own: a hearer who does not know the word may take it in place of its own.
"""

from gpusom.rules import FREE_DRAWS, Agent, Rule, World, add, any_at_bmu, happens, keep_only, own_setting

OPENNESS = own_setting("openness", default=1, is_probability=True)


def coin(world: World, speaker: Agent, word: int) -> None:
    add(world.lexicon, speaker.bmu, word, 1)


def succeed(world: World, agent: Agent, word: int) -> None:
    """Nothing changes."""


def hearer_fails(world: World, hearer: Agent, word: int) -> None:
    if happens(world, FREE_DRAWS, OPENNESS):
        add(world.lexicon, hearer.bmu, word, 1)
        keep_only(world.lexicon, hearer.bmu, word)


rule = Rule(any_at_bmu, coin, succeed, hearer_fails, success="any", radius=0)
