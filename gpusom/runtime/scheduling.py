"""Deal the games of a large population to lanes, so that no two lanes share an agent.

Games are cut into *windows*. Within one, games that are linked through their players go to the same lane, in order.
A *round* is the windows that are dealt at once, each by a thread of its own. Its games are numbered from 0.
"""

from typing import NamedTuple

import torch

from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.primitives import parallel_range, prefetch
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import Engine
from gpusom.runtime.loop import HELD, PEAK
from gpusom.runtime.worlds import Batch, at_game, meeting_of, world_of

NEXT, END = range(2)  # of a lane's share
GAINED, HIGHEST = range(2)  # of a window's sums
# A window has a game for so many agents. At two, most games would be linked. A GPU waits for the longest chain of them.
AGENTS_PER_GAME_ON_THREADS = 3
AGENTS_PER_GAME = 4
LONGEST_WINDOW_PER_THREAD = 1 << 16
LONGEST_WINDOW = 1 << 15  # which one thread of a GPU must deal
WINDOWS_PER_THREAD = 4  # in a CPU's round
LONGEST_ROUND = 1 << 24  # games of all runs
MOST_SLOTS = 1 << 27  # in a round
AHEAD = 24  # games, for which the slots are fetched early
LAST_STAMP = 2**31 - 1


class Layout(NamedTuple):
    runs: int
    lanes: int  # of each run
    window: int  # games
    windows: int  # of a round, at most
    slots: int  # for agents. Two that share one count as linked.
    mask: int  # which gives an agent's slot
    device: torch.device

    @property
    def games(self) -> int:
        return self.windows * self.window

    def size(self, games: int) -> int:
        """The bytes of a schedule for a round of up to so many games."""
        windows = min(self.windows, -(-games // self.window))
        return 4 * self.runs * windows * (3 * self.window + self.slots + 2 * self.lanes + 4)


class Schedule(NamedTuple):
    first: int  # the run's own number of the round's game 0
    games: int
    window: int
    mask: int
    stamp: int  # above all that earlier rounds have left in `latest`
    latest: Array  # [run, window, slot]: the stamp plus the last game of the agents in that slot
    links: Array  # [run, game]: scratch
    order: Array  # [run, place]: each window's games, lane after lane
    outcomes: Array  # [run, place]: twice the words stored less those forgotten, plus 1 for a success
    shares: Array  # [run, window, lane, 2]: the lane's next place, and the one after its last
    sums: Array  # [run, window, 2]: the words gained in the window, and the most at any time within it

    @property
    def windows(self) -> int:
        return (self.games + self.window - 1) // self.window


def layout_for(agents: int, effective_size: int, runs: int, lanes: int, engine: Engine) -> Layout:
    on_threads = engine.name == "numba"
    if on_threads:
        window = min(effective_size // AGENTS_PER_GAME_ON_THREADS, LONGEST_WINDOW_PER_THREAD * lanes)
    else:
        window = min(effective_size // AGENTS_PER_GAME, LONGEST_WINDOW)
    window = max(1, min(window, LONGEST_ROUND // runs))
    # With four slots for a game, those who share one add few links. Hubs leave room for fewer still.
    mask = (1 << (4 * window * agents // effective_size - 1).bit_length()) - 1
    slots = min(agents, mask + 1)
    windows = min(LONGEST_ROUND // window, MOST_SLOTS // slots) // runs
    if on_threads:
        windows = min(windows, WINDOWS_PER_THREAD * lanes)
    return Layout(runs, lanes, window, max(1, windows), slots, mask, engine.device)


def schedule_for(layout: Layout, first: int, games: int, last: Schedule | None) -> Schedule:
    """Still to be dealt. It takes over the arrays of the last round, if they are long enough."""
    if last and games <= last.order.tensor.shape[1] and last.stamp + last.games + games <= LAST_STAMP:
        return last._replace(first=first, games=games, stamp=last.stamp + last.games)
    cap.require(layout.size(games), layout.device, "the games in play")
    windows = -(-games // layout.window)

    def empty(*shape: int) -> torch.Tensor:
        return memory.empty((layout.runs, *shape), torch.int32, layout.device)

    return Schedule(
        first=first,
        games=games,
        window=layout.window,
        mask=layout.mask,
        stamp=1,
        latest=Array(empty(windows, layout.slots).zero_()),
        links=Array(empty(windows * layout.window)),
        order=Array(empty(windows * layout.window)),
        outcomes=Array(empty(windows * layout.window)),
        shares=Array(empty(windows, layout.lanes, 2), 1),
        sums=Array(torch.empty(layout.runs, windows, 2, dtype=torch.int64, device=layout.device), 1),
    )


def is_idle(schedule: Schedule, run: int, agent: int, game: int) -> bool:
    """Whether the agent is sure to sit out this game and the rest of its window."""
    return schedule.latest[run, game // schedule.window, agent & schedule.mask] < schedule.stamp + game


# Before the games


class Dealing(NamedTuple):
    schedule: Schedule
    batch: Batch


def deal(schedule: Schedule, batch: Batch, engine: Engine) -> None:
    engine.launch(deal_window, Dealing(schedule, batch), len(schedule.order) * schedule.windows)


def deal_window(dealing: Dealing, thread: int) -> None:
    schedule = dealing.schedule
    run = thread // schedule.windows
    window = thread % schedule.windows
    start = window * schedule.window
    end = min(start + schedule.window, schedule.games)
    world = world_of(dealing.batch, run, 0)
    order = schedule.order[run]
    outcomes = schedule.outcomes[run]
    links = schedule.links[run]
    latest = schedule.latest[run, window]
    for game in parallel_range(start, end):  # these two arrays are free until the end
        speaker, hearer, _ = meeting_of(at_game(world, schedule.first + game))
        order[game] = speaker & schedule.mask
        outcomes[game] = hearer & schedule.mask
    for game in range(start, end):
        later = min(game + AHEAD, end - 1)
        prefetch(latest, order[later])
        prefetch(latest, outcomes[later])
        _link(links, latest, schedule.stamp, game, order[game], outcomes[game])
        outcomes[game] = 0
    _sort_by_lane(links, order, schedule.shares[run, window], start, end)


def _link(links: Array, latest: Array, stamp: int, game: int, one: int, other: int) -> None:
    """Each game points to an earlier one that it is linked to, or else to itself. Its players have these slots."""
    of_one = latest[one] - stamp  # negative if this is the first game there
    of_other = latest[other] - stamp
    latest[one] = stamp + game
    latest[other] = stamp + game
    before = max(of_one, of_other)
    links[game] = game if before < 0 else before
    if min(of_one, of_other) >= 0:
        one_root = _root(links, of_one)
        other_root = _root(links, of_other)
        links[max(one_root, other_root)] = min(one_root, other_root)


def _root(links: Array, game: int) -> int:
    while links[game] != game:
        links[game] = links[links[game]]
        game = links[game]
    return game


def _sort_by_lane(links: Array, order: Array, shares: Array, start: int, end: int) -> None:
    """Lanes take turns at the games that are linked to no earlier one. Each game's link becomes its lane."""
    lanes = len(shares)
    for lane in range(lanes):
        shares[lane, END] = 0
    turn = 0
    for game in range(start, end):
        earlier = links[game]
        links[game] = turn
        links[game] = links[earlier]
        shares[links[game], END] += 1
        turn += int(earlier == game)
        turn = turn if turn < lanes else 0
    place = start
    for lane in range(lanes):
        games = shares[lane, END]
        shares[lane, NEXT] = place
        shares[lane, END] = place
        place += games
    for game in range(start, end):
        share = shares[links[game]]
        order[share[END]] = game
        share[END] += 1


# After the games


class Tally(NamedTuple):
    schedule: Schedule
    successes: Array  # [run, game] of a longer stretch
    offset: int  # of the round within that


def tally(schedule: Schedule, successes: torch.Tensor, offset: int, status: torch.Tensor, engine: Engine) -> None:
    """Put the round's successes in order, and bring the words held and their peak up to date."""
    engine.launch(tally_window, Tally(schedule, Array(successes), offset), len(successes) * schedule.windows)
    gained, highest = schedule.sums.tensor[:, : schedule.windows].unbind(2)
    held_after = status[:, HELD, None] + gained.cumsum(1)
    status[:, PEAK].clamp_(min=(held_after - gained + highest).amax(1))
    status[:, HELD] = held_after[:, -1]


def tally_window(tally: Tally, thread: int) -> None:
    schedule = tally.schedule
    run = thread // schedule.windows
    window = thread % schedule.windows
    start = window * schedule.window
    end = min(start + schedule.window, schedule.games)
    in_order = schedule.links[run]
    for place in range(start, end):
        in_order[schedule.order[run, place]] = schedule.outcomes[run, place]
    gained = 0
    highest = 0
    for game in range(start, end):
        tally.successes[run, tally.offset + game] = in_order[game] & 1
        gained += in_order[game] >> 1
        highest = max(highest, gained)
    schedule.sums[run, window, GAINED] = gained
    schedule.sums[run, window, HIGHEST] = highest
