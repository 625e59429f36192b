"""Who talks to whom, and about what."""

from typing import NamedTuple

from gpusom.games.declarations import Parameter
from gpusom.games.world import HEARER, OUTSIDE, SPEAKER, TOPIC, World, below, draw, happens, is_agent, setting
from gpusom.kernels.streams import mix

HAS_LISTS = Parameter(lambda point: point.population.network_kind.has_lists, bool, is_option=True)
COMMUNITIES = Parameter(lambda point: point.population.separate_communities, is_option=True)
MIXING = Parameter(lambda point: point.population.mixing, float, is_option=True)
CONTACT = Parameter(lambda point: point.population.contact, is_option=True)


class Meeting(NamedTuple):
    """The numbers of a game's two players, and of its topic."""

    speaker: int
    hearer: int
    topic: int


def other_than(one: int, count: int, bits: int) -> int:
    """A number below `count`, drawn uniformly from all but `one`."""
    other = below(bits, count - 1)
    return other if other < one else other + 1


def draw_speaker(world: World) -> int:
    """The number of an agent, drawn uniformly. It is the same throughout a game."""
    return below(draw(world, SPEAKER), world.model.agents)


def draw_hearer(world: World, speaker: int, k: int = 0) -> int:
    """One of the speaker's neighbours in `population.network`.

    Within a game, the same k gives the same agent. Each other k is a further draw, which may fall on that agent again.
    """
    own = world if k == 0 else world._replace(key=mix(draw(world, HEARER), k))
    bits = draw(own, HEARER)
    if setting(world, COMMUNITIES) > 0:
        return _by_community(own, speaker, bits)
    return neighbour(world, speaker, below(bits, neighbour_count(world, speaker)))


def draw_topic(world: World, speaker: int, hearer: int) -> int:
    """Any topic, whoever the players are. It is the same throughout a game."""
    return below(draw(world, TOPIC), world.model.topics)


def neighbour_count(world: World, number: int) -> int:
    """The agent's neighbours in `population.network`. Under `complete` and `communities`, that is everybody else."""
    assert is_agent(world, number), "there is no such agent"
    if setting(world, HAS_LISTS):
        return world.model.first_neighbours[number + 1] - world.model.first_neighbours[number]
    return world.model.agents - 1


def neighbour(world: World, number: int, k: int) -> int:
    """The number of the agent's kth neighbour, for k below `neighbour_count`."""
    assert (k >= 0) & (k < neighbour_count(world, number)), "neighbour needs a k below neighbour_count"
    if setting(world, HAS_LISTS):
        return world.model.neighbours[world.model.first_neighbours[number] + k]
    return k if k < number else k + 1


def _by_community(world: World, speaker: int, bits: int) -> int:
    """Agent a is in community a * communities // agents."""
    assert is_agent(world, speaker), "there is no such agent"
    agents = world.model.agents
    communities = setting(world, COMMUNITIES)
    own = speaker * communities // agents
    first = (own * agents + communities - 1) // communities
    members = ((own + 1) * agents + communities - 1) // communities - first
    if world.game >= setting(world, CONTACT) and happens(world, OUTSIDE, MIXING):
        outsider = below(bits, agents - members)
        return outsider if outsider < first else outsider + members
    return first + other_than(speaker - first, members, bits)
