"""The colour guessing game of Steels and Belpaeme (2005), whose categories are adaptive networks of units.

A word gets its one link when it is coined or first heard, so no word has a choice of categories.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpusom.games.declarations import growing_axis, own_array, parameter
from gpusom.games.game import Game, Picture
from gpusom.games.meetings import draw_hearer, draw_speaker
from gpusom.games.scenes import STIMULI, check_scenes, draw_scene, squared_distance, stimulus_colours, stimulus_rows
from gpusom.games.world import FREE_DRAWS, NO_WORD, World, array, below, draw, grow, new_word, setting, table
from gpusom.kernels.compiler.state import Array
from gpusom.settings import Experiment

MIN_DISTANCE = parameter("game.min_distance")
WINDOW = parameter("measures.window")
SCENE_KEY, TOPIC_IN_SCENE = range(FREE_DRAWS, FREE_DRAWS + 2)
SCENE_SIZE = 4
TRIES = 50  # at discriminating, that an agent remembers
LOG_DECAY = math.log(0.1)
NEGLIGIBLE = -40  # the logarithm of a ratio that no sum of floats would notice
FIRST_SCORE = 5
TOP_SCORE = 10
NONE = -1

UNIT = growing_axis("unit", spare=8)
CATEGORY = growing_axis("category")
LINK = growing_axis("link")
UNITS = own_array("units", int, "agent")  # how many it has
CATEGORIES = own_array("category_counts", int, "agent")
LINKS = own_array("links", int, "agent")
CENTRES = own_array("centres", float, "agent", UNIT, "feature")
LOG_WEIGHTS = own_array("log_weights", float, "agent", UNIT)
OWNERS = own_array("unit_categories", int, "agent", UNIT)
WORDS = own_array("words", int, "agent", LINK)
MEANINGS = own_array("meanings", int, "agent", LINK)  # the word's category
SCORES = own_array("scores", int, "agent", LINK)
TRIED = own_array("tried", int, "agent")
RECORD = own_array("tries", bool, "agent", TRIES)  # which of its last tries succeeded
SPEAKERS_RECORD = own_array("speakers_tries", bool, WINDOW)
SCENE = own_array("scene", int, SCENE_SIZE, scratch=True)
LOG_RESPONSES = own_array("log_responses", float, UNIT, scratch=True)
SUMS = own_array("sums", float, CATEGORY, scratch=True)


class Outcome(NamedTuple):
    speaker: int
    hearer: int
    topic: int  # a row of `stimulus_rows`
    said: int
    success: bool


def adaptive_game(world: World) -> Outcome:
    speaker = draw_speaker(world)
    hearer = draw_hearer(world, speaker)
    draw_scene(world, array(world, SCENE), setting(world, MIN_DISTANCE), draw(world, SCENE_KEY))
    topic = array(world, SCENE)[below(draw(world, TOPIC_IN_SCENE), SCENE_SIZE)]
    x = table(world, STIMULI)[topic]
    # 1. A speaker who does not discriminate grows.
    category, discriminated = discriminate(world, speaker, topic)
    array(world, SPEAKERS_RECORD)[world.game % setting(world, WINDOW)] = discriminated
    if not discriminated:
        add_unit(world, speaker, x, category)
        return Outcome(speaker, hearer, topic, NO_WORD, False)
    # 2. It says its category's best word, or coins one.
    spoken = best_link(world, speaker, category)
    if spoken == NONE:
        spoken = add_link(world, speaker, new_word(world), category)
    word = array(world, WORDS)[speaker, spoken]
    # 3. A hearer without the word links it to the topic's category.
    heard = link_of(world, hearer, word)
    if heard == NONE:
        hearers_category, discriminated = discriminate(world, hearer, topic)
        if not discriminated:
            add_unit(world, hearer, x, hearers_category)
        add_link(world, hearer, word, categorise(world, hearer, x))
        return Outcome(speaker, hearer, topic, word, False)
    # 4. Otherwise it points.
    meaning = array(world, MEANINGS)[hearer, heard]
    success = point_at(world, hearer, meaning) == topic
    hearers_category = categorise(world, hearer, x)
    # 5 and 6. Both score the link. On success they strengthen their categories, and on failure the hearer grows.
    score(world, speaker, spoken, 1 if success else -1)
    score(world, hearer, heard, 1 if success else -1)
    if success:
        for link in range(array(world, LINKS)[hearer]):
            if link != heard and array(world, MEANINGS)[hearer, link] == meaning:
                score(world, hearer, link, -1)
        strengthen(world, speaker, x, category)
        strengthen(world, hearer, x, hearers_category)
    else:
        add_unit(world, hearer, x, hearers_category)
    return Outcome(speaker, hearer, topic, word, success)


def discriminate(world: World, agent: int, topic: int) -> tuple[int, bool]:
    """The topic's category, and whether no other stimulus of the scene has it."""
    stimuli = table(world, STIMULI)
    category = categorise(world, agent, stimuli[topic])
    alone = category != NONE
    for k in range(SCENE_SIZE):
        row = array(world, SCENE)[k]
        alone = alone and (row == topic or categorise(world, agent, stimuli[row]) != category)
    array(world, RECORD)[agent, array(world, TRIED)[agent] % TRIES] = alone
    array(world, TRIED)[agent] += 1
    return category, alone


def point_at(world: World, agent: int, category: int) -> int:
    chosen = NONE
    highest = -math.inf
    for k in range(SCENE_SIZE):
        row = array(world, SCENE)[k]
        response = strongest(world, agent, table(world, STIMULI)[row], category)[1]
        if response > highest:
            chosen = row
            highest = response
    return chosen


def add_unit(world: World, agent: int, x: Array, category: int) -> None:
    """The agent grows: in the topic's category if it has been discriminating well, and else in a new one."""
    successes = 0
    for k in range(TRIES):
        successes += array(world, RECORD)[agent, k]
    if category == NONE or 100 * successes < 95 * min(array(world, TRIED)[agent], TRIES):
        category = one_more(world, agent, CATEGORIES, CATEGORY)
    centres = array(world, CENTRES)[agent]
    unit = NONE
    for old in range(array(world, UNITS)[agent]):
        array(world, LOG_WEIGHTS)[agent, old] += LOG_DECAY
        if array(world, OWNERS)[agent, old] == category and squared_distance(centres[old], x) == 0:
            unit = old
    if unit == NONE:
        unit = one_more(world, agent, UNITS, UNIT)
    for feature in range(len(x)):
        centres[unit, feature] = x[feature]
    array(world, OWNERS)[agent, unit] = category
    array(world, LOG_WEIGHTS)[agent, unit] = LOG_DECAY  # a weight of 1, which decays with the others


def strengthen(world: World, agent: int, x: Array, category: int) -> None:
    weights = array(world, LOG_WEIGHTS)[agent]
    for unit in range(array(world, UNITS)[agent]):
        if array(world, OWNERS)[agent, unit] == category:
            gain = -squared_distance(array(world, CENTRES)[agent, unit], x) / 2
            weights[unit] = min(0.0, log_of_sum(weights[unit], gain))


def best_link(world: World, agent: int, category: int) -> int:
    """The one with the highest score, and among equals the oldest word."""
    scores = array(world, SCORES)[agent]
    words = array(world, WORDS)[agent]
    best = NONE
    for link in range(array(world, LINKS)[agent]):
        if array(world, MEANINGS)[agent, link] != category:
            continue
        if best == NONE or scores[link] > scores[best] or (scores[link] == scores[best] and words[link] < words[best]):
            best = link
    return best


def score(world: World, agent: int, link: int, change: int) -> None:
    scores = array(world, SCORES)[agent]
    scores[link] = max(0, min(scores[link] + change, TOP_SCORE))


# Arithmetic and bookkeeping. Responses are far too small for floats, so these work with their logarithms.


def categorise(world: World, agent: int, x: Array) -> int:
    return strongest(world, agent, x, NONE)[0]


def strongest(world: World, agent: int, x: Array, only: int) -> tuple[int, float]:
    """The category that responds most to x, and the logarithm of its response. `only` may name the one candidate."""
    owners = array(world, OWNERS)[agent]
    responses = array(world, LOG_RESPONSES)
    sums = array(world, SUMS)
    top = -math.inf
    for unit in range(array(world, UNITS)[agent]):
        responses[unit] = -math.inf
        if only == NONE or owners[unit] == only:
            distance = squared_distance(array(world, CENTRES)[agent, unit], x)
            responses[unit] = array(world, LOG_WEIGHTS)[agent, unit] - distance / 2
            top = max(top, responses[unit])
    for category in range(array(world, CATEGORIES)[agent]):
        sums[category] = 0.0
    best = NONE
    for unit in range(array(world, UNITS)[agent]):
        if responses[unit] - top > NEGLIGIBLE:
            owner = owners[unit]
            sums[owner] += math.exp(responses[unit] - top)
            if best == NONE or sums[owner] > sums[best] or (sums[owner] == sums[best] and owner < best):
                best = owner
    return best, top if best == NONE else top + math.log(sums[best])


def log_of_sum(a: float, b: float) -> float:
    """Of two numbers whose logarithms these are."""
    ratio = -abs(a - b)
    return max(a, b) + (math.log(1 + math.exp(ratio)) if ratio > NEGLIGIBLE else 0.0)


def link_of(world: World, agent: int, word: int) -> int:
    for link in range(array(world, LINKS)[agent]):
        if array(world, WORDS)[agent, link] == word:
            return link
    return NONE


def add_link(world: World, agent: int, word: int, category: int) -> int:
    link = one_more(world, agent, LINKS, LINK)
    array(world, WORDS)[agent, link] = word
    array(world, MEANINGS)[agent, link] = category
    array(world, SCORES)[agent, link] = FIRST_SCORE
    return link


def one_more(world: World, agent: int, counts: Any, axis: Any) -> int:
    """The agent's next free place on an axis, which it now takes."""
    place = array(world, counts)[agent]
    array(world, counts)[agent] = place + 1
    grow(world, axis, place + 1)
    return place


# Measures, settings and the picture

SHOWN_STIMULI = 330
OF_STIMULI = ["kind", "path", "noise", "space", "columns", "label", "frequency", "missing"]


def word_for(world: World, agent: int, x: Array) -> int:
    link = best_link(world, agent, categorise(world, agent, x))
    return NO_WORD if link == NONE else array(world, WORDS)[agent, link]


def discriminative_success(world: World) -> float:
    """The share of the last `measures.window` games in which the speaker discriminated."""
    return sum(array(world, SPEAKERS_RECORD)) / max(1, min(world.game, setting(world, WINDOW)))


def perceptual_categories(world: World) -> float:
    """The mean number that an agent has."""
    count = 0
    for agent in range(world.model.agents):
        count += array(world, CATEGORIES)[agent]
    return count / world.model.agents


def reads(point: Experiment) -> list[str]:
    # All of the rows are topics, which is also what `stimuli=wcs` asks for.
    all_chips = point.stimuli.source.is_survey and point.stimuli.topics == 330
    return ["game.min_distance", *(f"stimuli.{name}" for name in OF_STIMULI + ["topics"] * all_chips)]


def resolve(point: Experiment) -> Experiment:
    return point.replace({"game.min_distance": 50}) if point.game.min_distance is None else point


def check(point: Experiment) -> None:
    check_scenes(point, SCENE_SIZE, resolve(point)["game.min_distance"])


def picture(simulation: Any, run: int, agents: int) -> Picture:
    point = simulation.runs.settings_of(run)
    stimuli = stimulus_rows(point)[:SHOWN_STIMULI]
    words = simulation.words_for(stimuli)[run, :agents].numpy()
    commonest = [max(said, key=lambda word: said.count(word) * (word != NO_WORD)) for said in words.T.tolist()]
    order = np.lexsort([stimuli[:, 0], np.array(commonest)])
    rows = [[(k, k + 1, word) for k, word in enumerate(said)] for said in words[:, order].tolist()]
    caption = "Each agent's word for each of the stimuli, which are shown above."
    return Picture(caption, "stimuli, sorted by their commonest word", rows, stimulus_colours(point, order).tolist())


game = Game(
    adaptive_game,
    measures=[discriminative_success, perceptual_categories],
    word_for=word_for,
    picture=picture,
    reads=reads,
    resolve=resolve,
    check=check,
    stores=0,
    step=0,
    cost=30,
)
