"""The naming game of Schueller and Oudeyer: few words for many meanings, and speakers who may choose their topics.

Meanings and words are treated alike, as the *ends* of links. Meaning m is end m, and word w is end `game.objects` + w.
"""

from typing import Any, NamedTuple

from gpusom.errors import GpusomError
from gpusom.games.declarations import from_settings, growing_axis, is_chosen, own_array, parameter
from gpusom.games.game import Game, Picture
from gpusom.games.meetings import draw_hearer, draw_speaker
from gpusom.games.steps import is_committed
from gpusom.games.world import FREE_DRAWS, World, array, below, draw, grow, happens, setting, uniform
from gpusom.settings import Experiment

MEANINGS = parameter("game.objects")
WORDS = parameter("game.words")
ENDS = from_settings(lambda point: point.game.objects + point.game.words)
LAPS = is_chosen("game.topic_choice", "laps")
MEMORY = parameter("game.memory")
TOPIC, AT_RANDOM, WORD, GUESS = range(FREE_DRAWS, FREE_DRAWS + 4)
NONE = -1

LINK = growing_axis("link", spare=2)
SIZES = own_array("sizes", int, "agent", ENDS)  # how many links it has
PARTNERS = own_array("partners", int, "agent", ENDS, LINK)  # their other ends
NOTED = own_array("noted", int, "agent", ENDS, MEMORY, initial=NONE)  # its partners in its last games, latest first
EXPECTED = own_array("expected_success", float, "agent")
PROMISES = own_array("promises", float, "agent", MEANINGS, initial=NONE)
HELD = own_array("held", int, 1)  # the links of all agents
PEAK = own_array("peak", int, 1)
WITNESS = own_array("witness", int, 2, scratch=True)  # an agent and a meaning: where to look first for disagreement


class Outcome(NamedTuple):
    speaker: int
    hearer: int
    topic: int
    said: int
    success: bool


def objects_game(world: World) -> Outcome:
    speaker = draw_speaker(world)
    hearer = draw_hearer(world, speaker)
    meanings = setting(world, MEANINGS)
    meaning = promising_topic(world, speaker) if setting(world, LAPS) else below(draw(world, TOPIC), meanings)
    word = any_partner(world, speaker, meaning, draw(world, WORD))
    if word == NONE:
        word = any_end(world, speaker, meanings, setting(world, WORDS), False, draw(world, WORD))
    success = any_partner(world, hearer, word, draw(world, GUESS)) == meaning
    for agent in (speaker, hearer):
        if not is_committed(world, agent):
            link(world, agent, meaning, word)
            if success:
                drop_others(world, agent, meaning, word)
                drop_others(world, agent, word, meaning)
        if setting(world, LAPS):
            take_stock(world, agent, meaning, word)
    array(world, PEAK)[0] = max(array(world, PEAK)[0], array(world, HELD)[0])
    return Outcome(speaker, hearer, meaning, word - meanings, success)


def promising_topic(world: World, agent: int) -> int:
    """An unknown meaning if the agent is sure of the known ones, and else one of those, by its promise."""
    meanings = setting(world, MEANINGS)
    known = 0
    total = 0.0
    for meaning in range(meanings):
        known += array(world, SIZES)[agent, meaning] > 0
        total += promise_of(world, agent, meaning)
    explores = known < meanings and array(world, EXPECTED)[agent] >= 0.9999 * known / meanings
    if explores or total == 0 or happens(world, AT_RANDOM, 0.01):
        return any_end(world, agent, 0, meanings, not explores, draw(world, TOPIC))
    mark = uniform(draw(world, TOPIC)) * total
    topic = 0
    so_far = promise_of(world, agent, 0)
    while so_far <= mark and so_far < total:
        topic += 1
        so_far += promise_of(world, agent, topic)
    return topic


def promise_of(world: World, agent: int, meaning: int) -> float:
    return max(0.0, array(world, PROMISES)[agent, meaning]) * (array(world, SIZES)[agent, meaning] > 0)


def take_stock(world: World, agent: int, meaning: int, word: int) -> None:
    """Note the game, and credit the meaning with any rise in the agent's expected success."""
    memory = setting(world, MEMORY)
    noted = array(world, NOTED)[agent]
    for end, partner in ((meaning, word), (word, meaning)):
        for place in range(memory - 1, 0, -1):
            noted[end, place] = noted[end, place - 1]
        noted[end, 0] = partner
    expected = expected_success(world, agent)
    rise = max(0.0, expected - array(world, EXPECTED)[agent])
    array(world, EXPECTED)[agent] = expected
    promises = array(world, PROMISES)[agent]
    promises[meaning] = rise if promises[meaning] == NONE else (memory * promises[meaning] + rise) / (memory + 1)


def expected_success(world: World, agent: int) -> float:
    """If the others are as the agent has noted them: the mean of its success as a speaker and as a hearer."""
    memory = setting(world, MEMORY)
    total = 0.0
    for end in range(setting(world, ENDS)):
        size = array(world, SIZES)[agent, end]
        matches = 0
        for k in range(size):
            noted = array(world, NOTED)[agent, array(world, PARTNERS)[agent, end, k]]
            for place in range(memory):
                matches += noted[place] == end
        total += matches / max(1, size)
    return total / (2 * setting(world, MEANINGS) * memory)


def any_partner(world: World, agent: int, end: int, bits: int) -> int:
    size = array(world, SIZES)[agent, end]
    return array(world, PARTNERS)[agent, end, below(bits, size)] if size > 0 else NONE


def any_end(world: World, agent: int, first: int, count: int, linked: bool, bits: int) -> int:
    """Among so many from `first` on, one that has links, or one that has none. If there is no such end, any."""
    sizes = array(world, SIZES)[agent]
    candidates = 0
    for end in range(first, first + count):
        candidates += (sizes[end] > 0) == linked
    if candidates == 0:
        return first + below(bits, count)
    to_pass = below(bits, candidates)
    end = first - 1
    while to_pass >= 0:
        end += 1
        to_pass -= (sizes[end] > 0) == linked
    return end


# Bookkeeping


def place_of(world: World, agent: int, end: int, partner: int) -> int:
    place = NONE
    for k in range(array(world, SIZES)[agent, end]):
        if array(world, PARTNERS)[agent, end, k] == partner:
            place = k
    return place


def link(world: World, agent: int, meaning: int, word: int) -> None:
    sizes = array(world, SIZES)[agent]
    if place_of(world, agent, meaning, word) == NONE:
        for end, partner in ((meaning, word), (word, meaning)):
            array(world, PARTNERS)[agent, end, sizes[end]] = partner
            sizes[end] += 1
            grow(world, LINK, sizes[end])
        array(world, HELD)[0] += 1


def drop_others(world: World, agent: int, end: int, kept: int) -> None:
    sizes = array(world, SIZES)[agent]
    partners = array(world, PARTNERS)[agent]
    for k in range(sizes[end]):
        other = partners[end, k]
        if other != kept:
            partners[other, place_of(world, agent, other, end)] = partners[other, sizes[other] - 1]
            sizes[other] -= 1
    array(world, HELD)[0] -= sizes[end] - 1
    partners[end, 0] = kept
    sizes[end] = 1


def start(world: World, agent: int) -> None:
    """A committed agent has word m for meaning m. A newcomer's predecessor has taken its links with it."""
    if is_committed(world, agent):
        for meaning in range(setting(world, MEANINGS)):
            link(world, agent, meaning, setting(world, MEANINGS) + meaning)
    if world.game > 0:
        array(world, HELD)[0] = 0
        for other in range(world.model.agents):
            for meaning in range(setting(world, MEANINGS)):
                array(world, HELD)[0] += array(world, SIZES)[other, meaning]


# Measures, settings and the picture


def consensus(world: World) -> bool:
    """All have the same one word for each meaning, and no word has two. The search goes on from where it stopped."""
    witness = array(world, WITNESS)
    sizes = array(world, SIZES)
    partners = array(world, PARTNERS)
    for _ in range(world.model.agents * setting(world, MEANINGS)):
        agent = witness[0]
        meaning = witness[1]
        word = partners[agent, meaning, 0]
        if sizes[agent, meaning] != 1 or sizes[agent, word] != 1 or word != partners[0, meaning, 0]:
            return False
        witness[1] = (meaning + 1) % setting(world, MEANINGS)
        witness[0] = (agent + (witness[1] == 0)) % world.model.agents
    return True


def links(world: World) -> float:
    """The mean number that an agent holds."""
    return array(world, HELD)[0] / world.model.agents


def peak_links(world: World) -> float:
    """The highest that `links` has been."""
    return max(array(world, PEAK)[0], array(world, HELD)[0]) / world.model.agents


def reads(point: Experiment) -> list[str]:
    for_laps = ["game.memory"] if point.game.topic_choice == "laps" else []
    return ["game.objects", "game.words", "game.topic_choice", "population.committed", *for_laps]


def resolve(point: Experiment) -> Experiment:
    return point.replace({"game.memory": 2}) if point.game.memory is None else point


def check(point: Experiment) -> None:
    if point.population.committed and point.game.words < point.game.objects:
        raise GpusomError("population.committed needs a word for each meaning: game.words is below game.objects")


def picture(simulation: Any, run: int, agents: int) -> Picture:
    meanings = simulation.runs.settings_of(run).game.objects
    sizes, partners = (simulation.array(name)[run, :agents, :meanings].tolist() for name in ("sizes", "partners"))
    rows: list[list[tuple[float, float, int]]] = [[] for _ in sizes]
    for agent, row in enumerate(rows):
        for meaning, size in enumerate(sizes[agent]):
            words = sorted(partners[agent][meaning][:size])
            row += [(meaning + k / size, meaning + (k + 1) / size, word - meanings) for k, word in enumerate(words)]
    return Picture("Each agent's words for each meaning, a colour for each word.", "meaning", rows)


game = Game(
    objects_game,
    start=start,
    consensus=consensus,
    measures=[links, peak_links],
    picture=picture,
    reads=reads,
    resolve=resolve,
    check=check,
    stores=0,
    step=0,
    cost=3,
)
