"""The concept model of the learning rule: a map over context, expression and identity, which trains during games."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.agents.concepts import FAR, lay_nodes
from gpusom.agents.lexicon.rows import entry_in, prefetch_words, stretch_of
from gpusom.agents.population.start import speller
from gpusom.games.declarations import OwnArray, Parameter, Table, parameter
from gpusom.games.perception import ConceptModel, perceive
from gpusom.games.world import NO_WORD, Agent, World, array, setting, table
from gpusom.kernels import channels
from gpusom.kernels.channels import BLOCK, GROUP, PATTERNS, Channels
from gpusom.kernels.compiler.primitives import float32, parallel_range, prefer_warp
from gpusom.kernels.memory import LINE
from gpusom.kernels.ranking import Nearest
from gpusom.maps.minds.minds import Minds
from gpusom.maps.training import lattice_of
from gpusom.settings import Experiment, Map
from gpusom.stimuli import feature_count

NOBODY = -1
VECTOR = LINE // 4  # weights
CUT = 1e-3  # nodes that would be pulled less than this do not move


class Strongest(NamedTuple):
    strength: int  # or 0, if none is above that
    first: int  # the places of the first and the last word that have it
    last: int


def _real(read: Any) -> Parameter:
    return Parameter(lambda point: float32(read(point)), float)


def _given(point: Experiment) -> int:
    agents = point.population.size
    return min(round(agents * max(0, 1 - 2 * point.channels.autonomy)), agents - point.population.lay)


def _width(point: Experiment) -> int:
    return feature_count(point.stimuli) + point.channels.word_width + point.agent_width


def _padded_nodes(point: Experiment) -> int:
    return -(-point.map.rows * point.map.cols * point.stimuli.domain_count // BLOCK) * BLOCK


@lru_cache(maxsize=4)
def _neighbourhoods(settings: Map, domains: int, padded: int, sigma: float, lay_side: int) -> np.ndarray:
    """[is a layman, bmu, node]: how strongly each node is pulled. No pull reaches into another domain's map."""
    node = np.arange(settings.rows * settings.cols)
    pull = np.exp(lattice_of(settings).distance(node[:, None], node) ** 2 / (-2 * sigma**2))
    pull *= pull > CUT
    pulls = np.zeros((2, padded, padded), np.float32)
    for first in range(0, domains * len(node), len(node)):
        own = slice(first, first + len(node))
        pulls[:, own, own] = pull, pull * np.isin(node, lay_nodes(settings, lay_side))
    return pulls


def _pulls(point: Experiment) -> np.ndarray:
    shape = Map(rows=point.map.rows, cols=point.map.cols, topology=point.map.topology, torus=point.map.torus)
    sizes = point.stimuli.domain_count, _padded_nodes(point)
    return _neighbourhoods(shape, *sizes, point.channels.sigma, point.population.lay_side)


def _reaches(point: Experiment) -> np.ndarray:
    """[is a layman, bmu, 2]: a range of nodes with all that are pulled. It is made of a CPU's whole vectors."""
    pulled = _pulls(point) > 0
    first = pulled.argmax(2) // VECTOR * VECTOR
    end = pulled.shape[2] - pulled[..., ::-1].argmax(2) // BLOCK * BLOCK
    return np.stack([first, end], 2)


WORD_WIDTH = parameter("channels.word_width")
WORD_GROUPS = Parameter(lambda point: -(-point.channels.word_width // GROUP), is_derived=True)
AGENT_WIDTH = Parameter(lambda point: point.agent_width)
WIDTH = Parameter(_width, is_derived=True)
PADDED_NODES = Parameter(_padded_nodes)
CONTEXT = _real(lambda point: point.channels.context**2)
EXPRESSION = _real(lambda point: point.channels.expression**2)
IDENTITY = _real(lambda point: point.channels.identity**2)
OPENNESS = _real(lambda point: min(1, 2 * (1 - point.channels.autonomy)) ** 2)
RATE = _real(lambda point: point.channels.rate)
GIVEN = Parameter(_given)  # how many agents, the last ones, have the given map
IS_CHAIN = Parameter(lambda point: point.population.generations > 1, bool)
LAYMEN = Parameter(lambda point: point.population.lay)

MAPS = OwnArray("minds", torch.float32, ("agent", WIDTH, PADDED_NODES))
INPUT = OwnArray("input", torch.float32, (WIDTH,), is_scratch=True)
RECALLED = OwnArray("recalled", torch.int32, (WORD_GROUPS, PATTERNS), is_scratch=True)
# Of these two, only the lengths are read.
WORD_CODE = OwnArray("word_code", torch.int32, (WORD_WIDTH,), is_scratch=True)
AGENT_CODE = OwnArray("agent_code", torch.int32, (AGENT_WIDTH,), is_scratch=True)
PULLS = Table(_pulls, memory=lambda point: 56 * _padded_nodes(point) ** 2)
REACHES = Table(_reaches)


def search(world: World, agent: Agent, word: int, who: int, openness: float = 1.0) -> Nearest:
    """Set the input to the topic, the word and who uses it, and search on it. Either of those may be left out."""
    x = array(world, INPUT)
    widths = _widths(world)
    perceive(world, agent.number, agent.topic, agent.key, x)
    expression = 0.0
    identity = 0.0
    if word != NO_WORD:
        channels.encode(x, widths.context, widths.word, word)
        expression = float32(openness * setting(world, EXPRESSION))
    if who != NOBODY:
        channels.encode(x, widths.context + widths.word, widths.agent, who)
        identity = float32(openness * setting(world, IDENTITY))
    weights = Channels(setting(world, CONTEXT), expression, identity)
    return channels.nearest(array(world, MAPS)[agent.number], x, widths, weights)


def train(world: World, agent: Agent, word: int, who: int) -> int:
    """One step of the SOM. Gives the BMU, which the word and its user help to pick only in a map open to others."""
    given = _has_given_map(world, agent.number)
    bmu = search(world, agent, word, who, 0.0 if given else setting(world, OPENNESS)).node
    rate = setting(world, RATE)
    rates = Channels(0.0 if given else rate, 0.0 if word == NO_WORD else rate, 0.0 if who == NOBODY else rate)
    is_layman = int(agent.number < setting(world, LAYMEN))
    pulls = table(world, PULLS)[is_layman, bmu]
    reach = table(world, REACHES)[is_layman, bmu]
    channels.pull(array(world, MAPS)[agent.number], array(world, INPUT), _widths(world), rates, pulls, reach)
    return bmu


def strongest_at(world: World, number: int, node: int, row: int) -> Strongest:
    """Of the row's words, in a node's expression channel."""
    prefetch_words(world.lexicon, row)
    widths = _widths(world)
    channels.recall(array(world, MAPS)[number], widths.context, widths.word, node, array(world, RECALLED))
    first = 0  # each holds a strength above its lowest 32 bits, and a place in those
    last = 0
    words = stretch_of(world.lexicon, row)
    for place in parallel_range(words.length):
        word, _ = entry_in(world.lexicon, words, place)
        strength = strength_of(world, word)
        first = max(first, (strength << 32) - place)
        last = max(last, (strength << 32) + place)
    top = last >> 32
    return Strongest(top, (top << 32) - first, last - (top << 32))


def strength_of(world: World, word: int) -> int:
    """At the node that `strongest_at` read last."""
    return channels.strength(array(world, RECALLED), word, _widths(world).word)


def reset(world: World, number: int) -> None:
    """The context channel starts as the trained map. Those who start together and are given one get the last's."""
    all_are_new = world.game == 0 or setting(world, IS_CHAIN)
    owner = world.model.agents - 1 if all_are_new and _has_given_map(world, number) else number
    own = array(world, MAPS)[number]
    prefer_warp()
    for feature in range(world.model.features):
        for node in parallel_range(len(own[feature])):
            own[feature, node] = world.model.weights[owner, node, feature] if node < world.model.nodes else FAR


def publish(world: World, number: int) -> None:
    prefer_warp()
    for node in parallel_range(world.model.nodes):
        for feature in range(world.model.features):
            world.model.weights[number, node, feature] = array(world, MAPS)[number, feature, node]


def _searches_for_itself(world: World, number: int, topic: int, key: int) -> int:
    """The rule's BMU depends on the word and the partner, so it calls `search`, and reads no other."""
    return 0


def _widths(world: World) -> Channels:
    return Channels(world.model.features, len(array(world, WORD_CODE)), len(array(world, AGENT_CODE)))


def _has_given_map(world: World, number: int) -> bool:
    return number >= world.model.agents - setting(world, GIVEN)


def _as_minds(simulation: Any, run: int) -> Minds:
    point = simulation.runs.settings_of(run)
    entries = simulation.lexicon.as_stored()
    _, agent, _, word, _ = entries[entries[:, 0] == run].unbind(1)
    words, place = word.unique(return_inverse=True)
    agents, nodes, features = simulation.map_of(run).shape
    minds = Minds.like(point, features, agents, simulation.engine)
    maps = simulation.games.arrays.tensors[MAPS.name][run, ..., :nodes]
    minds.weights = maps.mT.contiguous().to(simulation.engine.device)
    minds.lessons = 1
    minds.words.add(list(map(speller(point), words.tolist())), words)
    minds.agents.add(list(range(agents)))
    minds.words.known[agent, place] = True
    minds.agents.known[:] = True
    return minds


LEARNING_MAPS = ConceptModel(
    _searches_for_itself, reset=reset, publish=publish, measured_by_search=True, minds=_as_minds
)
