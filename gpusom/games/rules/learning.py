"""Agents with partial conceptual autonomy: their maps go on learning from what they see, hear, and from whom.

Words are read off the map's expression channel. The lexicon only records what was met at which node.
"""

from gpusom.agents.lexicon.rows import add, count_of, row_of, size, totals_of, word_at
from gpusom.games.choice import no_choice, prefer
from gpusom.games.rule import Rule
from gpusom.games.steps import perceive
from gpusom.games.world import Agent, Knob, World, setting
from gpusom.kernels.channels import FIXED, Channels, Nearest, encode, input_of, nearest, pull, recall, strength
from gpusom.kernels.lanes import Lane, Mask, any_lane, load_real, ratio, real, where, whole
from gpusom.settings import Experiment

CONTEXT, EXPRESSION, IDENTITY, OPENNESS, WORD_ENTRY, AGENT_ENTRY, RATE, TABLE = range(8)  # `Mind.numbers`


def first_given(point: Experiment) -> int:
    """Agents from this number on have the given map."""
    size = point.population.size
    return max(size - round(size * max(0, 1 - 2 * point.channels.autonomy)), point.population.lay)


def numbers(point: Experiment, table: int) -> list[float]:
    channels = point.channels
    weights = channels.context**2, channels.expression**2, channels.identity**2
    entries = channels.word_width**-0.5, point.agent_width**-0.5
    return [*weights, min(1, 2 * (1 - channels.autonomy)) ** 2, *entries, channels.rate, table]


TAILORS = Knob(lambda experiment: experiment.channels.tailor)
ALLOWS = Knob(lambda experiment: experiment.channels.allow)
GIVEN = Knob(lambda experiment: experiment.population.size - first_given(experiment))
LAYMEN = Knob(lambda experiment: experiment.population.lay)
FAINT = Knob(lambda experiment: 0.01 * FIXED * experiment.channels.word_width**0.5)  # a strength of 1%


def choose(world: World, agent: Agent, live: Mask) -> Lane:
    """The known word that is strongest at the BMU for the topic and, if it is heeded, the partner."""
    node = agent.bmu - row_of(world.lexicon, agent.number, 0)
    if any_lane(live & (agent.topic >= 0)):  # a poll gives the node itself
        node = _search(world, agent, node * 0 - 1, _heeded(world, agent, live), real(node * 0 + 1), live).node
    words, best = totals_of(world.lexicon, agent.number), no_choice(agent)
    place = size(world.lexicon, words, live)
    recall(world.mind, world.lexicon.pool, agent.number, node, live)
    while any_lane(place > 0):
        word = word_at(world.lexicon, words, place - 1, place > 0)
        held = strength(world.mind, world.lexicon.pool, word, place > 0) - setting(world, FAINT, live)
        best, place = prefer(world, agent, best, word, held, place > 0), place - 1
    return best.word


def score(world: World, agent: Agent, word: Lane, live: Mask) -> Lane:
    """The nearer some node is to the thing and the word together, the better."""
    live = count_of(world.lexicon, totals_of(world.lexicon, agent.number), word, live) > 0
    distance = _search(world, agent, word, _heeded(world, agent, live), real(word * 0 + 1), live).distance
    return where(live, ratio(word * 0 + 1, 1 + whole(distance * real(word * 0 + FIXED))), 0)


def coin(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    _learn(world, speaker, word, speaker.number % world.lexicon.agents, live)


def learn_from_partner(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    _learn(world, agent, word, agent.partner, live)


def only_see(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    _learn(world, speaker, word * 0 - 1, word * 0 - 1, live)


def _number(world: World, which: int, live: Mask) -> Lane:
    return load_real(world.mind.numbers, 8 * world.run + which, live)


def _heeded(world: World, agent: Agent, live: Mask) -> Lane:
    heeds = where(agent.speaking, setting(world, TAILORS, live), setting(world, ALLOWS, live))
    return where(heeds != 0, agent.partner, -1)


def _search(world: World, agent: Agent, word: Lane, who: Lane, openness: Lane, live: Mask) -> Nearest:
    """Set the input, and search on it. A word or an agent of -1 is left out."""
    mind, lane, none = world.mind, world.lexicon.pool, real(word * 0)
    x = input_of(mind, lane)
    perceive(world, agent.number % world.lexicon.agents, agent.topic, agent.dice, mind.scratch, x, live)
    if any_lane(live & (word >= 0)):
        encode(mind, x + mind.context, word, mind.word, _number(world, WORD_ENTRY, live), live & (word >= 0))
    if any_lane(live & (who >= 0)):
        encode(
            mind, x + mind.context + mind.word, who, mind.agent, _number(world, AGENT_ENTRY, live), live & (who >= 0)
        )
    weights = Channels(
        _number(world, CONTEXT, live),
        where(word >= 0, openness * _number(world, EXPRESSION, live), none),
        where(who >= 0, openness * _number(world, IDENTITY, live), none),
    )
    return nearest(mind, lane, agent.number, weights, live)


def _learn(world: World, agent: Agent, word: Lane, who: Lane, live: Mask) -> None:
    """Only in a map that is open to others do the word and its user help to pick the BMU."""
    own, none, rate = agent.number % world.lexicon.agents, real(word * 0), _number(world, RATE, live)
    given = own >= world.lexicon.agents - setting(world, GIVEN, live)
    node = _search(world, agent, word, who, where(given, none, _number(world, OPENNESS, live)), live).node
    table = 2 * whole(_number(world, TABLE, live)) + where(own < setting(world, LAYMEN, live), 1, 0)
    rates = Channels(where(given, none, rate), where(word >= 0, rate, none), where(who >= 0, rate, none))
    pull(world.mind, world.lexicon.pool, agent.number, table * world.mind.nodes + node, rates, live)
    if any_lane(live & (word >= 0)):
        add(world.lexicon, row_of(world.lexicon, agent.number, node), word, 1, live & (word >= 0))


rule = Rule(choose, coin, learn_from_partner, learn_from_partner, only_see, score, totals=True, stores=3, step=2)
