"""One huge population plays in waves: a game waits only for earlier games that share an agent with it.

Here a lane is not a run but a share of one wave, with a pool of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from gpusom.games.naming import play, players
from gpusom.games.world import KEY, Model, Society, World, of_run
from gpusom.kernels.channels import Mind
from gpusom.kernels.engine import Engine
from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, store, where
from gpusom.kernels.streams import mix
from gpusom.lexicon.rows import Rows, gained, has_room, in_pool
from gpusom.settings import Experiment

FEWEST_AGENTS = {"numba": 50_000, "triton": 2000, "torch": 2000}  # for waves to be worth their upkeep
FEWEST_THREADS = 8  # on a CPU; sorting games into waves costs half as much as playing them


def lanes_for(point: Experiment, engine: Engine) -> int:
    """How many lanes a run of this point has if it is alone in its batch."""
    if point.population.size < FEWEST_AGENTS[engine.name] or point.game.rule == "learning":
        return 1
    if engine.name == "numba":
        return torch.get_num_threads() if torch.get_num_threads() >= FEWEST_THREADS else 1
    return min(-(-point.population.size // 16), 1 << 15)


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
    speaker, hearer = players(
        World(casting.model, casting.society, casting.mind, in_pool(casting.lexicon, run), run, dice), game, live
    )
    store(casting.pairs, 2 * lane, speaker, live)
    store(casting.pairs, 2 * lane + 1, hearer, live)


def waves_of(pairs: torch.Tensor, earliest: torch.Tensor) -> Iterator[torch.Tensor]:
    """The places in pairs [game, 2] of each wave's games. `earliest` [agent] is scratch space."""
    waiting = torch.arange(len(pairs), device=pairs.device)
    while len(waiting):
        agents = pairs.flatten()
        earliest.scatter_reduce_(0, agents, waiting[:, None].expand(-1, 2).flatten(), "amin", include_self=False)
        firsts = earliest.index_select(0, agents).view(-1, 2)
        ready = firsts[:, 0].minimum(firsts[:, 1]) == waiting
        yield waiting.masked_select(ready)
        later = (~ready).nonzero()[:, 0]
        waiting, pairs = waiting.index_select(0, later), pairs.index_select(0, later)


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
    while any_lane(going):
        place, before = load(wave.places, at, going), gained(rows, going)
        played = play(
            World(wave.model, wave.society, wave.mind, rows, run, mix(key, first + place)), first + place, going
        )
        store(wave.outcomes, place, played.success, going)
        store(wave.gains, place, gained(rows, going) - before, going)
        at = where(going, at + 1, at)
        going = has_room(rows, wave.reserve, going & (at < end))
    store(wave.shares, lane, at, live)
