"""The kernel that plays a chunk of each run's games, in order."""

from typing import Any, NamedTuple

from gpusom.agents.lexicon.rows import edits, gained
from gpusom.games.declarations import parameter
from gpusom.games.world import World, setting
from gpusom.kernels.compiler.primitives import require
from gpusom.kernels.compiler.state import Array
from gpusom.runtime.consensus import NO_WITNESS, might_have_changed, next_witness
from gpusom.runtime.prefetch import draw_ahead, prefetch_for
from gpusom.runtime.worlds import Batch, at_game, for_play, has_room, read_only, world_of

# A run's status. CONSENSUS is -1 until it is reached. SKIPPED word numbers are left to words that were filled in.
PLAYED, HELD, PEAK, CONSENSUS, WITNESS, SKIPPED = range(6)
STOPS = parameter("game.stop_at_consensus")


class Chunk(NamedTuple):
    batch: Batch
    status: Array  # [run, 8]
    first: int  # the number of its first game
    successes: Array  # [run, game]
    record: tuple[Array, ...]  # [run, game] for each field of the game's outcome, if games are being listed


def play_chunk(chunk: Chunk, run: int) -> None:
    batch = chunk.batch
    definition = batch.definition
    world = world_of(batch, run, run)
    status = chunk.status[run]
    end = chunk.first + len(chunk.successes[run])
    start = status[PLAYED]
    held_before = status[HELD] - gained(world.lexicon)
    edits_seen = -1
    game = start
    drawn = draw_ahead(at_game(world, game)) if batch.draws_ahead else None
    while True:
        # Unless a game has state beyond the lexicons, nothing here changes until a word comes or goes.
        if edits(world.lexicon) != edits_seen or definition.consensus is not None or len(batch.rooms) > 0:
            edits_seen = edits(world.lexicon)
            status[PEAK] = max(status[PEAK], held_before + gained(world.lexicon))
            if status[CONSENSUS] < 0 and _in_consensus(world, game, game == start, status):
                status[CONSENSUS] = game
            if (setting(world, STOPS) and status[CONSENSUS] >= 0) or not has_room(batch, world):
                break
        if game >= end:
            break
        now = at_game(world, game)._replace(drawn=drawn)
        if batch.draws_ahead:  # while this game waits for memory
            drawn = draw_ahead(at_game(world, game + 1))
        if batch.prefetches:
            prefetch_for(world, game + 2, game + 3, game + 4)
        outcome = definition.play(for_play(now))  # type: ignore[misc]
        chunk.successes[run, game - chunk.first] = success_in(world, outcome)
        _record(chunk, run, game - chunk.first, outcome)
        game += 1
    status[PLAYED] = game
    status[HELD] = held_before + gained(world.lexicon)


def success_in(world: World, outcome: Any) -> bool:
    success = outcome.success if hasattr(outcome, "success") else outcome
    require(world.definition.play, isinstance(success, bool), "must give a bool, or a record with the bool `success`")
    return success


def _record(chunk: Chunk, run: int, place: int, outcome: Any) -> None:
    field = 0
    for column in chunk.record:
        column[run, place] = outcome[field]
        field += 1  # noqa: SIM113


def _in_consensus(world: World, game: int, unwatched: bool, status: Array) -> bool:
    """After so many games."""
    definition = world.definition
    if definition.consensus is not None:
        agreed = definition.consensus(read_only(at_game(world, game)))  # as chunks decide how often it is asked
        require(definition.consensus, isinstance(agreed, bool), "must give a bool")
        return agreed
    if definition.compares_lexicons and (unwatched or might_have_changed(at_game(world, game - 1), status[WITNESS])):
        status[WITNESS] = next_witness(world, status[WITNESS])
        return status[WITNESS] == NO_WITNESS
    return False
