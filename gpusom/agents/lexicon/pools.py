"""Where the rows of a lexicon lie.

The entries of all runs are one table. It ends in a *pool* for each lane, in which that lane puts the rows that it makes
or enlarges. When one is full, all lanes get new pools at the end, and no row moves.
"""

from typing import NamedTuple

import torch

from gpusom.agents.lexicon import compaction
from gpusom.agents.lexicon.packing import WORDS_HELD, fitting
from gpusom.agents.lexicon.rows import GAINED, OVERFLOW, USED, WIDEST, Rows
from gpusom.kernels import cap, memory

LARGE = 1 << 26  # bytes of entries, from which they grow in place if they can, and are worth compacting
LEAST_GROWTH = 1 / 8  # with less, copying the entries would take longer than the games that it makes room for
MOST_WASTE = 1 / 5  # of the places that are taken
NEAR_ENOUGH = 1.25  # waste that has been counted is freed even if a little short of that, to save counting it again


class Fullest(NamedTuple):
    """The highest values in any pool's ledger."""

    used: int
    widest: int
    overflow: int


class Pools:
    def __init__(self, places: int, dtype: torch.dtype, held: torch.Tensor, widest: int, lanes: int) -> None:
        """Start with so many places of zeros, for rows that hold [run] words, the longest of them `widest`."""
        self._space = _space_for(places, dtype, held.device)  # the entries, and any addresses reserved behind them
        self.entries = self._space[:places].zero_()  # [place, 2]
        self.first = places  # the place at which the pools start
        self.length = 0  # of each
        self.outgrown = 0  # the places that the fullest of the earlier pools took, summed over their rounds
        self._written = places  # the most places that the entries have had
        self._counted = places  # those that were taken when waste was last counted
        self._waste = 0  # those of them that no row needed
        self._fullest: Fullest | None = None  # as last read, unless a kernel may have written since
        self._open_ledger(held, widest, lanes)

    @property
    def count(self) -> int:
        return len(self.ledger)

    @property
    def held(self) -> torch.Tensor:
        """[run]: the number of (agent, node, word) entries."""
        return self.ledger[:, GAINED].view(-1, self.lanes).sum(1)

    @property
    def fullest(self) -> Fullest:
        if self._fullest is None:
            self.read_ledger()
        return self._fullest  # type: ignore[return-value]

    def expect_changes(self) -> None:
        self._fullest = None

    def read_ledger(self, *along: torch.Tensor) -> list[int]:
        """The host waits for the device here, so it can have further numbers by the same wait."""
        highest = self.ledger.amax(0)
        numbers = torch.stack([highest[USED], highest[WIDEST], highest[OVERFLOW], *along])
        used, widest, overflow, *others = numbers.tolist()
        self._fullest = Fullest(used, widest, overflow)
        if self.lanes > 1:  # any lane may meet the longest row
            self.ledger[:, WIDEST].fill_(widest)
        return others

    def divide(self, lanes: int) -> None:
        """From now on, each run has so many."""
        self._close()
        self._open_ledger(self.held, self.fullest.widest, lanes)

    def renew(self, least: int, guess: int) -> None:
        """Replace the pools by ones of at least so many places. A guess at their need gets half of the room at most."""
        self._close()
        share = self.first // self.count
        if self._lacks_space_for(least):
            least = max(least, int(LEAST_GROWTH * share))
        grows_in_place = len(self._space) > self._written
        wanted = max(2 * least, int(LEAST_GROWTH * share) if grows_in_place else share)
        affordable = self._affordable(2 * max(wanted, guess))
        if affordable < least:
            raise cap.shortage(self._bytes_for(least), cap.room(self.entries.device), WORDS_HELD)
        length = max(min(wanted, affordable), affordable // 2)
        end = self.first + self.count * length
        dtype = torch.promote_types(fitting(end), self.entries.dtype)
        if end > len(self._space) or dtype != self.entries.dtype:
            self._move(end, dtype)
        self.entries = self._space[:end]
        self.length = length
        self._written = max(self._written, end)

    def keep_spare(self, least: int, spare: int) -> None:
        """Renew the pools before they are full, if that leaves so many places to spare and memory is plentiful."""
        is_short = self.fullest.used + least + spare > self.length
        generous = self.length + 4 * (least + spare)
        if is_short and self._affordable(generous) == generous:
            self.renew(least, 2 * (least + spare))

    def compact(self, heads: torch.Tensor) -> None:
        """If that frees enough to be worth the time. `heads` are [row, 4]."""
        taken = self.first + self.count * self.fullest.used
        likely_waste = self._waste + (taken - self._counted) // 2  # a row that moves leaves half as much as it takes
        if taken * self._entry_bytes < LARGE or not _is_worth_freeing(likely_waste, taken, len(heads)):
            return
        bands = compaction.bands_of(heads, self.entries)
        needed = bands.needed
        if _is_worth_freeing(NEAR_ENOUGH * (taken - needed), taken, len(heads)) and compaction.compact(bands):
            self._close()
            self.first = needed
            taken = needed
        self._counted = taken
        self._waste = taken - needed

    def widen(self) -> None:
        """To 64 bits."""
        end = len(self.entries)
        self._move(end, torch.int64)
        self.entries = self._space[:end]

    def might_outgrow(self, further: int) -> bool:
        """Whether memory could run out if a pool took so many further places. That may take two rounds of growth."""
        if self.fullest.used + further <= self.length:
            return False
        size = self._bytes_for(self.length + 3 * further)
        size *= 2 if self._lacks_space_for(self.length + 3 * further) else 1
        return cap.granted(size, self.entries.device) < size

    @property
    def _entry_bytes(self) -> int:
        return 2 * self.entries.itemsize

    def _open_ledger(self, held: torch.Tensor, widest: int, lanes: int) -> None:
        self.lanes = lanes
        self.ledger = held.new_zeros(len(held) * lanes, 8)
        self.ledger[::lanes, GAINED] = held
        self.ledger[:, WIDEST].fill_(widest)
        self._fullest = Fullest(0, widest, 0)

    def _close(self) -> None:
        """Leave the present pools to their rows."""
        fullest = self.fullest
        if fullest.used > 0:
            self.first += (self.count - 1) * self.length + fullest.used
        self.outgrown += fullest.used
        self.length = 0
        self.ledger[:, USED].zero_()
        self._fullest = fullest._replace(used=0)

    def _lacks_space_for(self, length: int) -> bool:
        return self.first + self.count * length > len(self._space)

    def _bytes_for(self, length: int) -> int:
        """The further memory that pools of this length take, which is that of a copy if they do not fit in place."""
        end = self.first + self.count * length
        return max(0, end if self._lacks_space_for(length) else end - self._written) * self._entry_bytes

    def _affordable(self, length: int) -> int:
        """The longest pools, up to this length, for which there is room."""
        size = self._bytes_for(length)
        if (granted := cap.granted(size, self.entries.device)) == size:
            return length
        places = granted // self._entry_bytes
        end = max(places, min(self._written + places, len(self._space)))
        return (end - self.first) // self.count

    def _move(self, end: int, dtype: torch.dtype) -> None:
        """Copy the rows to space for at least so many places."""
        if dtype != self.entries.dtype:
            cap.require(2 * end * dtype.itemsize, self.entries.device, WORDS_HELD)
        self._space = _space_for(end, dtype, self.entries.device)
        taken = self.first + self.count * self.length
        self._space[:taken] = self.entries[:taken]
        self._written = end


def _is_worth_freeing(waste: float, taken: int, rows: int) -> bool:
    """Compaction takes time for each place and for each row, even an empty one."""
    return waste > MOST_WASTE * max(taken, rows)


def _space_for(places: int, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    entry_bytes = 2 * dtype.itemsize
    reserved = memory.reservable(device) if places * entry_bytes >= LARGE else 0
    return memory.empty((max(places, reserved // entry_bytes), 2), dtype, device)


def longest_room(rows: Rows) -> int:
    """In a kernel: that of the longest row that this lane knows of."""
    return rows.ledger[WIDEST]


def allow_for_room(rows: Rows, room: int) -> None:
    """In a kernel: another lane has made a row so long."""
    rows.ledger[WIDEST] = max(rows.ledger[WIDEST], room)
