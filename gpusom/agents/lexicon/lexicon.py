"""The lexicons of all agents of all runs, as seen from Python."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch

from gpusom.agents.lexicon import packing, rows
from gpusom.agents.lexicon.packing import NARROW, SCRATCH, WORDS_HELD, Entries, Packed, fitting
from gpusom.agents.lexicon.rows import EXTRA_ROWS, FIRST_ROOM, GAINED, OVERFLOW, SIZE, START, TOTAL, USED, WIDEST
from gpusom.errors import GpusomError
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array, Fixed
from gpusom.kernels.devices import widen
from gpusom.kernels.group_by import agent_blocks, members, ranked_pairs, unravel

DENSE_LIMIT = 1 << 31  # cells of the count matrices
LEAST_GROWTH = 1.125  # of a pool: with less, copying would take longer than the games that it makes room for


class Lexicon:
    """A word is a number: given words come first, and others follow in the order of their coining."""

    def __init__(
        self, runs: int, agents: int, nodes: int, device: torch.device, totals: bool = False, lanes: int = 1
    ) -> None:
        self.runs = runs
        self.agents = agents
        self.nodes = nodes
        self.device = device
        self.totals = totals
        self.lanes = lanes
        self.pools = runs * lanes  # a run that plays in waves has a pool for each lane
        self.unused = torch.zeros(runs, dtype=torch.int64, device=device)  # [run]: the word after the last filled in
        self._blocks = agent_blocks(runs * agents, nodes, device.type != "cpu")
        self._heads = torch.empty(0)
        self._leads = torch.empty(0)
        self._entries = torch.empty(0)
        self._largest = 0  # of the words and totals that were filled in
        self._lay_out([])

    def rows(self, has_leads: bool, writable: bool) -> rows.Rows:
        """What kernels are given."""
        return rows.Rows(
            heads=Array(self._heads.flatten(1, 2), 1),
            leads=Array(self._leads.flatten(1, 2)),
            ledger=Array(self._ledger, 1),
            entries=Array(self._entries.flatten(0, 1), 1),
            nodes=self.nodes,
            capacity=self.capacity,
            first=0,
            largest=Fixed(NARROW if self._entries.dtype == torch.int32 else 2**62),  # type: ignore[arg-type]
            has_totals=self.totals,
            has_leads=has_leads,
            writable=writable,
        )

    @property
    def capacity(self) -> int:
        """The places in each pool."""
        return self._entries.shape[1]

    @property
    def held(self) -> torch.Tensor:
        """[run]: the number of (agent, node, word) entries."""
        return self._ledger[:, GAINED].view(self.runs, -1).sum(1)

    @property
    def used(self) -> int:
        """The places that are taken in the fullest pool."""
        return int(self._ledger[:, USED].max())

    def entries(self) -> torch.Tensor:
        """[entry, 5]: run, agent, node, word and count, sorted. Equal lexicons give equal tables."""

        def by_word(found: Entries) -> Entries:
            order = found.word.argsort(stable=True)
            order = order[found.row[order].argsort(stable=True)]
            return Entries(*(column[order] for column in found))

        return self._joined(self._table(by_word(self.by_row(block))) for block in self._blocks)

    def as_stored(self) -> torch.Tensor:
        """As `entries`, but each node's words in its own order, which `fill` keeps among equal counts."""
        return self._joined(self.pieces())

    def pieces(self) -> Iterator[torch.Tensor]:
        """The table of `as_stored`, a few agents at a time."""
        return (self._table(self.by_row(block)) for block in self._blocks)

    def by_row(self, agents: range) -> Entries:
        """What these agents hold, in the order of `as_stored`. They are counted through all runs."""
        heads = self._heads.flatten(0, 1)[agents.start : agents.stop, : self.nodes]
        size = heads[..., SIZE].flatten().long()
        cap.require(SCRATCH * int(size.sum()), self.device, WORDS_HELD)
        row, within = members(size)
        place = heads[..., START].flatten()[row] + within
        word, count = self._entries.view(-1, 2).index_select(0, place).long().unbind(1)
        return Entries(row + agents.start * self.nodes, word, count)

    def words(self) -> torch.Tensor:
        """[run, word]: the words that each run holds, oldest first, padded with -1."""
        return self._columns(self.entries())[0]

    def counts(self) -> torch.Tensor:
        """[run, agent, node, word]: the count matrices, with a column for each of `words()`."""
        entries = self.entries()
        words, column = self._columns(entries)
        shape = (self.runs, self.agents, self.nodes, words.shape[1])
        if torch.Size(shape).numel() > DENSE_LIMIT:
            raise GpusomError(f"count matrices of shape {shape} exceed {DENSE_LIMIT:,} cells: use entries()")
        cap.require(8 * torch.Size(shape).numel(), self.device, f"count matrices of shape {shape}")
        counts = torch.zeros(shape, dtype=torch.int64, device=self.device)
        counts[entries[:, 0], entries[:, 1], entries[:, 2], column] = entries[:, 4]
        return counts

    def fill(self, entries: Any) -> None:
        """Replace the content by a table like that of `entries()`, in any order. Repeats add up.

        It can be a tensor, an array, a list of rows or a data frame. Words coined later get higher numbers.
        """
        table = packing.checked(entries, self.runs, self.agents, self.nodes)
        self.restore(table)
        highest = table.new_full((self.runs,), -1).scatter_reduce_(0, table[:, 0], table[:, 3], "amax")
        self.unused = highest.to(self.device) + 1

    def restore(self, entries: torch.Tensor) -> None:
        """As `fill`, for a table that these runs gave. It does not change how words are numbered."""
        table = packing.checked(entries, self.runs, self.agents, self.nodes)
        self._lay_out(packing.in_blocks(table, self._blocks, self.agents, self.nodes, self.device))

    def rearrange(self, totals: bool, lanes: int) -> None:
        """From now on, keep each agent's total per word or not, and have so many pools for a run."""
        if (totals, lanes) != (self.totals, self.lanes):
            self.totals = totals
            self.lanes = lanes
            self.pools = self.runs * lanes
            self._lay_out(map(self.by_row, self._blocks))

    def forget(self, agent: torch.Tensor) -> None:
        """In each run, agent [run] loses all its words."""
        every = torch.arange(self.runs)
        heads = self._heads[every, agent]
        self._ledger[:: self.lanes, GAINED] -= heads[:, : self.nodes, SIZE].sum(1)
        for place in range(FIRST_ROOM):
            self._entries.view(-1, 2)[heads[..., START].long() + place] = 0
        heads[..., [SIZE, TOTAL]] = 0
        self._leads[every, agent] = 0
        self._heads[every, agent] = heads

    def prepare(self, reserve: int, expected: int, word: int, risen: int, rise: int) -> None:
        """Make sure that every run passes `has_room`, and that no number can wrap.

        `expected` entries per run are worth allocating at once. No word's number will be above `word`,
        and no total will rise by more than `rise`. `risen` is the most that one can have risen in all games so far.
        """
        if self._heads.dtype == torch.int32 and self._largest + risen + rise >= NARROW:
            self._largest = int(self._heads[..., TOTAL].max()) - risen  # wider numbers may not be needed
        old = self._entries.shape[1]
        if self.lanes > 1:  # any lane may meet the longest row
            self._ledger[:, WIDEST] = self._ledger[:, WIDEST].max()
        wanted = int((self._ledger[:, USED] + reserve * self._ledger[:, WIDEST]).max())
        capacity = old if wanted <= old else self._affordable(wanted, expected // self.lanes)
        dtype = fitting(max(self._largest + risen + rise, word, self.pools * capacity))
        dtype = torch.promote_types(dtype, self._heads.dtype)
        if (capacity, dtype) == (old, self._heads.dtype):
            return
        if dtype != self._heads.dtype:
            cap.require((2 * self.pools * capacity + self._heads.numel()) * dtype.itemsize, self.device, WORDS_HELD)
        entries = memory.empty((self.pools, capacity, 2), dtype, self.device)
        entries[:, :old] = self._entries
        self._entries = entries
        self._heads = self._heads.to(dtype)
        for block in self._blocks if self.pools > 1 else ():
            start = self._heads.flatten(0, 1)[block.start : block.stop, :, START]
            start += start // old * (capacity - old)

    def might_outgrow(self, further: int) -> bool:
        """Whether memory could run out if a pool took so many further places. That may take two rounds of growth."""
        wanted = self.used + further
        size = 3 * wanted * self._place_bytes
        return wanted > self._entries.shape[1] and cap.granted(size, self.device) < size

    def check(self) -> None:
        if self._ledger[:, OVERFLOW].any():
            raise GpusomError("a game stored more words than its rule declares: raise the rule's `stores`")

    @property
    def _place_bytes(self) -> int:
        """Of one more place in every pool."""
        return 2 * self.pools * self._entries.itemsize

    def _affordable(self, wanted: int, expected: int) -> int:
        """A pool's next capacity: twice what is wanted, if there is room. A mere guess gets half the room at most."""
        places = cap.granted(2 * max(wanted, expected) * self._place_bytes, self.device) // self._place_bytes
        least = int(LEAST_GROWTH * wanted)
        if places < least:
            raise cap.shortage(least * self._place_bytes, cap.room(self.device), WORDS_HELD)
        return max(min(2 * wanted, places), places // 2)

    def _lay_out(self, blocks: Iterable[Entries]) -> None:
        """Replace the content. If there is no room for the new, the old stays."""
        parts = [packing.packed(entries, self.nodes, self.totals) for entries in blocks if len(entries.row)]
        width = self.nodes + EXTRA_ROWS
        ledger = torch.zeros(self.pools, 8, dtype=torch.int64, device=self.device)
        ledger[:, [USED, WIDEST]] = FIRST_ROOM
        for part in parts:
            pool, room = self._homes(part)
            ledger[:, USED].index_add_(0, pool, room)
            ledger[:, WIDEST].scatter_reduce_(0, pool, room, "amax")
            ledger[:, GAINED].index_add_(0, pool, part.size * (part.row % width < self.nodes))
        capacity = int(ledger[:, USED].max())
        largest = max((part.largest for part in parts), default=0)
        dtype = fitting(max(largest, self.pools * capacity))
        size = self.runs * self.agents * width * (4 * dtype.itemsize + 8) + 2 * self.pools * capacity * dtype.itemsize
        cap.require(size - self._heads.nbytes - self._leads.nbytes, self.device, WORDS_HELD)

        del self._heads, self._leads, self._entries
        self._ledger = ledger
        self._largest = largest
        self._entries = memory.empty((self.pools, capacity, 2), dtype, self.device).zero_()
        self._heads = memory.empty((self.runs, self.agents, width, 4), dtype, self.device).zero_()
        self._leads = memory.empty((self.runs, self.agents, width), torch.int64, self.device).zero_()
        free = torch.arange(self.pools, device=self.device) * capacity + FIRST_ROOM
        for part in parts:
            self._store(part, free)

    def _homes(self, part: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        """[filled row]: its pool, and its room there."""
        return part.row // (self.nodes + EXTRA_ROWS) * self.lanes // self.agents, part.size.clamp(min=FIRST_ROOM)

    def _store(self, part: Packed, free: torch.Tensor) -> None:
        """Write rows at each pool's first free place [pool], and move that on."""
        pool, room = self._homes(part)
        taken = torch.zeros_like(free).index_add_(0, pool, room)
        start = room.cumsum(0) - room + (free - taken.cumsum(0) + taken)[pool]
        free += taken
        which, within = members(part.size)
        total = torch.zeros_like(start).index_add_(0, which, part.pairs[:, 1].long())
        entries = self._entries.view(-1, 2)
        entries[start[which] + within] = part.pairs.to(entries.dtype)
        self._heads.view(-1, 4)[part.row] = torch.stack([start, part.size, total, room], 1).to(entries.dtype)
        top_word, top_count = entries[start].long().unbind(1)
        # As `rows._note_lead` does for one row.
        rough_share = (widen(top_count) / widen(total)).view(torch.int64).to(self.device) >> 32
        unclear = (top_count == entries[start + 1, 1]) | (top_word > rows.UNCLEAR)
        self._leads.view(-1)[part.row] = (rough_share << 32) + top_word.masked_fill(unclear, rows.UNCLEAR)

    def _table(self, found: Entries) -> torch.Tensor:
        return torch.stack([*unravel(found.row, (self.runs, self.agents, self.nodes)), found.word, found.counts], 1)

    def _joined(self, pieces: Iterable[torch.Tensor]) -> torch.Tensor:
        """All entries in one table, which unlike `torch.cat` does not hold them twice."""
        count = int(self.held.sum())
        cap.require(5 * 8 * count, self.device, WORDS_HELD)
        table = memory.empty((count, 5), torch.int64, self.device)
        first = 0
        for piece in pieces:
            table[first : first + len(piece)] = piece
            first += len(piece)
        return table

    def _columns(self, entries: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The table of `words()`, and each entry's column in it."""
        run, word, pair = ranked_pairs(entries[:, 0], entries[:, 3])
        size = torch.bincount(run, minlength=self.runs)
        column = members(size)[1]
        words = torch.full((self.runs, int(size.max())), -1, device=self.device)
        words[run, column] = word
        return words, column[pair]
