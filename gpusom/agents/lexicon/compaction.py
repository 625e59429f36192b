"""Close the gaps that rows leave behind when they move, without a second copy of the entries.

The entries are cut into *bands*. The rows that start in one are gathered in a buffer, and put back behind those of
the band before. That overwrites no row of a later band.
"""

from typing import NamedTuple

import torch

from gpusom.agents.lexicon.rows import COUNT, FIRST_ROOM, ROOM, SIZE, START, WORD
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import choose_engine

ROWS_PER_LANE = 256
MOST_BANDS = 16  # each takes a pass over the heads of all rows


class Bands(NamedTuple):
    heads: Array  # [row, 4]
    entries: Array  # [place, 2]
    shift: int  # a band has 2**shift places
    rooms: Array  # [band, lane]: what the lane's rows that start in the band need

    @property
    def needed(self) -> int:
        """The places that are taken once the gaps are closed."""
        return FIRST_ROOM + int(self.rooms.tensor.sum())


class Gathering(NamedTuple):
    bands: Bands
    band: int
    firsts: Array  # [lane]: the place in the buffer of its first row
    buffer: Array  # [place, 2]
    target: int  # the place in the entries that the buffer will be copied to


def bands_of(heads: torch.Tensor, entries: torch.Tensor) -> Bands:
    """Changes nothing. A pass over the heads should cost no more than moving a band."""
    places = max(len(entries) // MOST_BANDS, len(heads) // 4, FIRST_ROOM)
    shift = (places - 1).bit_length()
    lanes = -(-len(heads) // ROWS_PER_LANE)
    rooms = heads.new_zeros((len(entries) >> shift) + 1, lanes, dtype=torch.int64)
    bands = Bands(Array(heads, 1), Array(entries, 1), shift, Array(rooms))
    choose_engine(heads.device).launch(count_rooms, bands, lanes)
    return bands


def compact(bands: Bands) -> bool:
    """Gives false, and changes nothing, if there is no room for the buffer."""
    entries = bands.entries.tensor
    rooms = bands.rooms.tensor
    sizes = rooms.sum(1).tolist()
    buffer_bytes = 2 * max(sizes) * entries.itemsize
    if cap.granted(buffer_bytes, entries.device) < buffer_bytes:
        return False
    buffer = memory.empty((max(1, *sizes), 2), entries.dtype, entries.device)
    engine = choose_engine(entries.device)
    target = FIRST_ROOM
    for band, size in enumerate(sizes):
        firsts = rooms[band].cumsum(0) - rooms[band]
        engine.launch(gather_rows, Gathering(bands, band, Array(firsts), Array(buffer, 1), target), len(firsts))
        entries[target : target + size] = buffer[:size]
        target += size
    return True


def count_rooms(bands: Bands, lane: int) -> None:
    for row in range(lane * ROWS_PER_LANE, min((lane + 1) * ROWS_PER_LANE, len(bands.heads))):
        head = bands.heads[row]
        bands.rooms[head[START] >> bands.shift, lane] += _room_needed(head)


def gather_rows(gathering: Gathering, lane: int) -> None:
    bands = gathering.bands
    free = gathering.firsts[lane]
    for row in range(lane * ROWS_PER_LANE, min((lane + 1) * ROWS_PER_LANE, len(bands.heads))):
        head = bands.heads[row]
        start = head[START]
        if start >> bands.shift == gathering.band:
            room = _room_needed(head)
            for place in range(min(room, max(head[SIZE], FIRST_ROOM))):  # a second place must still read as empty
                gathering.buffer[free + place, WORD] = bands.entries[start + place, WORD]
                gathering.buffer[free + place, COUNT] = bands.entries[start + place, COUNT]
            head[START] = gathering.target + free if room > 0 else 0
            head[ROOM] = room
            free += room


def _room_needed(head: Array) -> int:
    """A row that has lost words keeps no more than it would be given now."""
    return min(head[ROOM], 2 * head[SIZE])
