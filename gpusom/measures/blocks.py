"""Measures visit a block of agents at a time, so that they need little memory beside the population's own."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch

from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.kernels.group_by import sum_by
from gpusom.measures import hashing
from gpusom.measures.hashing import FULL, Counter

MEASURING = "the measures, which grow with population.size and games"
SORTING = 64  # bytes for each key, while keys are sorted
FEW = 1 << 18  # keys that are not worth merging before the end
# By whether Numba does the work. A CPU's lane takes many agents, whose keys it merges as it goes.
AGENTS_PER_LANE = {True: 64, False: 1}
FIRST_ROOM = {True: 4096, False: 256}  # cells in a lane's counter
BLOCK_BYTES = {True: 1 << 24, False: 1 << 29}  # in the workspaces of a block's lanes

Sums = tuple[torch.Tensor, torch.Tensor]  # keys, and an amount for each


class Workspace(NamedTuple):
    """One lane's. A kernel is given those of all lanes, with a further first axis."""

    counter: Counter
    topics_at: Any  # [node * category] of zeros, and to be left so
    listed: Any  # [topic + 1]


class Sizes(NamedTuple):
    runs: int
    agents: int
    nodes: int
    topics: int
    categories: int


Visitor = Callable[[Any, Workspace, int, int], None]  # is given its job, a workspace, a run and an agent


class Block(NamedTuple):
    visitor: Visitor  # fixed at compile time
    job: Any
    workspaces: Workspace
    first: int  # of the agents, who are counted through all runs
    end: int
    per_lane: int
    per_run: int


def visit_block(block: Block, lane: int) -> None:
    spaces = block.workspaces
    space = Workspace(hashing.of_lane(spaces.counter, lane), spaces.topics_at[lane], spaces.listed[lane])
    agent = block.first + lane * block.per_lane
    end = min(agent + block.per_lane, block.end)
    while agent < end and space.counter.state[FULL] == 0:
        block.visitor(block.job, space, agent // block.per_run, agent % block.per_run)
        agent += 1


def visit(visitor: Visitor, job: Any, sizes: Sizes, engine: Engine) -> Iterator[Sums]:
    """Call the visitor for every agent, and give what it leaves in each block's counters.

    A block that fills a counter is visited again with more room, so a visitor must set its results, not add to them.
    """
    on_cpu = engine.name == "numba"
    everyone = sizes.runs * sizes.agents
    per_lane = AGENTS_PER_LANE[on_cpu]
    room = FIRST_ROOM[on_cpu]
    first = 0
    while first < everyone:
        lanes = _lanes_for(-((first - everyone) // per_lane), room, sizes, engine)
        while first < everyone:
            workspaces = _blank_workspaces(lanes, room, sizes, engine.device)
            engine.launch(visit_block, Block(visitor, job, workspaces, first, everyone, per_lane, sizes.agents), lanes)
            if hashing.any_is_full(workspaces.counter):
                break
            first += lanes * per_lane
            yield hashing.contents(workspaces.counter)
        room *= 4


def _lanes_for(wanted: int, room: int, sizes: Sizes, engine: Engine) -> int:
    """How many a block has."""
    lane_bytes = room * (hashing.CELL_BYTES + SORTING) + 4 * (sizes.nodes * sizes.categories + sizes.topics + 1)
    cap.require(lane_bytes, engine.device, MEASURING)
    lanes = min(wanted, max(BLOCK_BYTES[engine.name == "numba"] // lane_bytes, torch.get_num_threads()))
    return max(1, cap.granted(lanes * lane_bytes, engine.device) // lane_bytes)


def _blank_workspaces(lanes: int, room: int, sizes: Sizes, device: torch.device) -> Workspace:
    return Workspace(
        counter=hashing.blank_counters(lanes, room, device),
        topics_at=torch.zeros(lanes, sizes.nodes * sizes.categories, dtype=torch.int32, device=device),
        listed=torch.empty(lanes, sizes.topics + 1, dtype=torch.int32, device=device),
    )


def summed(parts: Iterable[Sums], table: torch.Tensor) -> Sums:
    """The different keys in order, and the sum of each one's amounts, which are positive.

    Low keys are summed in the table of zeros. The others are merged as they come, as most come again and again.
    """
    waiting: list[Sums] = []
    count = 0
    for keys, amounts in parts:
        low = keys < len(table)
        table.index_add_(0, keys[low], amounts[low].to(table.dtype))
        waiting.append((keys[~low], amounts[~low]))
        count += len(waiting[-1][0])
        if count > 2 * len(waiting[0][0]) + FEW:
            waiting = [_merged(waiting)]
            count = len(waiting[0][0])
    high_keys, high_sums = _merged(waiting)
    cap.require(32 * (int(table.count_nonzero()) + len(high_keys)), table.device, MEASURING)
    low_keys = table.nonzero()[:, 0]
    return torch.cat([low_keys, high_keys]), torch.cat([table[low_keys].long(), high_sums])


def _merged(parts: list[Sums]) -> Sums:
    keys, amounts = zip(*parts, strict=True)
    cap.require(SORTING * sum(map(len, keys)), keys[0].device, MEASURING)
    return sum_by(torch.cat(keys), torch.cat(amounts))
