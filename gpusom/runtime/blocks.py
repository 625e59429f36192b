"""On a CPU, draw a block of games ahead of play, where who meets whom depends on no state. No result changes.

The draws are then made with vector instructions, and a large run can ask early for the memory that it will read.
"""

from typing import NamedTuple, Protocol

from gpusom.agents.lexicon.rows import lead, prefetch_head, prefetch_words
from gpusom.games.perception import as_hearer, as_speaker
from gpusom.games.world import HEARERS_KEY, SPEAKERS_KEY, Agent, World, at_node, draw, nearby
from gpusom.kernels.compiler.primitives import parallel_range
from gpusom.kernels.compiler.state import Array, Local
from gpusom.runtime.worlds import Batch, at_game, meeting_of

TURNS = 128  # that are played from one block
AHEAD = 8  # further ones that it holds, to fetch for
FEWEST_ROWS = 20_000  # in a run, for fetching early to pay
GAME, KEY, TOPIC = range(3)  # a block's fields
SPEAKER, HEARER = 3, 6  # where a player's own fields begin
AGENT, NODE, OWN_KEY = range(3)
BLOCK = Local((9, TURNS + AHEAD))  # [field, place]


class Agenda(Protocol):
    """The games that a lane is to play, one in each turn."""

    @property
    def turns(self) -> int: ...

    def game(self, turn: int) -> int: ...


class Drawn(NamedTuple):
    speaker: Agent
    hearer: Agent


def begin_turn(batch: Batch, run_world: World, agenda: Agenda, turn: int) -> World:
    """The world at this turn's game. Turns must be taken in order, from 0."""
    if batch.block is not None:
        if turn % TURNS == 0:
            places = min(agenda.turns - turn, TURNS) + AHEAD * batch.prefetches
            _draw_meetings(run_world, batch.block, agenda, turn, places)
            _find_bmus(run_world, batch.block, places)
        if batch.prefetches:
            _fetch_early(batch, run_world, turn % TURNS)
    if batch.block is None or run_world.rule is None:  # a game of a user's own finds its players itself
        return at_game(run_world, agenda.game(turn))
    place = turn % TURNS
    speaker = _player(run_world, batch.block, place, SPEAKER)
    hearer = _player(run_world, batch.block, place, HEARER)
    drawn = Drawn(speaker._replace(partner=hearer.number), hearer._replace(partner=speaker.number, speaking=False))
    return _at_place(run_world, batch.block, place)._replace(drawn=drawn)


def _draw_meetings(run_world: World, block: Array, agenda: Agenda, turn: int, places: int) -> None:
    for place in parallel_range(places):
        world = at_game(run_world, agenda.game(min(turn + place, agenda.turns - 1)))
        speaker, hearer, topic = meeting_of(world)
        block[GAME, place] = world.game
        block[KEY, place] = world.key
        block[TOPIC, place] = topic
        block[SPEAKER + AGENT, place] = speaker
        block[HEARER + AGENT, place] = hearer
        block[SPEAKER + OWN_KEY, place] = draw(world, SPEAKERS_KEY)
        block[HEARER + OWN_KEY, place] = draw(world, HEARERS_KEY)


def _find_bmus(run_world: World, block: Array, places: int) -> None:
    for place in range(places):
        world = _at_place(run_world, block, place)
        speaker = block[SPEAKER + AGENT, place]
        hearer = block[HEARER + AGENT, place]
        block[SPEAKER + NODE, place] = as_speaker(world, speaker, block[TOPIC, place], hearer).node
        block[HEARER + NODE, place] = as_hearer(world, hearer, block[TOPIC, place], speaker).node


def _fetch_early(batch: Batch, run_world: World, place: int) -> None:
    """Ask for the rows' heads of a later game, and for the words of one whose heads have arrived by now."""
    rows = run_world.lexicon
    for role in (SPEAKER, HEARER):
        later = _player(run_world, batch.block, place + AHEAD, role)
        sooner = _player(run_world, batch.block, place + AHEAD // 2, role)
        for k in range(run_world.model.width):
            prefetch_head(rows, nearby(run_world, later, k))
        if rows.has_leads and batch.all_default:  # other settings may pool the counts, or score words
            prefetch_words(rows, _leading_row(run_world, sooner))
            prefetch_words(rows, sooner.bmu)
        else:
            for k in range(run_world.model.width):
                prefetch_words(rows, nearby(run_world, sooner, k))


def _leading_row(world: World, agent: Agent) -> int:
    """Of the nearby ones. A choice by shares reads the words of hardly any other."""
    leading = agent.bmu
    highest = 0
    for k in range(world.model.width):
        row = nearby(world, agent, k)
        leading = row if lead(world.lexicon, row) > highest else leading
        highest = max(highest, lead(world.lexicon, row))
    return leading


def _at_place(run_world: World, block: Array, place: int) -> World:
    return run_world._replace(game=block[GAME, place], key=block[KEY, place])


def _player(run_world: World, block: Array, place: int, role: int) -> Agent:
    agent = at_node(run_world, block[role + AGENT, place], block[role + NODE, place], block[role + OWN_KEY, place])
    return agent._replace(topic=block[TOPIC, place])
