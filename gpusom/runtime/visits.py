"""Kernels that do something for each agent or run outside the games: start agents, ask them, and measure."""

from collections.abc import Callable
from typing import NamedTuple

from gpusom.games.perception import category_of
from gpusom.games.world import World, at_node
from gpusom.kernels.compiler.primitives import require
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix
from gpusom.runtime.worlds import MAP_SET, Batch, has_room, world_of

ASKED = -2  # in place of a word


class Start(NamedTuple):
    batch: Batch
    keys: Array  # [run]
    played: int
    agents: Array  # [run, 2]: the next to start, and the one after the last
    lanes: int  # per run


def start_agents(start: Start, run: int) -> None:
    world = world_of(start.batch, run, run * start.lanes)
    agents = start.agents[run]
    while agents[0] < agents[1] and has_room(start.batch, world):
        own = world._replace(game=start.played, key=mix(start.keys[run], agents[0]))
        world.definition.concept_model.reset(own, agents[0])
        world.definition.start(own, agents[0])
        agents[0] += 1


class Inspection(NamedTuple):
    batch: Batch
    keys: Array  # [run]
    played: Array  # [run]
    lanes: int  # per run


def _inspected(inspection: Inspection, run: int, pool: int) -> World:
    return world_of(inspection.batch, run, pool)._replace(game=inspection.played[run], key=inspection.keys[run])


def publish_maps(inspection: Inspection, run: int) -> None:
    world = _inspected(inspection, run, run * inspection.lanes)
    for number in range(world.model.agents):
        world.definition.concept_model.publish(world, number)


def categorise_topics(inspection: Inspection, run: int) -> None:
    """Bring the table of BMUs up to date."""
    world = _inspected(inspection, run, run * inspection.lanes)
    for number in range(world.model.agents):
        for topic in range(world.model.topics):
            world.model.bmus[number, topic] = category_of(world, number, topic, mix(mix(world.key, number), topic))


class Poll(NamedTuple):
    inspection: Inspection
    nodes: Array  # [map set, agent, question]
    answers: Array  # [run, agent, node], all NO_WORD


def poll(poll: Poll, lane: int) -> None:
    """The word that each agent would say with each listed node as its BMU. However often listed, it is asked once."""
    lanes = poll.inspection.lanes
    run = lane // lanes
    world = _inspected(poll.inspection, run, lane)
    choose = world.definition.choose
    agents = world.model.agents
    nodes = world.model.nodes
    map_set = poll.inspection.batch.runs[run, MAP_SET]
    for number in range(lane % lanes * agents // lanes, (lane % lanes + 1) * agents // lanes):
        answers = poll.answers[run, number]
        for node in poll.nodes[map_set, number]:
            answers[node] = ASKED
        for node in range(nodes):
            if answers[node] == ASKED:
                agent = at_node(world, number, node, mix(world.key, number * nodes + node))
                word = choose(world, agent)  # type: ignore[misc]
                require(choose, isinstance(word, int), "must give an int")
                require(choose, (word >= -1) & (word <= world.lexicon.largest), "must give a word, or -1 for none")
                answers[node] = word


class Showing(NamedTuple):
    inspection: Inspection
    stimuli: Array  # [run, stimulus, feature]
    answers: Array  # [run, agent, stimulus]


def show_stimuli(showing: Showing, run: int) -> None:
    """The word that each agent without a map would say for each stimulus."""
    world = _inspected(showing.inspection, run, run * showing.inspection.lanes)
    word_for = world.definition.word_for
    stimuli = showing.stimuli[run]
    for number in range(world.model.agents):
        for k in range(len(stimuli)):
            word = word_for(world, number, stimuli[k])  # type: ignore[misc]
            require(word_for, isinstance(word, int), "must give an int")
            require(word_for, word >= -1, "must give a word, or -1 for none")
            showing.answers[run, number, k] = word


class Measurement(NamedTuple):
    inspection: Inspection
    function: Callable[[World], float]  # fixed at compile time
    values: Array  # [run]


def measure(measurement: Measurement, run: int) -> None:
    value = measurement.function(_inspected(measurement.inspection, run, run * measurement.inspection.lanes))
    require(measurement.function, isinstance(value, (int, float)), "must give a number")
    measurement.values[run] = float(value)
