"""The steps of a naming game, with the options beyond the paper's: committed agents, mishearing and distractors."""

from gpusom.games.choice import has_nearby
from gpusom.games.declarations import Parameter, is_chosen
from gpusom.games.distractors import draw_distractor
from gpusom.games.meetings import Meeting, draw_speaker
from gpusom.games.perception import looking_at
from gpusom.games.rule import Learn
from gpusom.games.world import (
    DISTRACTORS,
    MISHEARD,
    NO_WORD,
    Agent,
    World,
    draw,
    happens,
    is_agent,
    is_topic,
    new_word,
    setting,
)
from gpusom.kernels.compiler.primitives import require
from gpusom.kernels.streams import mix
from gpusom.settings import Experiment

ANY_WORD_WILL_DO = is_chosen("game.success", "any")
COMMITTED = Parameter(lambda point: point.population.size - point.population.free, is_option=True)
MISHEARING = Parameter(lambda point: point.game.transmission_noise, float, is_option=True)
DISTRACTING = Parameter(lambda point: point.game.distractors, is_option=True)


def _first_test(point: Experiment) -> int:
    """The first game, counted from 1, that nobody learns from. 0 if there is none."""
    if point.population.communication == "founders" and point.population.generations > 1:
        return point.first_game_of(1) + 1
    return int(point.population.communication == "none")


FIRST_TEST = Parameter(_first_test, is_option=True)


def draw_meeting(world: World) -> Meeting:
    if world.drawn is not None:
        return Meeting(world.drawn.speaker.number, world.drawn.hearer.number, world.drawn.speaker.topic)
    rule = world.rule
    speaker = draw_speaker(world)
    hearer = rule.choose_partner(world, speaker)
    require(rule.choose_partner, isinstance(hearer, int), "must give an int")
    require(rule.choose_partner, is_agent(world, hearer) & (hearer != speaker), "must give another agent's number")
    topic = rule.choose_topic(world, speaker, hearer)
    require(rule.choose_topic, isinstance(topic, int), "must give an int")
    require(rule.choose_topic, is_topic(world, topic), "must give a topic from 0 to world.model.topics - 1")
    return Meeting(speaker, hearer, topic)


def choose_word(world: World, agent: Agent) -> int:
    word = world.rule.choose(world, agent)
    require(world.rule.choose, isinstance(word, int), "must give an int")
    require(world.rule.choose, (word >= NO_WORD) & (word <= world.lexicon.largest), "must give a word, or -1 for none")
    return word


def is_committed(world: World, number: int) -> bool:
    """Whether the agent is one of `population.committed`, who have the highest numbers and never learn."""
    return setting(world, COMMITTED) > 0 and number >= world.model.agents - setting(world, COMMITTED)


def can_learn(world: World, number: int) -> bool:
    """Under `population.communication`, a game may only test the agents."""
    is_test = setting(world, FIRST_TEST) > 0 and world.game + 1 >= setting(world, FIRST_TEST)
    return not is_test and not is_committed(world, number)


def coin_word(world: World, speaker: Agent) -> int:
    if not can_learn(world, speaker.number):
        return NO_WORD
    word = new_word(world)
    world.rule.coin(world, speaker, word)
    return word


def transmit(world: World, word: int) -> int:
    """A word that is misheard becomes one that nobody has used."""
    return new_word(world) if happens(world, MISHEARD, MISHEARING) and word != NO_WORD else word


def own_word(world: World, hearer: Agent) -> int:
    """What the hearer would have said itself. It is worked out only for `list_games`."""
    return choose_word(world, hearer) if world.is_listed else NO_WORD


def understands(world: World, hearer: Agent, word: int) -> bool:
    """The word is the hearer's own choice, or any of its nearby words, or lets it point at the topic."""
    if _is_silence(world, word):
        return False
    if setting(world, DISTRACTING) > 0:
        return _points_at_topic(world, hearer, word)
    if setting(world, ANY_WORD_WILL_DO):
        return has_nearby(world, hearer, word)
    return choose_word(world, hearer) == word


def learn(world: World, how: Learn, agent: Agent, word: int) -> None:
    if not _is_silence(world, word) and can_learn(world, agent.number):
        how(world, agent, word)
        world.definition.concept_model.adapt(world, agent, word)


def _is_silence(world: World, word: int) -> bool:
    """Only a speaker who cannot learn can be without a word."""
    return (setting(world, COMMITTED) > 0 or setting(world, FIRST_TEST) > 0) and word == NO_WORD


def _points_at_topic(world: World, hearer: Agent, word: int) -> bool:
    """Whether the word fits the topic, and better than each distractor. A tie is a fair draw."""
    fit = _score(world, hearer, word)
    if not fit > 0:
        return False
    key = draw(world, DISTRACTORS)
    for k in range(1, setting(world, DISTRACTING) + 1):
        bits = mix(key, k)
        looking = looking_at(world, hearer.number, draw_distractor(world, hearer.topic, bits), bits)
        rival = _score(world, looking._replace(partner=hearer.partner, speaking=False), word)
        if rival > fit or (rival == fit and mix(bits, 0) > mix(key, 0)):
            return False
    return True


def _score(world: World, agent: Agent, word: int) -> float:
    score = world.rule.score(world, agent, word)
    require(world.rule.score, isinstance(score, (int, float)), "must give a number")
    return score
