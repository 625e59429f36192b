"""gpusom run game.rule=examples/rewiring.py +game.own.rewiring=0,0.5,1 population.size=60 stimuli.topics=1

The minimal naming game on a network that changes. Each agent speaks to a few contacts of its own. A speaker who is
not understood may cut that link, and later fills it with somebody drawn at random. Without rewiring, an agent whom
nobody speaks to keeps its own word, and goes on failing. With it, failures die out, though the population may by then
have split into groups with different words.
"""

from gpusom import rules
from gpusom.rules import FREE_DRAWS, Agent, Rule, World, any_at_bmu, array, below, draw, happens, other_than, setting

REWIRING = rules.own_setting("rewiring", default=0.5, is_probability=True)
LINKS = rules.own_setting("links", default=2, low=1, high=100)
NOBODY = -1
CONTACTS = rules.own_array("contacts", int, "agent", LINKS, initial=NOBODY)

# Each of a game's random decisions has a number of its own.
WHICH_LINK = FREE_DRAWS
WHETHER_TO_REWIRE = FREE_DRAWS + 1
NEW_CONTACT = FREE_DRAWS + 2


def link_in_use(world: World) -> int:
    """The same draw gives the same link throughout a game."""
    return below(draw(world, WHICH_LINK), setting(world, LINKS))


def choose_partner(world: World, speaker: int) -> int:
    contacts = array(world, CONTACTS)[speaker]
    link = link_in_use(world)
    if contacts[link] == NOBODY:
        contacts[link] = other_than(speaker, world.model.agents, draw(world, NEW_CONTACT))
    return contacts[link]


def learn(world: World, agent: Agent, word: int) -> None:
    rules.store_if_new(world.lexicon, agent.bmu, word, 1)


def drop_the_others(world: World, agent: Agent, word: int) -> None:
    rules.keep_only(world.lexicon, agent.bmu, word)


def cut_the_link(world: World, speaker: Agent, word: int) -> None:
    if happens(world, WHETHER_TO_REWIRE, REWIRING):
        array(world, CONTACTS)[speaker.number, link_in_use(world)] = NOBODY


rule = Rule(
    any_at_bmu,
    coin=learn,
    succeed=drop_the_others,
    hearer_fails=learn,
    speaker_fails=cut_the_link,
    choose_partner=choose_partner,
    success="any",
    radius=0,
)
