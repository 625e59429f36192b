"""Work ahead of play, where a game's meetings depend on no state. None of it changes a result."""

from typing import NamedTuple

from gpusom.agents.lexicon.rows import prefetch_first_words, prefetch_head, prefetch_later_words
from gpusom.games.perception import as_hearer, as_speaker
from gpusom.games.world import Agent, World, at_node, nearby
from gpusom.kernels.compiler.primitives import prefetch
from gpusom.runtime.worlds import at_game, meeting_of

FEWEST_ROWS = 40_000  # in a run, for prefetching to pay


class Drawn(NamedTuple):
    speaker: Agent
    hearer: Agent


def draw_ahead(world: World) -> Drawn | None:
    """A naming game's players, with their BMUs."""
    if world.definition.meet is None or world.rule is None:
        return None
    speaker, hearer, topic = meeting_of(world)
    return Drawn(as_speaker(world, speaker, topic, hearer), as_hearer(world, hearer, topic, speaker))


def prefetch_for(run_world: World, first: int, second: int, third: int) -> None:
    """Ask early for what these three games will read. Each stage reads what the call before asked for."""
    for game, stage in ((third, _fetch_bmu), (second, _fetch_heads), (first, _fetch_words)):
        world = at_game(run_world, game)
        speaker, hearer, topic = meeting_of(world)
        stage(world, speaker, topic)
        stage(world, hearer, topic)


def _fetch_bmu(world: World, number: int, topic: int) -> None:
    prefetch(world.model.bmus, number, topic)


def _fetch_heads(world: World, number: int, topic: int) -> None:
    agent = at_node(world, number, world.model.bmus[number, topic], 0)
    for k in range(world.model.width):
        prefetch_head(world.lexicon, nearby(world, agent, k))


def _fetch_words(world: World, number: int, topic: int) -> None:
    agent = at_node(world, number, world.model.bmus[number, topic], 0)
    for k in range(world.model.width):
        prefetch_first_words(world.lexicon, nearby(world, agent, k))
        prefetch_later_words(world.lexicon, nearby(world, agent, k))
