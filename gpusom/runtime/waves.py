"""One huge population plays in waves: a game waits only for earlier games that share an agent with it.

Here a lane is not a run but a share of one wave, with a pool of its own.
"""

from typing import NamedTuple

import torch

from gpusom.agents.lexicon.rows import gained
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import Engine
from gpusom.runtime.loop import success_in
from gpusom.runtime.prefetch import prefetch_for
from gpusom.runtime.worlds import Batch, at_game, for_play, has_room, meeting_of, world_of
from gpusom.settings import Experiment

# For waves to be worth their upkeep. On a CPU, each further thread adds to the gain.
FEWEST_AGENTS = 2000
FEWEST_TIMES_THREADS = 400_000


def lanes_for(point: Experiment, engine: Engine) -> int:
    """How many lanes a run of this point has if it is alone in its batch, and its game allows waves."""
    agents = point.population.size
    threads = torch.get_num_threads()
    if agents < FEWEST_AGENTS or engine.name == "python":
        return 1
    if engine.name == "numba":
        # A hub's games wait for each other, and a CPU is then quicker in order.
        pays = agents * min(threads, 8) >= FEWEST_TIMES_THREADS and not point.population.network_kind.has_hubs
        return threads if pays else 1
    return min(-(-agents // 16), 1 << 15)


def window_for(agents: int) -> int:
    """How many games are sorted into waves at a time. With more, most would be linked through their agents."""
    return max(1, agents // 3)


def next_game_of(pairs: torch.Tensor, first: int, agent: int) -> int:
    """The first place in pairs [game, 2], from `first` on, that has this agent or agent 0; or else its length."""
    step = 1 << (19 if pairs.is_cuda else 13)  # too few to wake torch's threads, which would then compete with ours
    for start in range(first, len(pairs), step):
        some = pairs[start : start + step].flatten()
        if len(found := (some * (some - agent) == 0).nonzero()):
            return start + int(found[0]) // 2
    return len(pairs)


class Pairs(NamedTuple):
    batch: Batch
    first: int  # the number of the first game
    pairs: Array  # [game, 2]


def draw_pairs(wanted: Pairs, lane: int) -> None:
    """Who plays each game."""
    world = at_game(world_of(wanted.batch, 0, 0), wanted.first + lane)
    speaker, hearer, _ = meeting_of(world)
    wanted.pairs[lane, 0] = speaker
    wanted.pairs[lane, 1] = hearer


class Wave(NamedTuple):
    batch: Batch
    first: int  # the number of the game at place 0
    places: Array  # of the wave's games
    shares: Array  # [2, lane]: how far each has come in `places`, and where it ends
    successes: Array  # [place]
    gains: Array  # [place]: words stored less words forgotten


def play_wave(wave: Wave, lane: int) -> None:
    world = world_of(wave.batch, 0, lane)
    at = wave.shares[0, lane]
    end = wave.shares[1, lane]
    while at < end and has_room(wave.batch, world):
        place = wave.places[at]
        before = gained(world.lexicon)
        if wave.batch.prefetches:
            prefetch_for(world, _game(wave, at + 1, end), _game(wave, at + 2, end), _game(wave, at + 3, end))
        outcome = world.definition.play(for_play(at_game(world, wave.first + place)))  # type: ignore[misc]
        wave.successes[place] = success_in(world, outcome)
        wave.gains[place] = gained(world.lexicon) - before
        at += 1
    wave.shares[0, lane] = at


def _game(wave: Wave, at: int, end: int) -> int:
    return wave.first + wave.places[min(at, end - 1)]
