"""What a rule can see of a game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gpusom.agents.lexicon.rows import Rows, row_of
from gpusom.kernels.channels import Mind
from gpusom.kernels.lanes import Buffer, Lane, Mask, load, shift_right, where
from gpusom.kernels.streams import mix
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec

KEY, MAP_SET, RADIUS, GRAPH = range(4)  # what the model holds for each run
# A game's draws. Results depend on these numbers. A rule's own draws start at FREE_DRAWS.
SPEAKER, HEARER, TOPIC, SPEAKERS_DICE, HEARERS_DICE, OUTSIDE, MISHEARD, DISTRACTORS, FREE_DRAWS = range(1, 10)
CERTAIN = 1 << 53
FIXED_WIDTH = 0  # swapped for `Model.width` in a program that is compiled for the default settings


class Model(NamedTuple):
    """What stays fixed while a batch of runs plays."""

    bmus: Buffer  # [map set, agent, topic]
    near: Buffer  # [radius, node, k]: the nearby nodes, nearest first, padded with the empty row
    knobs: Buffer  # [run, knob]
    runs: Buffer  # [run, 4]
    topics: int
    width: int  # k
    knob_count: int


class Society(NamedTuple):
    """What only the options beyond the paper's game need."""

    starts: Buffer  # [graph * agent + 1]: where each agent's neighbours start
    neighbours: Buffer
    weights: Buffer  # [map set, agent, node, feature]
    views: Buffer  # [map set, view, topic, feature]
    noise: Buffer  # [run]: one step of the noise in perception
    percepts: Buffer  # [pool, feature]: scratch space
    features: int
    view_count: int


class World(NamedTuple):
    model: Model
    society: Society
    mind: Mind
    lexicon: Rows
    run: Lane
    dice: Lane  # the key of this game's random draws


class Agent(NamedTuple):
    """An agent that is looking at a topic."""

    number: Lane  # counted through all runs
    bmu: Lane  # the lexicon row of its best-matching unit
    near: Lane  # where the model lists the nodes near that one
    dice: Lane  # the key of its own random draws in this game
    topic: Lane  # -1 outside a game
    partner: Lane  # the other player, counted within the run
    speaking: Mask


@dataclass(frozen=True, eq=False)
class Knob:
    """An integer that each run takes from its settings. Lane functions read it with `setting`."""

    read: Callable[[Experiment], float]
    own: str = ""  # its name, if it is a rule's own setting


def own_setting(name: str, default: float, is_probability: bool = False) -> Knob:
    """A whole number, or a probability for `happens`, that users set as `game.own.NAME`."""

    def read(experiment: Experiment) -> float:
        spec = Spec(float, default, "", 0, 1) if is_probability else Spec(int, default, "", -(2**31), 2**31)
        value = spec.check(f"game.own.{name}", experiment.game.own.get(name, default))
        return value * CERTAIN if is_probability else value

    return Knob(read, name)


def setting(world: World, knob: Lane, live: Mask) -> Lane:
    return load(world.model.knobs, world.run * world.model.knob_count + knob, live)


def fixed_setting(world: World, knob: Lane, live: Mask) -> Lane:
    """Stands for `setting` where each knob has been replaced by its value."""
    return where(live, world.run * 0 + knob, 0)


def world_of(model: Model, society: Society, mind: Mind, lexicon: Rows, run: Lane, dice: Lane) -> World:
    width = model.width * 0 + FIXED_WIDTH if FIXED_WIDTH else model.width
    known = Model(model.bmus, model.near, model.knobs, model.runs, model.topics, width, model.knob_count)
    return World(known, society, mind, lexicon, run, dice)


def with_dice(world: World, dice: Lane) -> World:
    return World(world.model, world.society, world.mind, world.lexicon, world.run, dice)


def draw(world: World, which: Lane) -> Lane:
    """64 random bits. Within a game, the same `which` gives the same bits."""
    return mix(world.dice, world.run * 0 + which)


def happens(world: World, which: Lane, knob: Lane, live: Mask) -> Mask:
    """True with the probability in the knob, which holds it times CERTAIN."""
    return shift_right(draw(world, which), 11) < setting(world, knob, live)


def of_run(model: Model, run: Lane, field: int, live: Mask) -> Lane:
    return load(model.runs, 4 * run + field, live)


def at_node(world: World, agent: Lane, node: Lane, dice: Lane, live: Mask) -> Agent:
    """Agent number `agent` of this run, with this node as its BMU."""
    number = world.run * world.lexicon.agents + agent
    near = (of_run(world.model, world.run, RADIUS, live) * world.lexicon.nodes + node) * world.model.width
    return Agent(number, row_of(world.lexicon, number, node), near, dice, node * 0 - 1, node * 0 - 1, live)


def in_role(agent: Agent, topic: Lane, partner: Lane, speaking: Mask) -> Agent:
    return Agent(agent.number, agent.bmu, agent.near, agent.dice, topic, partner, speaking)


def map_of(world: World, agent: Lane, live: Mask) -> Lane:
    return of_run(world.model, world.run, MAP_SET, live) * world.lexicon.agents + agent


def bmu_of(world: World, agent: Lane, topic: Lane, live: Mask) -> Lane:
    return load(world.model.bmus, map_of(world, agent, live) * world.model.topics + topic, live)


def nearby(world: World, agent: Agent, k: int, live: Mask) -> Lane:
    """The row of the agent's kth nearby node, for k below `world.model.width`. It may be empty padding."""
    return row_of(world.lexicon, agent.number, load(world.model.near, agent.near + k, live))
