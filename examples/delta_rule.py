"""gpusom run game.rule=examples/delta_rule.py +game.own.temperature=0.05,0.15,0.25 map.rows=4 map.cols=4

Each word at a node has a strength from 0 to 1. The delta rule moves the strength of the word that was used towards 1,
and those of its rivals towards 0. Agents choose by a softmax. When that is cold, they say their strongest word more
often than they hear it, and so come to agree. When it is hot, the synonyms stay.
"""

import math

from gpusom import rules
from gpusom.rules import NO_WORD, Agent, Rule, World, array, grow, setting, size, store_if_new, uniform, word_at

RATE = rules.own_setting("rate", default=0.2, low=0, high=1)
TEMPERATURE = rules.own_setting("temperature", default=0.1, low=0.01)
# The lexicon says which words a node has. Their counts all stay at 1, so each keeps its place in the node's row.
PLACES = rules.growing_axis("places", spare=8)
STRENGTHS = rules.own_array("strengths", float, "agent", "node", PLACES)


def weight(world: World, agent: Agent, place: int) -> float:
    strength = array(world, STRENGTHS)[agent.number, agent.node, place]
    return math.exp(strength / setting(world, TEMPERATURE))


def softmax_choice(world: World, agent: Agent) -> int:
    """Draw one of the BMU's words, with a chance in proportion to its weight."""
    words = size(world.lexicon, agent.bmu)
    if words == 0:
        return NO_WORD
    total = 0.0
    for place in range(words):
        total += weight(world, agent, place)
    rest = uniform(agent.key) * total
    for place in range(words - 1):
        rest -= weight(world, agent, place)
        if rest < 0:
            return word_at(world.lexicon, agent.bmu, place)
    return word_at(world.lexicon, agent.bmu, words - 1)


def delta_rule(world: World, agent: Agent, word: int) -> None:
    store_if_new(world.lexicon, agent.bmu, word, 1)
    words = size(world.lexicon, agent.bmu)
    grow(world, PLACES, words)
    strengths = array(world, STRENGTHS)[agent.number, agent.node]
    for place in range(words):
        target = 1.0 if word_at(world.lexicon, agent.bmu, place) == word else 0.0
        strengths[place] += setting(world, RATE) * (target - strengths[place])


rule = Rule(
    softmax_choice, coin=delta_rule, succeed=delta_rule, hearer_fails=delta_rule, learn_example=delta_rule, radius=0
)
