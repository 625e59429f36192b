"""Concept models, which stand between a topic and a row of the lexicon, and what an agent perceives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpusom.games.declarations import Parameter
from gpusom.games.world import (
    HEARERS_KEY,
    SPEAKERS_KEY,
    Agent,
    World,
    at_node,
    draw,
    is_agent,
    is_topic,
    setting,
)
from gpusom.kernels.compiler.primitives import float32, parallel_range, require, shift_right
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.ranking import NO_NODE, nearest_of, ranked
from gpusom.kernels.samples import NOISE_BITS, NOISE_STEPS
from gpusom.kernels.streams import mix

COLOUR_BLIND = Parameter(lambda point: point.blind, is_option=True)
NOISE_STEP = Parameter(
    lambda point: float32(point.game.perception_noise / NOISE_STEPS), float, is_option=True, is_bulky=True
)


def seen(world: World, number: int, topic: int, feature: int, key: int) -> float:
    """A feature of a topic as this agent sees it: with its colour blindness, and with the noise that `key` gives."""
    assert is_topic(world, topic), "there is no such topic"
    assert (feature >= 0) & (feature < world.model.features), "there is no such feature"
    value = world.model.views[int(number < setting(world, COLOUR_BLIND)), topic, feature]
    if world.playing and setting(world, NOISE_STEP) > 0:
        bits = mix(key, -1 - feature)  # words use the counters from 0 up
        odd = 2 * shift_right(bits, 64 - NOISE_BITS) + 1 - NOISE_STEPS
        value = float32(value + float32(float32(setting(world, NOISE_STEP)) * float32(odd)))
    return value


def perceive(world: World, number: int, topic: int, key: int, percept: Array) -> None:
    for feature in range(world.model.features):
        percept[feature] = seen(world, number, topic, feature, key)


def nearest_node(world: World, number: int, topic: int, key: int) -> int:
    """The node of the agent's map, as it is now, that is nearest to the topic. `key` gives its perception noise."""
    assert is_agent(world, number), "there is no such agent"
    percept = world.model.percept
    weights = world.model.weights[number]
    perceive(world, number, topic, key, percept)
    least = NO_NODE
    for node in parallel_range(world.model.nodes):
        distance = 0.0
        for feature in range(world.model.features):
            gap = float32(percept[feature] - weights[node, feature])
            distance = float32(distance + float32(gap * gap))
        least = min(least, ranked(distance, node))
    return nearest_of(least).node


def stored_bmu(world: World, number: int, topic: int, key: int) -> int:
    """A map that never changes has been searched for every topic beforehand."""
    if world.playing and setting(world, NOISE_STEP) > 0:
        return nearest_node(world, number, topic, key)
    return world.model.bmus[number, topic]


def stay_as_it_is(world: World, agent: Agent, word: int) -> None:
    """Do nothing."""


def nothing_to_do(world: World, number: int) -> None:
    """Do nothing."""


@dataclass(frozen=True, eq=False)
class ConceptModel:
    """How agents sort topics into categories. A category is numbered like a node, and has that node's row of words.

    Unless it is frozen, each run has its own `world.model.weights`, which the functions may change.
    """

    categorise: Callable[[World, int, int, int], int] = nearest_node  # (world, number, topic, key)
    adapt: Callable[[World, Agent, int], None] = stay_as_it_is  # each player, after it has learnt from the game
    reset: Callable[[World, int], None] = nothing_to_do  # each agent before the first game, and each newcomer
    publish: Callable[[World, int], None] = nothing_to_do  # copy an agent's own arrays to its weights, to be measured
    frozen: bool = False
    measured_by_search: bool = False  # whether measures take the nearest node by the weights, and not `categorise`
    minds: Callable[..., Any] | None = None  # gives `Simulation.minds`

    @property
    def goes_by_distance(self) -> bool:
        """Whether it can be shown stimuli other than the topics."""
        return self.measured_by_search or self.categorise is nearest_node


FROZEN_MAPS = ConceptModel(stored_bmu, frozen=True, measured_by_search=True)


def category_of(world: World, number: int, topic: int, key: int) -> int:
    assert is_agent(world, number), "there is no such agent"
    assert is_topic(world, topic), "there is no such topic"
    categorise = world.definition.concept_model.categorise
    node = categorise(world, number, topic, key)
    require(categorise, isinstance(node, int), "must give an int")
    require(categorise, (node >= 0) & (node < world.model.nodes), "must give a node from 0 to world.model.nodes - 1")
    return node


def looking_at(world: World, number: int, topic: int, key: int) -> Agent:
    """Any agent, with its BMU for the topic. `key` gives its random draws."""
    return at_node(world, number, category_of(world, number, topic, key), key)._replace(topic=topic)


def as_speaker(world: World, number: int, topic: int, hearer: int) -> Agent:
    """The agent with this number, with its BMU for the topic, as the one who speaks to `hearer`."""
    if world.drawn is not None:
        return world.drawn.speaker
    return looking_at(world, number, topic, draw(world, SPEAKERS_KEY))._replace(partner=hearer)


def as_hearer(world: World, number: int, topic: int, speaker: int) -> Agent:
    """The agent with this number, with its BMU for the topic, as the one who hears `speaker`."""
    if world.drawn is not None:
        return world.drawn.hearer
    return looking_at(world, number, topic, draw(world, HEARERS_KEY))._replace(partner=speaker, speaking=False)
