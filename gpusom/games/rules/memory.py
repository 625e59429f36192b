"""The rule of Centola and others (2018): say the commonest of the last words that you heard at your BMU.

The array `memories` keeps their order, and the lexicon counts them.
"""

import math

from gpusom.agents.lexicon.rows import add, count_at, count_of, row_of, size, total, weaken_others, word_at
from gpusom.games.choice import highest_count
from gpusom.games.declarations import from_settings, own_array
from gpusom.games.perception import looking_at
from gpusom.games.rule import Rule
from gpusom.games.steps import is_committed
from gpusom.games.world import NO_WORD, Agent, World, array, setting

MEMORY = from_settings(lambda point: point.game.memory or 12)
MEMORIES = own_array("memories", int, "agent", "node", MEMORY, initial=NO_WORD)  # a new word replaces the oldest
HEARD = own_array("heard", int, "agent", "node")  # how many words so far


def remember(world: World, agent: Agent, word: int) -> None:
    """Only the hearer learns."""
    if agent.speaking:
        return
    memory = array(world, MEMORIES)[agent.number, agent.node]
    heard = array(world, HEARD)[agent.number]
    oldest = heard[agent.node] % len(memory)
    if memory[oldest] != word:
        add(world.lexicon, agent.bmu, word, 1)
        if memory[oldest] != NO_WORD:
            add(world.lexicon, agent.bmu, memory[oldest], -1)
        memory[oldest] = word
    heard[agent.node] += 1


def fill_memories(world: World, number: int) -> None:
    """Words that are given at the start fill their node's memory, in proportion to their counts."""
    rows = world.lexicon
    for node in range(world.model.nodes):
        row = row_of(rows, number, node)
        if size(rows, row) > 0:
            memory = array(world, MEMORIES)[number, node]
            place = 0
            so_far = count_at(rows, row, 0)
            for slot in range(len(memory)):
                while 2 * len(memory) * so_far < (2 * slot + 1) * total(rows, row):  # go by the slot's middle
                    place += 1
                    so_far += count_at(rows, row, place)
                memory[slot] = word_at(rows, row, place)
            weaken_others(rows, row, NO_WORD, total(rows, row))
            for slot in range(len(memory)):
                add(rows, row, memory[slot], 1)


def minority_share(world: World) -> float:
    """The share of the free agents' memories, over all topics, that holds the last committed agent's word."""
    last = world.model.agents - 1
    if not is_committed(world, last):
        return math.nan
    held = 0
    memories = 0
    for topic in range(world.model.topics):
        word = highest_count(world, looking_at(world, last, topic, world.key))
        for number in range(world.model.agents):
            if not is_committed(world, number):
                held += count_of(world.lexicon, looking_at(world, number, topic, world.key).bmu, word)
                memories += 1
    return held / (memories * setting(world, MEMORY))


rule = Rule(
    highest_count,
    coin=remember,
    succeed=remember,
    hearer_fails=remember,
    learn_example=remember,
    start=fill_memories,
    measures=[minority_share],
    radius=0,
    step=1,
)
