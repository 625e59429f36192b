"""Raw scores that rise with success and fall with failure. `inhibition` also punishes a word's competitors."""

from dataclasses import replace

from gpusom.agents.lexicon.rows import add, add_at, count_at, place_of, size, store_if_new, weaken_others
from gpusom.games.choice import highest_count
from gpusom.games.rule import Rule
from gpusom.games.world import Agent, Knob, World, nearby, setting
from gpusom.kernels.lanes import Lane, Mask, where

FIRST_SCORE = Knob(lambda experiment: experiment.game.first_score)
TOP_SCORE = Knob(lambda experiment: experiment.game.top_score)
GAIN = Knob(lambda experiment: experiment.game.gain)
LOSS = Knob(lambda experiment: experiment.game.loss)
INHIBITION = Knob(lambda experiment: experiment.game.inhibition)


def learn(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    store_if_new(world.lexicon, agent.bmu, word, setting(world, FIRST_SCORE, live), live)


def strengthen(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    rows, gain = world.lexicon, setting(world, GAIN, live)
    place = place_of(rows, agent.bmu, word, live)
    room = setting(world, TOP_SCORE, live) - count_at(rows, agent.bmu, place, place < size(rows, agent.bmu, live))
    add_at(rows, agent.bmu, place, word, where(gain < room, gain, room), live)


def strengthen_and_inhibit(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    strengthen(world, agent, word, live)
    for k in range(world.model.width):
        weaken_others(world.lexicon, nearby(world, agent, k, live), word, setting(world, INHIBITION, live), live)


def weaken(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    add(world.lexicon, speaker.bmu, word, -setting(world, LOSS, live), live)


association = Rule(
    highest_count, coin=learn, succeed=strengthen, hearer_fails=learn, speaker_fails=weaken, success="any", step=0
)
rule = replace(association, succeed=strengthen_and_inhibit)
