"""What a rule can see of a game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gpusom.kernels.lanes import Buffer, Lane, Mask, load
from gpusom.lexicon.rows import Rows, row_of
from gpusom.settings import Experiment


class Model(NamedTuple):
    """What stays fixed while a batch of runs plays."""

    bmus: Buffer  # [map set, agent, topic]
    near: Buffer  # [radius, node, k]: the nearby nodes, nearest first, padded with the empty row
    knobs: Buffer  # [run, knob]
    runs: Buffer  # [run, 3]: the key of its games, its map set, its radius
    topics: int
    width: int  # k
    knob_count: int


class World(NamedTuple):
    model: Model
    lexicon: Rows
    run: Lane
    dice: Lane  # the key of this game's random draws


class Agent(NamedTuple):
    """An agent that is looking at a topic."""

    number: Lane  # counted through all runs
    bmu: Lane  # the lexicon row of its best-matching unit
    near: Lane  # where the model lists the nodes near that one
    dice: Lane  # the key of its own random draws in this game


@dataclass(frozen=True, eq=False)
class Knob:
    """An integer that each run takes from its settings. Lane functions read it with `setting`."""

    read: Callable[[Experiment], int]


def setting(world: World, knob: Lane, live: Mask) -> Lane:
    return load(world.model.knobs, world.run * world.model.knob_count + knob, live)


def look(world: World, agent: Lane, topic: Lane, dice: Lane, live: Mask) -> Agent:
    """Agent number `agent` of this run finds its BMU for the topic."""
    model, rows = world.model, world.lexicon
    maps, radius = load(model.runs, 3 * world.run + 1, live), load(model.runs, 3 * world.run + 2, live)
    node = load(model.bmus, (maps * rows.agents + agent) * model.topics + topic, live)
    number = world.run * rows.agents + agent
    return Agent(number, row_of(rows, number, node), (radius * rows.nodes + node) * model.width, dice)


def nearby(world: World, agent: Agent, k: int, live: Mask) -> Lane:
    """The row of the agent's kth nearby node, for k below `world.model.width`. It may be padding."""
    return row_of(world.lexicon, agent.number, load(world.model.near, agent.near + k, live))
