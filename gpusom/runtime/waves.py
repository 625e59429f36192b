"""A large population plays in waves: in each, all lanes play their shares of a window of games at once.

Before each wave, a watch looks for consensus, and sets how far the wave may go. Both run on the device. A run that
lacks room, or has stopped, lets the waves that follow pass, so the host can launch many without waiting for any.
"""

from typing import NamedTuple

import torch

from gpusom.agents.lexicon.pools import allow_for_room, longest_room
from gpusom.agents.lexicon.rows import gained
from gpusom.games.world import NO_WORD, World, below, setting
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import mix
from gpusom.runtime.blocks import begin_turn
from gpusom.runtime.consensus import NO_WITNESS, might_have_changed, next_witness, only_word
from gpusom.runtime.loop import CONSENSUS, PLAYED, STOPS, WITNESS, success_in
from gpusom.runtime.scheduling import END, NEXT, Schedule, is_idle
from gpusom.runtime.worlds import Batch, at_game, for_play, has_room, world_of

FEWEST_AGENTS = 2000  # on a GPU, for waves to be worth their upkeep
# On a CPU, a wave must also outlast waking the threads. Games are quicker where agents have few nodes.
FEWEST_AGENTS_FOR_THREADS = 25_000
FEWEST_ROWS_FOR_THREADS = 200_000
AGENTS_PER_LANE = 16  # on a GPU
MOST_LANES = 1 << 13  # of a run
LANES_TO_FILL_A_GPU = 1 << 16
TRIES = 256  # at finding dissent among idle agents
MOST_PER_WINDOW = 3  # waves, about, if the watch has to cut them short
STALLED, LONGEST = range(2)  # of a lane's report


def lanes_for(agents: int, runs: int, nodes: int, engine: Engine) -> int:
    """How many lanes each run of a batch has, if its game allows waves."""
    if engine.name == "numba":
        pays = agents >= FEWEST_AGENTS_FOR_THREADS and agents * nodes >= FEWEST_ROWS_FOR_THREADS
        return max(1, torch.get_num_threads() // runs) if pays else 1
    if agents < FEWEST_AGENTS or engine.name == "python":
        return 1
    return max(1, min(agents // AGENTS_PER_LANE, MOST_LANES, LANES_TO_FILL_A_GPU // runs))


class Progress(NamedTuple):
    """Through a round."""

    limits: Array  # [run]: the game before which its wave ends
    reports: Array  # [run, 2, lane]: whether the lane stalled for want of room, and the longest row that it knows of
    summary: Array  # [run, 2]: the highest of each


class Wave(NamedTuple):
    batch: Batch
    status: Array  # [run, 8]
    schedule: Schedule
    progress: Progress


class Share(NamedTuple):
    """A lane's agenda: a stretch of the schedule's order."""

    first: int  # the number of the round's first game
    order: Array
    start: int
    turns: int

    def game(self, turn: int) -> int:
        return self.first + self.order[self.start + turn]


def no_progress(runs: int, lanes: int, device: torch.device) -> Progress:
    shapes = (runs,), (runs, 2, lanes), (runs, 2)
    return Progress(*(Array(torch.zeros(shape, dtype=torch.int64, device=device)) for shape in shapes))


def launch_waves(wave: Wave, count: int, engine: Engine) -> None:
    """The round must have been watched once. Afterwards the status says how far each run has come."""
    reports = wave.progress.reports.tensor
    runs, _, lanes = reports.shape
    play = engine.bind(play_wave, wave, runs * lanes)
    look = engine.bind(watch, wave, runs)
    for _ in range(count):
        play()
        torch.amax(reports, 2, out=wave.progress.summary.tensor)
        look()


def play_wave(wave: Wave, pool: int) -> None:
    schedule = wave.schedule
    progress = wave.progress
    lanes = len(progress.reports[0, 0])
    run = pool // lanes
    lane = pool % lanes
    world = world_of(wave.batch, run, pool)
    allow_for_room(world.lexicon, progress.summary[run, LONGEST])
    limit = progress.limits[run]
    order = schedule.order[run]
    share = schedule.shares[run, max(limit - 1, 0) // schedule.window, lane]
    place = share[NEXT]
    end = share[END]
    agenda = Share(schedule.first, order, place, end - place)
    while place < end and order[place] < limit and has_room(wave.batch, world):
        before = gained(world.lexicon)
        now = begin_turn(wave.batch, world, agenda, place - agenda.start)
        outcome = world.definition.play(for_play(now))  # type: ignore[misc]
        schedule.outcomes[run, place] = 2 * (gained(world.lexicon) - before) + int(success_in(world, outcome))
        place += 1
    share[NEXT] = place
    progress.reports[run, STALLED, lane] = int(place < end and order[place] < limit)
    progress.reports[run, LONGEST, lane] = longest_room(world.lexicon)


def watch(wave: Wave, run: int) -> None:
    """Once a wave is over, all games before its limit have been played, and none after."""
    if wave.progress.summary[run, STALLED] > 0:
        return
    schedule = wave.schedule
    status = wave.status[run]
    world = world_of(wave.batch, run, 0)
    played = wave.progress.limits[run]
    limit = min((played // schedule.window + 1) * schedule.window, schedule.games)
    status[PLAYED] = schedule.first + played
    watched = world.definition.compares_lexicons and status[CONSENSUS] < 0
    if watched and (played == limit or not _dissent_outlasts_window(world, schedule, played)):
        status[WITNESS] = next_witness(world, status[WITNESS])
        if status[WITNESS] == NO_WITNESS:
            status[CONSENSUS] = status[PLAYED]
        elif played < limit:
            limit = _after_next_change(world, schedule, played, limit, status[WITNESS] % world.model.agents)
    if not (setting(world, STOPS) and status[CONSENSUS] >= 0):
        wave.progress.limits[run] = limit


def _dissent_outlasts_window(world: World, schedule: Schedule, game: int) -> bool:
    """Whether two agents can be found who are at odds, and who sit out the rest of this game's window."""
    key = mix(world.key, schedule.first + game)
    for attempt in range(TRIES):
        one = below(mix(key, 3 * attempt), world.model.agents)
        other = below(mix(key, 3 * attempt + 1), world.model.agents)
        topic = below(mix(key, 3 * attempt + 2), world.model.topics)
        if is_idle(schedule, world.run, one, game) and is_idle(schedule, world.run, other, game):
            word = only_word(world, one, topic)
            if word == NO_WORD or only_word(world, other, topic) != word:
                return True
    return False


def _after_next_change(world: World, schedule: Schedule, game: int, end: int, suspect: int) -> int:
    """Consensus can begin only with a game of the witness or of agent 0. Gives the game after that, or `end`."""
    if is_idle(schedule, world.run, 0, game) and is_idle(schedule, world.run, suspect, game):
        return end
    while game + 1 < end and not might_have_changed(at_game(world, schedule.first + game), suspect):
        game += 1
    return game + 1
