"""One huge population plays in waves: a game waits only for earlier games that share an agent with it.

Here a lane is not a run but a share of one wave, with a pool of its own.
"""

from typing import NamedTuple

import torch

from gpusom.agents.lexicon.rows import Rows, gained, has_room, in_pool
from gpusom.games.naming import meet, pick, play
from gpusom.games.world import KEY, Model, Society, of_run, with_dice, world_of
from gpusom.kernels.channels import Mind
from gpusom.kernels.engine import Engine
from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, store, where
from gpusom.kernels.streams import mix
from gpusom.runtime.prefetch import foresee
from gpusom.settings import Experiment

# For waves to be worth their upkeep. On a CPU, each further thread adds to the gain.
FEWEST_AGENTS, FEWEST_TIMES_THREADS = 2000, 400_000
WITH_HUBS = ("scale_free", "file", "given")  # a hub's games wait for each other, and a CPU is then quicker in order


def lanes_for(point: Experiment, engine: Engine) -> int:
    """How many lanes a run of this point has if it is alone in its batch."""
    agents, threads = point.population.size, torch.get_num_threads()
    if agents < FEWEST_AGENTS or point.game.plastic:
        return 1
    if engine.name == "numba":
        pays = agents * min(threads, 8) >= FEWEST_TIMES_THREADS and point.population.network not in WITH_HUBS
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


class Casting(NamedTuple):
    model: Model
    society: Society
    mind: Mind
    lexicon: Rows
    first: Buffer  # [1]: the number of the first game
    pairs: Buffer  # [game, 2]


def cast(casting: Casting, lane: Lane, live: Mask) -> None:
    """Who plays each game."""
    run, game = lane * 0, load(casting.first, lane * 0, live) + lane
    dice = mix(of_run(casting.model, run, KEY, live), game)
    world = world_of(casting.model, casting.society, casting.mind, in_pool(casting.lexicon, run), run, dice)
    speaker, hearer, _ = pick(world, game, live)
    store(casting.pairs, 2 * lane, speaker, live)
    store(casting.pairs, 2 * lane + 1, hearer, live)


class Wave(NamedTuple):
    model: Model
    society: Society
    mind: Mind
    lexicon: Rows
    first: Buffer  # [1]: the number of the game at place 0
    places: Buffer  # of the wave's games
    shares: Buffer  # [2, lane]: how far each has come in `places`, and where it ends
    outcomes: Buffer  # [place]
    gains: Buffer  # [place]: words stored less words forgotten
    lanes: int
    reserve: int


def play_wave(wave: Wave, lane: Lane, live: Mask) -> None:
    rows, run = in_pool(wave.lexicon, lane), lane * 0
    key, first = of_run(wave.model, run, KEY, live), load(wave.first, run, live)
    at, end = load(wave.shares, lane, live), load(wave.shares, wave.lanes + lane, live)
    going = has_room(rows, wave.reserve, at < end)
    anywhere = world_of(wave.model, wave.society, wave.mind, rows, run, key)
    while any_lane(going):
        place, before = load(wave.places, at, going), gained(rows, going)
        game, world = first + place, with_dice(anywhere, mix(key, first + place))
        foresee(
            world,
            key,
            _later(wave, first, at + 1, end),
            _later(wave, first, at + 2, end),
            _later(wave, first, at + 3, end),
            going,
        )
        played = play(world, game, meet(world, game, going), going)
        store(wave.outcomes, place, played.success, going)
        store(wave.gains, place, gained(rows, going) - before, going)
        at = where(going, at + 1, at)
        going = has_room(rows, wave.reserve, going & (at < end))
    store(wave.shares, lane, at, live)


def _later(wave: Wave, first: Lane, at: Lane, end: Lane) -> Lane:
    return first + load(wave.places, at, at < end)
