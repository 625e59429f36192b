"""The lexicons of all agents of all runs, as seen from Python."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import Any

import torch

from gpusom.agents.lexicon import packing, rows
from gpusom.agents.lexicon.packing import NARROW, SCRATCH, WORDS_HELD, Entries, Packed, fitting
from gpusom.agents.lexicon.pools import Pools
from gpusom.agents.lexicon.rows import EXTRA_ROWS, FIRST_ROOM, GAINED, SIZE, START, TOTAL
from gpusom.errors import GpusomError
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array, Fixed
from gpusom.kernels.devices import widen
from gpusom.kernels.group_by import agent_blocks, members, ranked_pairs, unravel

DENSE_LIMIT = 1 << 31  # cells of the count matrices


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
        self.unused = torch.zeros(runs, dtype=torch.int64)  # [run], on the CPU: the word after the last filled in
        self._blocks = agent_blocks(runs * agents, nodes, device.type != "cpu")
        self._heads = torch.empty(0)
        self._leads = torch.empty(0)
        self._largest = 0  # of the words and totals that were filled in
        self._lay_out([], lanes)

    def rows(self, has_leads: bool, writable: bool) -> rows.Rows:
        """What kernels are given."""
        if writable:
            self._pools.expect_changes()
        return rows.Rows(
            heads=Array(self._heads.flatten(1, 2), 1),
            leads=Array(self._leads.flatten(1, 2)),
            ledger=Array(self._pools.ledger, 1),
            entries=Array(self._pools.entries, 1),
            nodes=self.nodes,
            capacity=self._pools.length,
            first=self._pools.first,
            largest=Fixed(NARROW if self._heads.dtype == torch.int32 else 2**62),  # type: ignore[arg-type]
            has_totals=self.totals,
            has_leads=has_leads,
            writable=writable,
        )

    @property
    def lanes(self) -> int:
        """Of each run: more than one if it plays in waves."""
        return self._pools.lanes

    @property
    def pools(self) -> int:
        """One for each lane of each run."""
        return self._pools.count

    @property
    def held(self) -> torch.Tensor:
        """[run]: the number of (agent, node, word) entries."""
        return self._pools.held

    @property
    def used(self) -> int:
        """The places that the fullest pools have taken so far."""
        return self._pools.outgrown + self._pools.fullest.used

    @property
    def capacity(self) -> int:
        """What `used` can rise to before the entries must grow."""
        return self._pools.outgrown + self._pools.length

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
        word, count = self._pools.entries.index_select(0, place).long().unbind(1)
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
        self.unused = highest.cpu() + 1

    def restore(self, entries: torch.Tensor) -> None:
        """As `fill`, for a table that these runs gave. It does not change how words are numbered."""
        table = packing.checked(entries, self.runs, self.agents, self.nodes)
        self._lay_out(packing.in_blocks(table, self._blocks, self.agents, self.nodes, self.device), self.lanes)

    def restore_pieces(self, tables: Iterable[torch.Tensor]) -> None:
        """As `restore`, for a table in small pieces. All of an agent's entries must be in one."""
        everyone = [range(self.runs * self.agents)]
        checked = (packing.checked(table, self.runs, self.agents, self.nodes) for table in tables)
        blocks = (packing.in_blocks(table, everyone, self.agents, self.nodes, self.device) for table in checked)
        self._lay_out(chain.from_iterable(blocks), self.lanes)

    def rearrange(self, totals: bool, lanes: int) -> None:
        """From now on, keep each agent's total per word or not, and have so many pools for a run."""
        if totals != self.totals:
            self.totals = totals
            self._lay_out(map(self.by_row, self._blocks), lanes)
        elif lanes != self.lanes:
            self._pools.divide(lanes)

    def forget(self, agent: torch.Tensor) -> None:
        """In each run, agent [run] loses all its words."""
        every = torch.arange(self.runs)
        heads = self._heads[every, agent]
        self._pools.ledger[:: self.lanes, GAINED] -= heads[:, : self.nodes, SIZE].sum(1)
        for place in range(FIRST_ROOM):
            self._pools.entries[heads[..., START].long() + place] = 0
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
        pools = self._pools
        least = reserve * pools.fullest.widest
        if pools.fullest.used + least > pools.length:
            pools.renew(least, expected // self.lanes - self.used)
        if pools.entries.dtype == torch.int32 and fitting(max(self._largest + risen + rise, word)) == torch.int64:
            pools.widen()
        self._match_heads()

    def keep_spare(self, reserve: int, spare: int) -> None:
        """Beyond what `prepare` ensures, have so many free places in each pool, unless memory is short."""
        self._pools.keep_spare(reserve * 2 * self._pools.fullest.widest, spare)  # the longest row may yet double
        self._match_heads()

    def compact(self) -> None:
        """Reuse the places that rows have left, if they are many. If this is interrupted, the words are lost."""
        self._pools.compact(self._heads.view(-1, 4))

    def might_outgrow(self, further: int) -> bool:
        """Whether memory could run out if a pool took so many further places."""
        return self._pools.might_outgrow(further)

    def check(self, *along: torch.Tensor) -> list[int]:
        """After kernels have written. Gives the values of these single numbers, at no further wait for the device."""
        values = self._pools.read_ledger(*along)
        if self._pools.fullest.overflow:
            raise GpusomError("a game stored more words than its rule declares: raise the rule's `stores`")
        return values

    def _match_heads(self) -> None:
        """Their numbers are as wide as those of the entries."""
        if self._heads.dtype != self._pools.entries.dtype:
            cap.require(8 * self._heads.numel(), self.device, WORDS_HELD)
            self._heads = self._heads.long()

    def _lay_out(self, blocks: Iterable[Entries], lanes: int) -> None:
        """Replace the content. If there is no room for the new, the old stays."""
        parts = [packing.packed(entries, self.nodes, self.totals) for entries in blocks if len(entries.row)]
        width = self.nodes + EXTRA_ROWS
        held = torch.zeros(self.runs, dtype=torch.int64, device=self.device)
        for part in parts:
            held.index_add_(0, part.row // (self.agents * width), part.size * (part.row % width < self.nodes))
        places = [int(part.size.clamp(min=FIRST_ROOM).sum()) for part in parts]
        widest = max([FIRST_ROOM, *(int(part.size.max()) for part in parts)])
        largest = max((part.largest for part in parts), default=0)
        end = FIRST_ROOM + sum(places)
        dtype = fitting(max(largest, end))
        size = self.runs * self.agents * width * (4 * dtype.itemsize + 8) + 2 * end * dtype.itemsize
        cap.require(size - self._heads.nbytes - self._leads.nbytes, self.device, WORDS_HELD)

        del self._heads, self._leads
        self._largest = largest
        self._pools = Pools(end, dtype, held, widest, lanes)
        self._heads = memory.empty((self.runs, self.agents, width, 4), dtype, self.device).zero_()
        self._leads = memory.empty((self.runs, self.agents, width), torch.int64, self.device).zero_()
        for part, first in zip(parts, accumulate(places, initial=FIRST_ROOM), strict=False):
            self._store(part, first)

    def _store(self, part: Packed, first: int) -> None:
        """Write rows, from this place on."""
        room = part.size.clamp(min=FIRST_ROOM)
        start = first + room.cumsum(0) - room
        which, within = members(part.size)
        total = torch.zeros_like(start).index_add_(0, which, part.pairs[:, 1].long())
        entries = self._pools.entries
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
