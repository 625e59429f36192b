"""The naming game, in the paper's seven steps."""

from typing import NamedTuple

from gpusom.agents.lexicon.rows import prefetch_words
from gpusom.agents.population.start import words_given
from gpusom.games.choice import has_nearby
from gpusom.games.rule import choose, coin, hearer_fails, speaker_fails, succeed
from gpusom.games.steps import DISTRACTING, OPTIONS, hearer_for, learns, look, misheard, points_at_topic
from gpusom.games.world import (
    HEARERS_DICE,
    SPEAKER,
    SPEAKERS_DICE,
    TOPIC,
    Agent,
    Knob,
    World,
    at_node,
    draw,
    in_role,
    setting,
)
from gpusom.kernels.lanes import Lane, Mask, any_lane, where
from gpusom.kernels.streams import below

ANY = Knob(lambda experiment: experiment.game.success == "any")
FIRST_WORD = Knob(words_given)


class Meeting(NamedTuple):
    speaker: Lane
    hearer: Lane
    topic: Lane
    speakers_bmu: Lane
    hearers_bmu: Lane


class Played(NamedTuple):
    speaker: Lane
    hearer: Lane
    topic: Lane
    said: Lane
    heard: Lane
    success: Mask


def pick(world: World, game: Lane, live: Mask) -> tuple[Lane, Lane, Lane]:
    """1. Two agents and a topic are drawn."""
    speaker = below(draw(world, SPEAKER), world.lexicon.agents)
    return speaker, hearer_for(world, speaker, game, live), below(draw(world, TOPIC), world.model.topics)


def meet(world: World, game: Lane, live: Mask) -> Meeting:
    """2. Each finds its BMU. No lexicon is read so far, so this can be done ahead of time."""
    speaker, hearer, topic = pick(world, game, live)
    speakers_bmu = look(world, speaker, topic, draw(world, SPEAKERS_DICE), live)
    return Meeting(speaker, hearer, topic, speakers_bmu, look(world, hearer, topic, draw(world, HEARERS_DICE), live))


def play(world: World, game: Lane, meeting: Meeting, live: Mask) -> Played:
    one, other, topic = meeting.speaker, meeting.hearer, meeting.topic
    speaker = in_role(at_node(world, one, meeting.speakers_bmu, draw(world, SPEAKERS_DICE), live), topic, other, live)
    hearer = in_role(at_node(world, other, meeting.hearers_bmu, draw(world, HEARERS_DICE), live), topic, one, ~live)
    prefetch_words(world.lexicon, speaker.bmu, live)  # for steps 6 and 7
    prefetch_words(world.lexicon, hearer.bmu, live)
    # 3. The speaker says its best word, or coins one. A word that is new is numbered after this game.
    said, new = choose(world, speaker, live), game + setting(world, FIRST_WORD, live)
    coined = learns(world, one, live & (said < 0))
    if any_lane(coined):
        coin(world, speaker, new, coined)
    said = where(coined, new, said)
    heard, spoken = where(misheard(world, live & (said >= 0)), new, said), live & (said >= 0)
    # 4 and 5. The hearer searches its own words.
    success = understands(world, other, hearer, topic, heard, spoken)
    # 6. On success, both count the word.
    if any_lane(success):
        succeed(world, speaker, said, learns(world, one, success))
        succeed(world, hearer, heard, learns(world, other, success))
    # 7. On failure, the hearer may learn it.
    if any_lane(spoken & ~success):
        speaker_fails(world, speaker, said, learns(world, one, spoken & ~success))
        hearer_fails(world, hearer, heard, learns(world, other, spoken & ~success))
    return Played(one, other, topic, said, heard, success)


def understands(world: World, agent: Lane, hearer: Agent, topic: Lane, word: Lane, live: Mask) -> Mask:
    """The word is the hearer's own choice, or any of its nearby words, or lets it point at the topic."""
    success = live & ~live
    if OPTIONS:
        guessing = setting(world, DISTRACTING, live) > 0
        if any_lane(guessing):
            success = points_at_topic(world, agent, hearer, topic, word, guessing)
        live = live & ~guessing
    lenient = setting(world, ANY, live) != 0
    if any_lane(lenient):
        success = success | has_nearby(world, hearer, word, lenient)
    if any_lane(live & ~lenient):
        success = success | (live & ~lenient & (choose(world, hearer, live & ~lenient) == word))
    return success
