"""Two hash tables for the measures' kernels: one that a lane fills, and one that all lanes read."""

from typing import Any, NamedTuple, Self

import torch

from gpusom.kernels import memory
from gpusom.kernels.compiler.primitives import prefetch, scaled, wrapped
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.group_by import members
from gpusom.kernels.streams import GOLDEN

KEY, AMOUNT, OTHER, SLOT = range(4)  # a cell, whose two amounts start at 0
USED, FULL = range(2)  # a counter's state
CELL_BYTES = 4 * 8 + 2 * 4  # with its two slots
NO_KEY = -1
SPARE_SLOTS = 1 << 16  # in a directory, at most. With them, few keys share a home, and a CPU can predict its branches.


class Counter(NamedTuple):
    """A cell for each key that one lane has met. A kernel is given those of all lanes, with a further first axis."""

    cells: Any  # [place, 4], in the order of meeting
    slots: Any  # [slot]: a cell's place + 1, or 0
    state: Any  # [2]


def blank_counters(lanes: int, room: int, device: torch.device) -> Counter:
    return Counter(
        cells=Array(torch.empty(lanes, room, 4, dtype=torch.int64, device=device), 1),
        slots=Array(torch.zeros(lanes, 2 * room, dtype=torch.int32, device=device)),
        state=Array(torch.zeros(lanes, 2, dtype=torch.int64, device=device), 1),
    )


def any_is_full(counters: Counter) -> bool:
    return bool(counters.state.tensor[:, FULL].any())


def contents(counters: Counter) -> tuple[torch.Tensor, torch.Tensor]:
    """The keys and amounts of all lanes, end to end."""
    cells = counters.cells.tensor
    lane, place = members(counters.state.tensor[:, USED])
    found = cells.flatten(0, 1).index_select(0, lane * cells.shape[1] + place)
    return found[:, KEY], found[:, AMOUNT]


def of_lane(counters: Counter, lane: int) -> Counter:
    return Counter(counters.cells[lane], counters.slots[lane], counters.state[lane])


def cell_of(counter: Counter, key: int) -> Any:
    """A new key gets a new cell. If there is no room for that, the counter is marked as full, and is of no use."""
    slots = len(counter.slots)
    slot = _home(key, slots)
    place = counter.slots[slot] - 1
    while place >= 0 and counter.cells[place, KEY] != key:
        slot = slot + 1 if slot + 1 < slots else 0
        place = counter.slots[slot] - 1
    if place < 0:
        place = _new_place(counter, key, slot)
    return counter.cells[place]


def _new_place(counter: Counter, key: int, slot: int) -> int:
    place = counter.state[USED]
    if place == len(counter.cells):
        counter.state[FULL] = 1
        return 0
    counter.state[USED] = place + 1
    counter.slots[slot] = place + 1
    cell = counter.cells[place]
    cell[KEY] = key
    cell[AMOUNT] = 0
    cell[OTHER] = 0
    cell[SLOT] = slot
    return place


def clear(counter: Counter) -> None:
    for place in range(counter.state[USED]):
        counter.slots[counter.cells[place, SLOT]] = 0
    counter.state[USED] = 0


class Directory(NamedTuple):
    """A value for each of some different keys, from 0 up. A key lies at its home, or before the next empty slot."""

    slots: Any  # [slot, 2]: key and value, or NO_KEY
    homes: int  # how many of the slots can be one

    @classmethod
    def of(cls, keys: torch.Tensor, values: torch.Tensor) -> Self:
        homes = 3 * len(keys) // 2 + min(8 * len(keys) + 1, SPARE_SLOTS)
        home, order = scaled(keys * GOLDEN, homes).sort()
        rank = torch.arange(len(keys), device=keys.device)
        slot = home.sub_(rank).cummax(0).values.add_(rank)  # its home, or else the slot after the key before it
        slots = memory.empty((max([homes, *slot[-1:].tolist()]) + 2, 2), torch.int64, keys.device).fill_(NO_KEY)
        slots[slot, 0] = keys[order]
        slots[slot, 1] = values[order]
        return cls(Array(slots, 1), homes)


def look_up(directory: Directory, key: int, otherwise: int) -> int:
    slot = _home(key, directory.homes)
    while (directory.slots[slot, 0] != key) & (directory.slots[slot, 0] != NO_KEY):
        slot += 1
    return directory.slots[slot, 1] if directory.slots[slot, 0] == key else otherwise


def is_large(directory: Directory) -> bool:
    """Whether a CPU gains from being told of look-ups beforehand."""
    return directory.homes > 2 * SPARE_SLOTS


def expect_look_up(directory: Directory, key: int) -> None:
    prefetch(directory.slots, _home(key, directory.homes), 0)


def _home(key: int, slots: int) -> int:
    return scaled(wrapped(key * GOLDEN), slots)
