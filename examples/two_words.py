"""gpusom run game.kind=examples/two_words.py 'stimuli.domains=[size]' +game.own.swapping=0,0.1,0.5 games=30000

An object has a colour and a size, and each agent has a map for either. The speaker says a word for each, colour first,
but may swap them. A hearer who cannot tell from its own words which is which goes by their order. With a fixed order,
colour words and size words stay apart. Without one, words leak from one meaning to the other.
"""

from typing import NamedTuple

from gpusom import Experiment, GpusomError, rules
from gpusom.rules import FREE_DRAWS, NO_WORD, Agent, World, add, below, draw, highest_pooled, looking_at

SWAPPING = rules.own_setting("swapping", default=0, is_probability=True)
# The numbers of a game's random draws.
COLOUR, SIZE, ORDER, SPEAKERS_TIES, HEARERS_TIES = range(FREE_DRAWS, FREE_DRAWS + 5)


class Outcome(NamedTuple):
    speaker: int
    hearer: int
    first_word: int
    second_word: int
    success: bool


def name(world: World, speaker: Agent, k: int) -> int:
    """The speaker's word, or else the game's kth new one."""
    word = highest_pooled(world, speaker)
    if word == NO_WORD:
        word = rules.new_word(world, k)
        add(world.lexicon, speaker.bmu, word, 1)
    return word


def fit(world: World, hearer: Agent, word: int) -> int:
    return int(rules.has_nearby(world, hearer, word))


def hear(world: World, hearer: Agent, word: int) -> bool:
    """Count the word. Gives whether the hearer would have said it too."""
    agrees = highest_pooled(world, hearer) == word
    add(world.lexicon, hearer.bmu, word, 1)
    return agrees


def play(world: World) -> Outcome:
    speaker = rules.draw_speaker(world)
    hearer = rules.draw_hearer(world, speaker)
    # The first half of the topics are colours, and the second half sizes.
    half = world.model.topics // 2
    colour = below(draw(world, COLOUR), half)
    size = half + below(draw(world, SIZE), half)

    first = name(world, looking_at(world, speaker, colour, draw(world, SPEAKERS_TIES)), 0)
    second = name(world, looking_at(world, speaker, size, draw(world, SPEAKERS_TIES)), 1)
    if rules.happens(world, ORDER, SWAPPING):
        first, second = second, first

    at_colour = looking_at(world, hearer, colour, draw(world, HEARERS_TIES))
    at_size = looking_at(world, hearer, size, draw(world, HEARERS_TIES))
    fit_in_order = fit(world, at_colour, first) + fit(world, at_size, second)
    fit_swapped = fit(world, at_colour, second) + fit(world, at_size, first)
    colour_word, size_word = (second, first) if fit_swapped > fit_in_order else (first, second)
    colour_agrees = hear(world, at_colour, colour_word)
    size_agrees = hear(world, at_size, size_word)
    return Outcome(speaker, hearer, first, second, colour_agrees and size_agrees)


def check(experiment: Experiment) -> None:
    if list(experiment.stimuli.domains) != ["size"]:
        raise GpusomError("this game needs 'stimuli.domains=[size]'")


game = rules.Game(play, concepts=rules.FROZEN_MAPS, choose=highest_pooled, coins=2, stores=4, check=check)
