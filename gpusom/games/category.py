"""The category game of Puglisi, Baronchelli and Loreto (2008): agents cut [0, 1) into categories as they talk."""

from typing import Any, NamedTuple

from gpusom.errors import GpusomError
from gpusom.games.declarations import growing_axis, own_array, parameter
from gpusom.games.game import Game, Picture
from gpusom.games.meetings import draw_hearer, draw_speaker
from gpusom.games.world import FREE_DRAWS, NO_WORD, World, array, draw, grow, happens, new_word, setting, uniform
from gpusom.settings import Experiment

MIN_DISTANCE = parameter("game.min_distance")
FIRST_OBJECT, SECOND_OBJECT, GUESS = range(FREE_DRAWS, FREE_DRAWS + 3)

CATEGORY = growing_axis("category", spare=8)  # from left to right
SYNONYM = growing_axis("synonym", spare=4)
CUTS = own_array("cuts", int, "agent")  # one fewer than its categories
STARTS = own_array("starts", float, "agent", CATEGORY)
SIZES = own_array("sizes", int, "agent", CATEGORY)  # how many words it holds
WORDS = own_array("words", int, "agent", CATEGORY, SYNONYM)  # the preferred one comes first


class Outcome(NamedTuple):
    speaker: int
    hearer: int
    topic: float
    other: float
    said: int
    success: bool


def category_game(world: World) -> Outcome:
    speaker = draw_speaker(world)
    hearer = draw_hearer(world, speaker)
    topic, other = draw_objects(world)
    speakers_category, speakers_other = categorise(world, speaker, topic, other)
    hearers_category, hearers_other = categorise(world, hearer, topic, other)
    # 1. The speaker discriminates.
    if speakers_category == speakers_other:
        speakers_category = cut(world, speaker, speakers_category, topic, other, 0)
    # 2. It says the preferred word of the topic's category.
    word = array(world, WORDS)[speaker, speakers_category, 0]
    # 3. The hearer picks among the objects whose category holds that word.
    fits_topic = holds(world, hearer, hearers_category, word)
    fits_other = holds(world, hearer, hearers_other, word)
    success = fits_topic and not (fits_other and happens(world, GUESS, 0.5))
    # 4. The hearer discriminates.
    if hearers_category == hearers_other:
        hearers_category = cut(world, hearer, hearers_category, topic, other, 2)
    # 5. On success both keep only that word. On failure the hearer adds it.
    if success:
        keep_only(world, speaker, speakers_category, word)
        keep_only(world, hearer, hearers_category, word)
    elif not fits_topic:
        append(world, hearer, hearers_category, word)
    return Outcome(speaker, hearer, topic, other, word, success)


def draw_objects(world: World) -> tuple[float, float]:
    """Uniform among the pairs that are far enough apart, which are those of a shorter line with a gap put in."""
    gap = setting(world, MIN_DISTANCE)
    topic = uniform(draw(world, FIRST_OBJECT)) * (1 - gap)
    other = uniform(draw(world, SECOND_OBJECT)) * (1 - gap)
    return topic + gap * (topic > other), other + gap * (topic <= other)


def categorise(world: World, agent: int, topic: float, other: float) -> tuple[int, int]:
    """The two objects' categories, by two binary searches in step."""
    starts = array(world, STARTS)[agent]
    of_topic = 0
    of_other = 0
    candidates = array(world, CUTS)[agent] + 1
    while candidates > 1:
        half = candidates // 2
        of_topic += half if starts[of_topic + half] <= topic else 0
        of_other += half if starts[of_other + half] <= other else 0
        candidates -= half
    return of_topic, of_other


def cut(world: World, agent: int, category: int, topic: float, other: float, coin: int) -> int:
    """Each half keeps the words, and gains a new one that it prefers. Gives the topic's half."""
    starts = array(world, STARTS)[agent]
    sizes = array(world, SIZES)[agent]
    words = array(world, WORDS)[agent]
    cuts = array(world, CUTS)
    cuts[agent] += 1
    grow(world, CATEGORY, cuts[agent] + 1)
    for place in range(cuts[agent], category, -1):  # this category is doubled, and the later ones move up
        starts[place] = starts[place - 1]
        sizes[place] = sizes[place - 1]
        for k in range(sizes[place]):
            words[place, k] = words[place - 1, k]
    starts[category + 1] = (topic + other) / 2
    for half in range(2):
        append(world, agent, category + half, words[category + half, 0])
        words[category + half, 0] = new_word(world, coin + half)
    return category + (topic > other)


def holds(world: World, agent: int, category: int, word: int) -> bool:
    words = array(world, WORDS)[agent, category]
    found = False
    for k in range(array(world, SIZES)[agent, category]):
        found |= words[k] == word
    return found


def append(world: World, agent: int, category: int, word: int) -> None:
    sizes = array(world, SIZES)[agent]
    array(world, WORDS)[agent, category, sizes[category]] = word
    sizes[category] += 1
    grow(world, SYNONYM, sizes[category])


def keep_only(world: World, agent: int, category: int, word: int) -> None:
    array(world, WORDS)[agent, category, 0] = word
    array(world, SIZES)[agent, category] = 1


# Measures, settings and the picture


def perceptual_categories(world: World) -> float:
    """The mean number that an agent has."""
    count = 0
    for agent in range(world.model.agents):
        count += array(world, CUTS)[agent] + 1
    return count / world.model.agents


def linguistic_categories(world: World) -> float:
    """The same, where neighbours that prefer the same word count as one."""
    count = world.model.agents
    for agent in range(world.model.agents):
        words = array(world, WORDS)[agent]
        for category in range(array(world, CUTS)[agent]):
            count += words[category, 0] != words[category + 1, 0]
    return count / world.model.agents


def resolve(point: Experiment) -> Experiment:
    return point.replace({"game.min_distance": 0.02}) if point.game.min_distance is None else point


def check(point: Experiment) -> None:
    if resolve(point)["game.min_distance"] >= 1:
        raise GpusomError(f"game.min_distance must be below 1 in the category game, not {point.game.min_distance:g}")


def picture(simulation: Any, run: int, agents: int) -> Picture:
    cuts, starts, words = (simulation.array(name)[run, :agents].tolist() for name in ("cuts", "starts", "words"))
    rows = []
    for agent, count in enumerate(cuts):
        edges = [0, *starts[agent][1 : count + 1], 1]
        preferred = [held[0] for held in words[agent][: count + 1]] if count else [NO_WORD]
        rows.append(list(zip(edges[:-1], edges[1:], preferred, strict=True)))
    return Picture("Each agent's perceptual categories, coloured by the word that they prefer.", "object", rows)


game = Game(
    category_game,
    measures=[perceptual_categories, linguistic_categories],
    picture=picture,
    reads=["game.min_distance"],
    resolve=resolve,
    check=check,
    coins=4,
    stores=0,
    step=0,
)
