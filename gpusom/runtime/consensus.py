"""Notice the very game at which a population reaches consensus.

There is consensus when, for each topic, every agent has one word near its BMU, and all the same one.
A run keeps a *witness*, an agent and topic that show there is none, and looks further only when that fails.
"""

from gpusom.agents.lexicon.rows import size, word_at
from gpusom.games.world import World, at_node, bmu_of, nearby
from gpusom.kernels.lanes import Lane, Mask, any_lane, where


def next_witness(world: World, witness: Lane, live: Mask) -> Lane:
    """The first topic * agents + agent, from `witness` round, that is at odds with agent 0; or -1."""
    agents, left, seeking = world.lexicon.agents, witness * 0 + world.lexicon.agents, live
    cases = left * world.model.topics
    left = cases
    while any_lane(seeking):
        topic = witness // agents
        word = _only_word(world, topic * 0, topic, seeking)
        seeking = seeking & (word >= 0)
        seeking = seeking & (_only_word(world, witness - topic * agents, topic, seeking) == word)
        left = where(seeking, left - 1, left)
        witness = where(seeking, where(witness + 1 < cases, witness + 1, 0), witness)
        seeking = seeking & (left > 0)
    return where(left == 0, -1, witness)


def _only_word(world: World, number: Lane, topic: Lane, live: Mask) -> Lane:
    """The agent's word for the topic, if it has just one nearby; else negative."""
    agent = at_node(world, number, bmu_of(world, number, topic, live), topic, live)
    word, several = topic * 0 - 1, live & ~live
    for k in range(world.model.width):
        row = nearby(world, agent, k, live)
        held = size(world.lexicon, row, live)
        here = word_at(world.lexicon, row, 0, held > 0)
        several = several | (held > 1) | ((held > 0) & (word >= 0) & (here != word))
        word = where(held > 0, here, word)
    return where(several, -1, word)
