"""What a rule of the naming game consists of."""

from collections.abc import Callable
from dataclasses import dataclass

from gpusom.agents.lexicon.rows import add
from gpusom.games.choice import highest_nearby_count
from gpusom.games.game import Needs
from gpusom.games.meetings import draw_hearer, draw_topic
from gpusom.games.perception import FROZEN_MAPS, ConceptModel, stay_as_it_is
from gpusom.games.world import Agent, World

Learn = Callable[[World, Agent, int], None]  # (world, agent, word)


def count_at_bmu(world: World, agent: Agent, word: int) -> None:
    add(world.lexicon, agent.bmu, word, 1)


@dataclass(frozen=True, eq=False)
class Rule(Needs):
    """How agents choose and learn words in the naming game. A file for `game.rule` defines one, named `rule`.

    Each function of the kind `Learn` takes (world, agent, word). The fields from `start` on are given by keyword.
    """

    choose: Callable[[World, Agent], int]  # the word that the agent would say, or -1 if it has none
    coin: Learn  # the speaker stores a word that it has just made up
    succeed: Learn  # the speaker, and then the hearer
    hearer_fails: Learn
    speaker_fails: Learn = stay_as_it_is
    score: Callable[[World, Agent, int], float] = highest_nearby_count  # how well a word fits, for guessing games
    success: str = "best"  # what game.success=auto stands for
    radius: float | None = None  # if set, game.radius is ignored
    choose_partner: Callable[[World, int], int] = draw_hearer  # (world, speaker)
    choose_topic: Callable[[World, int, int], int] = draw_topic  # (world, speaker, hearer)
    concepts: ConceptModel = FROZEN_MAPS
    learn_example: Learn = count_at_bmu  # in a chain, a newcomer hears an elder name a topic; its `partner` is -1
