"""What a model can see of its run, and its random draws."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from gpusom.agents.lexicon.rows import Rows, row_of
from gpusom.games.declarations import GrowingAxis, OwnArray, Parameter, Table
from gpusom.kernels.compiler.primitives import is_constant, restricted, scaled, shift_right, with_length
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix

if TYPE_CHECKING:
    from gpusom.games.game import Game
    from gpusom.games.rule import Rule

NO_WORD = -1
NOT_BITS = "these are no random bits: write draw(world, FREE_DRAWS) or the like"
# A game's draws. Results depend on these numbers. A model's own draws start at FREE_DRAWS.
SPEAKER, HEARER, TOPIC, SPEAKERS_KEY, HEARERS_KEY, OUTSIDE, MISHEARD, DISTRACTORS, FREE_DRAWS = range(1, 10)


class Model(NamedTuple):
    """A run's sizes, maps, topics and network."""

    agents: int
    nodes: int
    topics: int
    features: int
    width: int  # the most nodes that are near any one
    weights: Array  # [agent, node, feature]
    bmus: Array  # [agent, topic]
    near: Array  # [node, k]: the nearby nodes, nearest first, padded with the number of nodes
    views: Array  # [view, topic, feature]: the topics, and then as the colour-blind see them
    percept: Array  # [feature]: scratch space
    first_neighbours: Array  # [agent + 1]: where each agent's start in `neighbours`
    neighbours: Array
    first_word: int  # the number of the first that can be coined


class World(NamedTuple):
    """One run, at one of its games."""

    model: Model
    lexicon: Rows
    game: int  # how many have been played before
    key: int  # of this game's random draws
    run: int  # its place in the batch, on which no result may depend
    drawn: Any  # what the runtime has worked out ahead of play, or None
    # Fixed at compile time.
    definition: "Game"
    rule: "Rule"  # None unless it is a naming game
    playing: bool  # false while the run is being measured
    in_game: bool  # false also while an agent is being started
    is_listed: bool  # whether the game's outcome is kept
    settings: dict[Parameter, Any]  # [run], or the number itself where that is compiled in
    arrays: dict[OwnArray, Array]  # [run, ...]
    tables: dict[Table, tuple[Array, Array]]  # [version, ...], and [run]: which version


class Agent(NamedTuple):
    """An agent that is looking at a topic."""

    number: int  # within its run
    node: int  # its best-matching unit
    bmu: int  # that node's row in the lexicon
    key: int  # of its own random draws in this game
    topic: int  # -1 while the run is being measured, as is the partner
    partner: int  # the number of the other player
    speaking: bool


def setting(world: World, parameter: Parameter) -> Any:
    """This run's value of an `own_setting`."""
    value = world.settings[parameter]
    return value[world.run] if isinstance(value, Array) else value


def array(world: World, declared: OwnArray) -> Any:
    """This run's `own_array`, to read and write an element at a time, as `array(world, SCORES)[number, node]`."""
    whole = world.arrays[declared][world.run]
    for place, axis in enumerate(declared.axes):
        if isinstance(axis, GrowingAxis):  # its room to spare depends on the batch
            whole = with_length(whole, place, world.arrays[axis.used][world.run, 0])
    players = world.lexicon.players
    assert players is None or len(players) > 0, "`meet` may depend on no state, and so can read no own_array"
    only = players if declared.axes[0] == "agent" else None
    return restricted(whole, world.playing or declared.is_scratch, only)


def table(world: World, declared: Table) -> Any:
    """This run's version of an `own_table`. It can only be read."""
    versions, version_of = world.tables[declared]
    return versions[version_of[world.run]]


def grow(world: World, axis: GrowingAxis, used: int) -> None:
    """Say that so many places of the axis are in use somewhere."""
    assert world.playing, "an axis cannot grow while the run is measured"
    so_far = array(world, axis.used)
    so_far[0] = max(so_far[0], used)


def draw(world: World, which: int) -> int:
    """64 random bits. Within a game, the same `which` gives the same bits."""
    return mix(world.key, which)


def below(bits: int, n: int) -> int:
    """Random bits as a whole number from 0 to n - 1."""
    assert (n > 0) & (n < 1 << 31), "below needs an n from 1 to 2**31 - 1"
    assert not is_constant(bits), NOT_BITS
    return scaled(bits, n)


def uniform(bits: int) -> float:
    """Random bits as a number from 0 up to, but not including, 1."""
    assert not is_constant(bits), NOT_BITS
    return shift_right(bits, 11) * 2.0**-53


def weighted(bits: int, weights: Any) -> int:
    """Random bits as a place in an array with one axis, drawn in proportion to the weight there."""
    whole = 0.0
    for weight in weights:
        assert weight >= 0, "weighted needs weights of 0 or more"
        whole += weight
    assert 0 < whole < math.inf, "weighted needs weights with a finite sum above 0"
    target = uniform(bits) * whole
    place = 0
    so_far = 0.0
    for k, weight in enumerate(weights):
        if so_far <= target and weight > 0:
            place = k
        so_far += weight
    return place


def happens(world: World, which: int, chance: Parameter | float) -> bool:
    """True with this chance, which is a number or a setting. `which` is as for `draw`."""
    probability = setting(world, chance) if isinstance(chance, Parameter) else chance
    assert 0 <= probability <= 1, "a chance must be from 0 to 1"
    return probability > 0 and shift_right(draw(world, which), 11) < int(probability * 2.0**53)


def new_word(world: World, k: int = 0) -> int:
    """A word that nobody has used before this game. Each k below `coins` gives another."""
    assert world.in_game, "a word can be coined only in a game, not in `start` or while the run is measured"
    assert (k >= 0) & (k < world.definition.coins), "new_word needs a k below `coins`"
    return world.model.first_word + world.game * world.definition.coins + k


def at_node(world: World, number: int, node: int, key: int) -> Agent:
    """The agent with this number, outside a game, with this node as its BMU."""
    return Agent(number, node, row_of(world.lexicon, number, node), key, -1, -1, True)


def nearby(world: World, agent: Agent, k: int) -> int:
    """The row of the agent's kth nearby node, for k below `world.model.width`. It may be empty padding."""
    assert (k >= 0) & (k < world.model.width), "nearby needs a k below world.model.width"
    assert (agent.node >= 0) & (agent.node < world.model.nodes), "there is no such node"
    return row_of(world.lexicon, agent.number, world.model.near[agent.node, k])


def is_agent(world: World, number: int) -> bool:
    return (number >= 0) & (number < world.model.agents)


def is_topic(world: World, topic: int) -> bool:
    return (topic >= 0) & (topic < world.model.topics)
