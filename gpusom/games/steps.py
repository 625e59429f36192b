"""The options beyond the paper's game: networks, noise, distractors and committed agents.

A batch that uses none of them is compiled without them.
"""

from gpusom.agents.population.networks import NETWORKS
from gpusom.games.rule import score
from gpusom.games.world import (
    CERTAIN,
    DISTRACTORS,
    GRAPH,
    HEARER,
    MAP_SET,
    MISHEARD,
    OUTSIDE,
    Agent,
    Knob,
    World,
    at_node,
    bmu_of,
    draw,
    happens,
    in_role,
    map_of,
    of_run,
    setting,
)
from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, load_real, real, shift_right, store, where
from gpusom.kernels.samples import NOISE_BITS, NOISE_STEPS
from gpusom.kernels.streams import below, mix
from gpusom.settings import Experiment

OPTIONS = False  # swapped when the game is compiled

LISTED = Knob(lambda experiment: experiment.population.network in NETWORKS)
COMMUNITIES = Knob(
    lambda experiment: experiment.population.communities * (experiment.population.network == "communities")
)
MIXING = Knob(lambda experiment: experiment.population.mixing * CERTAIN)
BLIND = Knob(lambda experiment: experiment.blind)
CONTACT = Knob(lambda experiment: experiment.population.contact)
COMMITTED = Knob(lambda experiment: experiment.population.size - experiment.population.free)
BLURRED = Knob(lambda experiment: experiment.game.perception_noise > 0)
MISHEARING = Knob(lambda experiment: experiment.game.transmission_noise * CERTAIN)
DISTRACTING = Knob(lambda experiment: experiment.game.distractors)


def has_options(point: Experiment) -> bool:
    return any(knob.read(point) for knob in (LISTED, COMMUNITIES, BLURRED, MISHEARING, DISTRACTING, COMMITTED))


def other_than(one: Lane, count: Lane, bits: Lane) -> Lane:
    other = below(bits, count - 1)
    return where(other < one, other, other + 1)


def hearer_for(world: World, speaker: Lane, game: Lane, live: Mask) -> Lane:
    agents, bits = world.lexicon.agents, draw(world, HEARER)
    hearer = other_than(speaker, agents, bits)
    if OPTIONS:
        listed, count = setting(world, LISTED, live) != 0, setting(world, COMMUNITIES, live)
        at = of_run(world.model, world.run, GRAPH, listed) * agents + speaker
        start, end = load(world.society.starts, at, listed), load(world.society.starts, at + 1, listed)
        hearer = where(listed, load(world.society.neighbours, start + below(bits, end - start), listed), hearer)
        if any_lane(count > 0):
            # Agent a is in community a * count // agents.
            own, parts = speaker * count // agents, where(count > 0, count, 1)
            first = (own * agents + parts - 1) // parts
            members = ((own + 1) * agents + parts - 1) // parts - first
            inside, outside = first + other_than(speaker - first, members, bits), below(bits, agents - members)
            outside = where(outside < first, outside, outside + members)
            hearer = where(
                count > 0,
                where(happens(world, OUTSIDE, MIXING, live & (game >= setting(world, CONTACT, live))), outside, inside),
                hearer,
            )
    return hearer


def look(world: World, agent: Lane, topic: Lane, dice: Lane, live: Mask) -> Lane:
    """The BMU that agent number `agent` of this run finds for the topic."""
    node = bmu_of(world, agent, topic, live)
    if OPTIONS:
        blurred = setting(world, BLURRED, live) != 0
        if any_lane(blurred):
            node = where(blurred, _blurred_bmu(world, agent, topic, dice, blurred), node)
    return node


def learns(world: World, agent: Lane, live: Mask) -> Mask:
    """Committed agents, which have the highest numbers, do not."""
    return live & (agent < world.lexicon.agents - setting(world, COMMITTED, live)) if OPTIONS else live


def misheard(world: World, live: Mask) -> Mask:
    return happens(world, MISHEARD, MISHEARING, live) if OPTIONS else live & ~live


def points_at_topic(world: World, agent: Lane, hearer: Agent, topic: Lane, word: Lane, live: Mask) -> Mask:
    """Whether the word fits the topic, and better than each distractor. A tie is a fair draw."""
    fit, dice = score(world, hearer, word, live), draw(world, DISTRACTORS)
    right, k = live & (fit > 0), topic * 0
    while any_lane(right & (k < setting(world, DISTRACTING, right))):
        k = k + 1
        on, bits = right & (k <= setting(world, DISTRACTING, right)), mix(dice, k)
        other = other_than(topic, world.model.topics, bits)
        seen = at_node(world, agent, look(world, agent, other, bits, on), bits, on)
        rival = score(world, in_role(seen, other, hearer.partner, hearer.speaking), word, on)
        right = right & ~(on & ((rival > fit) | ((rival == fit) & (mix(bits, k * 0) > mix(dice, k * 0)))))
    return right


def perceive(world: World, agent: Lane, topic: Lane, dice: Lane, out: Buffer, at: Lane, live: Mask) -> None:
    """Write the topic's features, as seen from the viewpoint that `dice` gives."""
    society, step = world.society, load_real(world.society.noise, world.run, live)
    view = of_run(world.model, world.run, MAP_SET, live) * society.view_count + where(
        agent < setting(world, BLIND, live), 1, 0
    )
    seen = (view * world.model.topics + topic) * society.features
    for feature in range(society.features):
        # Words use the counters from 0 up.
        odd = 2 * shift_right(mix(dice, topic * 0 - 1 - feature), 64 - NOISE_BITS) + 1 - NOISE_STEPS
        store(out, at + feature, load_real(society.views, seen + feature, live) + step * real(odd), live)


def _blurred_bmu(world: World, agent: Lane, topic: Lane, dice: Lane, live: Mask) -> Lane:
    society, features = world.society, world.society.features
    percept = world.lexicon.pool * features
    perceive(world, agent, topic, dice, society.percepts, percept, live)
    weight, bmu, least = map_of(world, agent, live) * world.lexicon.nodes * features, topic * 0, real(topic * 0)
    for node in range(world.lexicon.nodes):
        distance = real(topic * 0)
        for feature in range(features):
            gap = load_real(society.percepts, percept + feature, live) - load_real(
                society.weights, weight + feature, live
            )
            distance = distance + gap * gap
        nearer = (distance < least) | (node == 0)
        weight, bmu, least = weight + features, where(nearer, node, bmu), where(nearer, distance, least)
    return bmu
