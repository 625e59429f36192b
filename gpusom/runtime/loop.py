"""The kernel that plays a chunk of each run's games, in order."""

from typing import Any, NamedTuple

from gpusom.agents.lexicon.rows import edits, gained
from gpusom.games.declarations import parameter
from gpusom.games.world import World, setting
from gpusom.kernels.compiler.primitives import require
from gpusom.kernels.compiler.state import Array
from gpusom.runtime.blocks import begin_turn
from gpusom.runtime.consensus import NO_WITNESS, might_have_changed, next_witness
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


class InOrder(NamedTuple):
    """An agenda."""

    first: int
    turns: int

    def game(self, turn: int) -> int:
        return self.first + turn


def play_chunk(chunk: Chunk, run: int) -> None:
    batch = chunk.batch
    definition = batch.definition
    world = world_of(batch, run, run)._replace(is_listed=len(chunk.record) > 0)
    status = chunk.status[run]
    end = chunk.first + len(chunk.successes[run])
    start = status[PLAYED]
    held_before = status[HELD] - gained(world.lexicon)
    agenda = InOrder(start, end - start)
    game = start
    peak = status[PEAK]
    suspect = 0  # the agent of the witness
    may_agree = True  # whether consensus can have begun with the last game
    stops = False
    while True:
        peak = max(peak, held_before + gained(world.lexicon))
        if may_agree:
            if status[CONSENSUS] < 0 and _in_consensus(world, game, status):
                status[CONSENSUS] = game
            suspect = status[WITNESS] % world.model.agents
            stops = setting(world, STOPS) and status[CONSENSUS] >= 0
        if stops | (game >= end) | (not has_room(batch, world)):
            break
        now = begin_turn(batch, world, agenda, game - start)
        edits_before = edits(world.lexicon)
        outcome = definition.play(for_play(now))  # type: ignore[misc]
        chunk.successes[run, game - chunk.first] = success_in(world, outcome)
        _record(chunk, run, game - chunk.first, outcome)
        if definition.compares_lexicons:
            may_agree = (edits(world.lexicon) != edits_before) & might_have_changed(now, suspect)
        else:
            may_agree = definition.consensus is not None
        game += 1
    status[PLAYED] = game
    status[HELD] = held_before + gained(world.lexicon)
    status[PEAK] = peak


def success_in(world: World, outcome: Any) -> bool:
    success = outcome.success if hasattr(outcome, "success") else outcome
    require(world.definition.play, isinstance(success, bool), "must give a bool, or a record with the bool `success`")
    return success


def _record(chunk: Chunk, run: int, place: int, outcome: Any) -> None:
    field = 0
    for column in chunk.record:
        column[run, place] = outcome[field]
        field += 1  # noqa: SIM113


def _in_consensus(world: World, game: int, status: Array) -> bool:
    """After so many games."""
    definition = world.definition
    if definition.consensus is not None:
        agreed = definition.consensus(read_only(at_game(world, game)))  # as chunks decide how often it is asked
        require(definition.consensus, isinstance(agreed, bool), "must give a bool")
        return agreed
    if definition.compares_lexicons:
        status[WITNESS] = next_witness(world, status[WITNESS])
        return status[WITNESS] == NO_WITNESS
    return False
