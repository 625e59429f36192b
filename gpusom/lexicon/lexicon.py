"""The lexicons of all agents of all runs, as seen from Python."""

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import memory
from gpusom.lexicon import rows
from gpusom.lexicon.rows import EXTRA_ROWS, FIRST_ROOM, GAINED, OVERFLOW, SIZE, START, TOTAL, USED, WIDEST
from gpusom.tallies import members, ranked, unravel

DENSE_LIMIT = 1 << 31  # cells of the count matrices
NARROW = torch.iinfo(torch.int32).max


class Lexicon:
    """A word is a number: given words come first, and others follow in the order of their coining."""

    def __init__(
        self, runs: int, agents: int, nodes: int, device: torch.device, totals: bool = False, lanes: int = 1
    ) -> None:
        self.runs, self.agents, self.nodes, self.device, self.totals = runs, agents, nodes, device, totals
        self.lanes, self.pools = lanes, runs * lanes  # a run that plays in waves has a pool for each lane
        self.fill(torch.zeros(0, 5, dtype=torch.int64))

    @property
    def rows(self) -> rows.Rows:
        """What kernels are given."""
        shape = self.agents, self.nodes, self._entries.shape[1]
        return rows.Rows(self._heads, self._leads, self._entries, self._ledger, *shape, int(self.totals), 0)

    @property
    def held(self) -> torch.Tensor:
        """[run]: the number of (agent, node, word) entries."""
        return self._ledger[:, GAINED].view(self.runs, -1).sum(1)

    def entries(self) -> torch.Tensor:
        """[entry, 5]: run, agent, node, word and count, sorted. Equal lexicons give equal tables."""
        table = self.as_stored()
        table = table[table[:, 3].argsort(stable=True)]
        return table[((table[:, 0] * self.agents + table[:, 1]) * self.nodes + table[:, 2]).argsort(stable=True)]

    def as_stored(self, runs: int | None = None, agents: int | None = None) -> torch.Tensor:
        """As `entries`, but each node's words in its own order, which `fill` keeps among equal counts.

        `runs` and `agents` keep it to the first so many.
        """
        row, word, count = self.by_row(runs, agents)
        return torch.stack([*unravel(row, self._heads[:runs, :agents, : self.nodes].shape[:3]), word, count], 1)

    def by_row(
        self, runs: int | None = None, agents: int | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """As `as_stored`, with (run * agents + agent) * nodes + node in place of the first three columns."""
        start, size = (self._heads[:runs, :agents, : self.nodes, field].flatten() for field in (START, SIZE))
        row, within = members(size.long())
        word, count = self._entries.view(-1, 2).index_select(0, start[row] + within).long().unbind(1)
        return row, word, count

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
        counts = torch.zeros(shape, dtype=torch.int64, device=self.device)
        counts[entries[:, 0], entries[:, 1], entries[:, 2], column] = entries[:, 4]
        return counts

    def fill(self, entries: torch.Tensor) -> None:
        """Replace the content by a table like that of `entries()`, in any order. Repeats add up."""
        entries = entries.to(self.device, torch.int64)
        limits = torch.tensor([self.runs, self.agents, self.nodes], device=self.device)
        if (entries < 0).any() or (entries[:, :3] >= limits).any() or (entries[:, 4] == 0).any():
            raise GpusomError("lexicon entries need a run, agent and node that exist, and a count above 0")
        run, agent, node, word, count = entries.unbind(1)
        width = self.nodes + EXTRA_ROWS
        first = (run * self.agents + agent) * width
        row = first + node
        if self.totals:
            row, word, count = torch.cat([row, first + width - 1]), word.repeat(2), count.repeat(2)
        row, word, count = _by_row_and_count(row, word, count)

        filled, size = row.unique_consecutive(return_counts=True)
        owner, room = filled // width * self.lanes // self.agents, size.clamp(min=FIRST_ROOM)
        which, within = members(size)
        self._ledger = torch.zeros(self.pools, 8, dtype=torch.int64, device=self.device)
        used = self._ledger[:, USED].index_add_(0, owner, room)
        offset = room.cumsum(0) - room - (used.cumsum(0) - used)[owner] + FIRST_ROOM
        used += FIRST_ROOM
        self._ledger[:, WIDEST].fill_(FIRST_ROOM).scatter_reduce_(0, owner, room, "amax")
        self._ledger[:, GAINED].index_add_(0, owner, size * (filled % width < self.nodes))

        capacity = int(used.max())
        start, total = owner * capacity + offset, torch.zeros_like(size).index_add_(0, which, count)
        self._largest = int(max(word.max(), total.max())) if len(word) else 0
        dtype = _fitting(max(self._largest, self.pools * capacity))
        self._heads = memory.empty((self.runs, self.agents, width, 4), dtype, self.device).zero_()
        self._heads.view(-1, 4)[filled] = torch.stack([start, size, total, room], 1).to(dtype)
        self._entries = memory.empty((self.pools, capacity, 2), dtype, self.device).zero_()
        self._entries.view(-1, 2)[start[which] + within] = torch.stack([word, count], 1).to(dtype)
        (top_word, top), (_, second) = (self._entries.view(-1, 2)[start + place].long().unbind(1) for place in (0, 1))
        self._leads = memory.empty((self.runs, self.agents, width), torch.int64, self.device).zero_()
        self._leads.view(-1)[filled] = rows.lead_for(top_word, top, second, total)

    def keep_totals(self) -> None:
        """From now on, keep each agent's total per word."""
        if not self.totals:
            self.totals = True
            self.fill(self.as_stored())

    def forget(self, agent: torch.Tensor) -> None:
        """In each run, agent [run] loses all its words."""
        every = torch.arange(self.runs)
        heads = self._heads[every, agent]
        self._ledger[:: self.lanes, GAINED] -= heads[:, : self.nodes, SIZE].sum(1)
        for place in range(FIRST_ROOM):
            self._entries.view(-1, 2)[heads[..., START].long() + place] = 0
        heads[..., SIZE] = heads[..., TOTAL] = self._leads[every, agent] = 0
        self._heads[every, agent] = heads

    def prepare(self, reserve: int, expected: int, word: int, risen: int, rise: int) -> None:
        """Make sure that every run passes `has_room`, and that no number can wrap.

        `expected` entries per run are worth allocating at once. No word's number will be above `word`,
        and no total will rise by more than `rise`. `risen` is the most that one can have risen in all games so far.
        """
        if (
            self._heads.dtype == torch.int32 and self._largest + risen + rise >= NARROW
        ):  # wider numbers may not be needed
            self._largest = int(self._heads[..., TOTAL].max()) - risen
        old = self._entries.shape[1]
        if self.lanes > 1:  # any lane may meet the longest row
            self._ledger[:, WIDEST] = self._ledger[:, WIDEST].max()
        wanted = int((self._ledger[:, USED] + reserve * self._ledger[:, WIDEST]).max())
        capacity = old if wanted <= old else max(2 * wanted, expected // self.lanes)
        dtype = _fitting(max(self._largest + risen + rise, word, self.pools * capacity))
        dtype = torch.promote_types(dtype, self._heads.dtype)
        if (capacity, dtype) == (old, self._heads.dtype):
            return
        entries = memory.empty((self.pools, capacity, 2), dtype, self.device)
        entries[:, :old] = self._entries
        self._entries, self._heads = entries, self._heads.to(dtype)
        start = self._heads[..., START]
        start += start // old * (capacity - old)

    def check(self) -> None:
        if self._ledger[:, OVERFLOW].any():
            raise GpusomError("a game stored more words than its rule declares: raise the rule's `stores`")

    def _columns(self, entries: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The table of `words()`, and each entry's column in it."""
        run, word, pair = _distinct(entries[:, 0], entries[:, 3])
        size = torch.bincount(run, minlength=self.runs)
        column = members(size)[1]
        words = torch.full((self.runs, int(size.max())), -1, device=self.device)
        words[run, column] = word
        return words, column[pair]


def _fitting(largest: int) -> torch.dtype:
    return torch.int32 if largest < NARROW else torch.int64


def _distinct(group: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The different (group, word) pairs in order, and which of them each given pair is."""
    words, rank = ranked(word)
    pairs, which = ranked(group * len(words) + rank)
    return pairs // max(len(words), 1), words[pairs % max(len(words), 1)], which


def _by_row_and_count(row: torch.Tensor, word: torch.Tensor, count: torch.Tensor) -> list[torch.Tensor]:
    row, word, which = _distinct(row, word)
    count = torch.zeros_like(row).index_add_(0, which, count)
    first = torch.full_like(row, len(which)).scatter_reduce_(
        0, which, torch.arange(len(which), device=row.device), "amin"
    )
    order = first.argsort()
    order = order[count[order].argsort(descending=True, stable=True)]
    order = order[row[order].argsort(stable=True)]
    return [row[order], word[order], count[order]]
