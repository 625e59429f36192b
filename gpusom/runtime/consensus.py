"""Notice the very game at which a population's lexicons reach consensus.

There is consensus when, for each topic, every agent has one word near its BMU, and all the same one. A run keeps a
*witness*, topic * agents + agent, which shows that there is none, and looks further only when that fails.
"""

from gpusom.agents.lexicon.rows import size, word_at
from gpusom.games.world import NO_WORD, World, at_node, nearby
from gpusom.runtime.worlds import meeting_of

NO_WITNESS = -1


def might_have_changed(world: World, suspect: int) -> bool:
    """Whether this game involved the agent of the witness, or agent 0, with whom that is compared."""
    if world.definition.meet is None:
        return True
    speaker, hearer, _ = meeting_of(world)
    return (speaker == suspect) | (hearer == suspect) | (speaker == 0) | (hearer == 0)


def next_witness(world: World, witness: int) -> int:
    """The first, from `witness` round, that is at odds with agent 0."""
    agents = world.model.agents
    cases = agents * world.model.topics
    for _ in range(cases):
        topic = witness // agents
        word = only_word(world, 0, topic)
        if word == NO_WORD or only_word(world, witness - topic * agents, topic) != word:
            return witness
        witness = witness + 1 if witness + 1 < cases else 0
    return NO_WITNESS


def only_word(world: World, number: int, topic: int) -> int:
    """The agent's word for the topic, if it has just one nearby."""
    agent = at_node(world, number, world.model.bmus[number, topic], 0)
    word = NO_WORD
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        if size(world.lexicon, row) > 0:
            here = word_at(world.lexicon, row, 0)
            if size(world.lexicon, row) > 1 or (word != NO_WORD and here != word):
                return NO_WORD
            word = here
    return word
