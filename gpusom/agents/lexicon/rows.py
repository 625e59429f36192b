"""Lane functions that read and change lexicons. No other kernel code knows the layout.

A *row* is the words of one node of one agent, as (word, count) entries, highest count first. It is
a stretch of its run's pool, and moves to one twice as long when it is full. Each agent has two
further rows: one that stays empty, which pads lists of nodes, and one with its total per word.
"""

from typing import NamedTuple

from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, prefetch, ratio, store, where
from gpusom.kernels.streams import GOLDEN, below

START, SIZE, TOTAL, ROOM = range(4)  # a row's head
USED, WIDEST, GAINED, EDITS, OVERFLOW = range(5)  # a pool's ledger
EXTRA_ROWS = 2
FIRST_ROOM = 2  # also the number of zeros that open each pool, where rows with no room point
UNCLEAR = (1 << 32) - 1
PER_LINE = 8  # entries in a line of a CPU's cache

# Swapped when a program is compiled, so that a rule pays only for what it reads.
LEADS = True


class Rows(NamedTuple):
    heads: Buffer  # [run, agent, node + EXTRA_ROWS, 4]
    leads: Buffer  # [run, agent, node + EXTRA_ROWS] int64, each as `lead_for` gives it
    entries: Buffer  # [pool, capacity, 2]
    ledger: Buffer  # [pool, 8], a cache line each
    agents: int
    nodes: int
    capacity: int
    totals: int  # whether each agent's total per word is kept
    pool: Lane  # the one that this lane allocates from


class Tally(NamedTuple):
    """A hash table of words."""

    start: Lane
    length: Lane


def in_pool(rows: Rows, pool: Lane) -> Rows:
    return Rows(
        rows.heads, rows.leads, rows.entries, rows.ledger, rows.agents, rows.nodes, rows.capacity, rows.totals, pool
    )


def gained(rows: Rows, live: Mask) -> Lane:
    """Words stored less words forgotten, so far."""
    return load(rows.ledger, 8 * rows.pool + GAINED, live)


def edits(rows: Rows, live: Mask) -> Lane:
    """A number that rises whenever a word is stored or forgotten."""
    return load(rows.ledger, 8 * rows.pool + EDITS, live)


def row_of(rows: Rows, agent: Lane, node: Lane) -> Lane:
    """`agent` counts through all runs. Node number `rows.nodes` is the empty row."""
    return agent * (rows.nodes + EXTRA_ROWS) + node


def totals_of(rows: Rows, agent: Lane) -> Lane:
    return row_of(rows, agent, rows.nodes + 1)


def size(rows: Rows, row: Lane, live: Mask) -> Lane:
    """How many words the row holds."""
    return load(rows.heads, 4 * row + SIZE, live)


def total(rows: Rows, row: Lane, live: Mask) -> Lane:
    """The sum of the row's counts."""
    return load(rows.heads, 4 * row + TOTAL, live)


def word_at(rows: Rows, row: Lane, place: Lane, live: Mask) -> Lane:
    return load(rows.entries, 2 * (load(rows.heads, 4 * row + START, live) + place), live)


def count_at(rows: Rows, row: Lane, place: Lane, live: Mask) -> Lane:
    """Places 0 and 1 can always be read. Where the row has no word, the count is 0."""
    return load(rows.entries, 2 * (load(rows.heads, 4 * row + START, live) + place) + 1, live)


def lead_for(word: Lane, count: Lane, second: Lane, counts: Lane) -> Lane:
    """A row's summary: roughly its top word's share, and in the low half that word, or UNCLEAR on a tie."""
    rough = ratio(count, where(counts > 0, counts, 1)) >> 32
    return (rough << 32) + where((count == second) | (word > UNCLEAR), UNCLEAR, word)


def lead(rows: Rows, row: Lane, live: Mask) -> Lane:
    return load(rows.leads, row, live)


def prefetch_head(rows: Rows, row: Lane) -> None:
    prefetch(rows.heads, 4 * row)
    if LEADS:
        prefetch(rows.leads, row)


def prefetch_words(rows: Rows, row: Lane, live: Mask) -> None:
    prefetch(rows.entries, 2 * load(rows.heads, 4 * row + START, live))


def prefetch_later_words(rows: Rows, row: Lane, live: Mask) -> None:
    start, place = load(rows.heads, 4 * row + START, live), size(rows, row, live) - 1
    while any_lane(place >= PER_LINE // 2):  # those before it mostly share the first word's line
        prefetch(rows.entries, 2 * (start + place))
        place = place - PER_LINE


def place_of(rows: Rows, row: Lane, word: Lane, live: Mask) -> Lane:
    """Where the row holds the word, or the row's size if it does not."""
    start, end, place = load(rows.heads, 4 * row + START, live), size(rows, row, live), row * 0
    seeking = place < end
    while any_lane(seeking):
        seeking = seeking & (load(rows.entries, 2 * (start + place), seeking) != word)
        place = where(seeking, place + 1, place)
        seeking = seeking & (place < end)
    return place


def count_of(rows: Rows, row: Lane, word: Lane, live: Mask) -> Lane:
    place = place_of(rows, row, word, live)
    return count_at(rows, row, place, place < size(rows, row, live))


def add(rows: Rows, row: Lane, word: Lane, amount: Lane, live: Mask) -> None:
    """Change a word's count, storing the word if it is new and forgetting it at 0."""
    add_at(rows, row, place_of(rows, row, word, live), word, amount, live)


def add_at(rows: Rows, row: Lane, place: Lane, word: Lane, amount: Lane, live: Mask) -> None:
    """As `add`, where the word's place is already known."""
    before, change = size(rows, row, live), row * 0 + amount
    leader = (place == 0) & (before > 0) & (amount > 0)  # the commonest case, in which no word moves
    if any_lane(leader):
        _put(rows, load(rows.heads, 4 * row + START, leader), word, count_at(rows, row, 0, leader) + amount, leader)
        store(rows.heads, 4 * row + TOTAL, total(rows, row, leader) + amount, leader)
    if any_lane(live & ~leader):
        change = where(leader, change, _change(rows, row, place, word, amount, live & ~leader))
        _note_edits(rows, size(rows, row, live) - before, live & ~leader)
    _note_lead(rows, row, live)
    if rows.totals != 0:
        sums = totals_of(rows, row // (rows.nodes + EXTRA_ROWS))
        _change(rows, sums, place_of(rows, sums, word, live & (change != 0)), word, change, live & (change != 0))


def store_if_new(rows: Rows, row: Lane, word: Lane, count: Lane, live: Mask) -> None:
    place = place_of(rows, row, word, live)
    new = live & (place == size(rows, row, live))
    if any_lane(new):
        add_at(rows, row, place, word, count, new)


def weaken_others(rows: Rows, row: Lane, word: Lane, amount: Lane, live: Mask) -> None:
    """Take an amount from every other word in the row."""
    place = size(rows, row, live) - 1
    while any_lane(place >= 0):  # from the end, so that a sinking word passes only those already met
        other = word_at(rows, row, place, place >= 0)
        if any_lane((place >= 0) & (other != word)):
            add_at(rows, row, place, other, -amount, (place >= 0) & (other != word))
        place = place - 1


def keep_only(rows: Rows, row: Lane, word: Lane, live: Mask) -> None:
    """Forget every other word in the row."""
    if rows.totals != 0:
        weaken_others(rows, row, word, total(rows, row, live), live)
    else:
        count, start = count_of(rows, row, word, live), load(rows.heads, 4 * row + START, live)
        kept, live = where(count > 0, 1, 0), size(rows, row, live) > 0
        _note_edits(rows, kept - size(rows, row, live), live)
        _put(rows, start, word, count, live)
        _put(rows, start + 1, word, count * 0, live)
        store(rows.heads, 4 * row + SIZE, kept, live)
        store(rows.heads, 4 * row + TOTAL, count, live)
        _note_lead(rows, row, live)


def has_room(rows: Rows, reserve: int, live: Mask) -> Mask:
    """Whether the pool could take `reserve` more rows as long as its longest."""
    wanted = load(rows.ledger, 8 * rows.pool + USED, live) + reserve * load(rows.ledger, 8 * rows.pool + WIDEST, live)
    return live & (wanted <= rows.capacity)


def new_tally(rows: Rows, words: Lane, live: Mask) -> Tally:
    """An empty hash table for so many words, in the pool's free space. Good until the next `add`."""
    start, length = rows.pool * rows.capacity + load(rows.ledger, 8 * rows.pool + USED, live), 2 * words
    slot = words * 0
    while any_lane(live & (slot < length)):
        store(rows.entries, 2 * (start + slot) + 1, slot * 0, live & (slot < length))
        slot = slot + 1
    return Tally(start, length)


def tally(rows: Rows, table: Tally, word: Lane, amount: Lane, live: Mask) -> Lane:
    """Add an amount of 0 or more to the word's sum, and return that sum."""
    start, length = table.start, table.length
    slot, seeking = below(word * GOLDEN, length), live
    while any_lane(seeking):
        at = 2 * (start + slot)
        seeking = (load(rows.entries, at + 1, seeking) > 0) & (load(rows.entries, at, seeking) != word)
        slot = where(seeking, where(slot + 1 < length, slot + 1, 0), slot)
    count = load(rows.entries, 2 * (start + slot) + 1, live) + amount
    _put(rows, start + slot, word, count, live)
    return count


def _note_edits(rows: Rows, step: Lane, live: Mask) -> None:
    store(rows.ledger, 8 * rows.pool + GAINED, gained(rows, live) + step, live)
    store(rows.ledger, 8 * rows.pool + EDITS, edits(rows, live) + step * step, live)


def _note_lead(rows: Rows, row: Lane, live: Mask) -> None:
    if LEADS:
        top, second = count_at(rows, row, 0, live), count_at(rows, row, 1, live)
        store(rows.leads, row, lead_for(word_at(rows, row, 0, live), top, second, total(rows, row, live)), live)


def _put(rows: Rows, entry: Lane, word: Lane, count: Lane, live: Mask) -> None:
    store(rows.entries, 2 * entry, word, live)
    store(rows.entries, 2 * entry + 1, count, live)


def _move(rows: Rows, entry: Lane, to: Lane, live: Mask) -> None:
    _put(rows, to, load(rows.entries, 2 * entry, live), load(rows.entries, 2 * entry + 1, live), live)


def _change(rows: Rows, row: Lane, place: Lane, word: Lane, amount: Lane, live: Mask) -> Lane:
    """Returns the change made, which stops short of a negative count."""
    end = size(rows, row, live)
    old = count_at(rows, row, place, live & (place < end))
    count = where(live & (old + amount > 0), old + amount, 0)
    new = (old == 0) & (count > 0)
    full = new & (end == load(rows.heads, 4 * row + ROOM, live))
    if any_lane(full):
        count = where(_enlarge(rows, row, full), old, count)
    changed = count != old
    start = load(rows.heads, 4 * row + START, changed)
    # Slide the word up or down to its place in the order.
    step = where(count > old, -1, 1)
    sliding = changed & (place + step >= 0) & (place + step < where(new, end + 1, end))
    while any_lane(sliding):
        other = load(rows.entries, 2 * (start + place + step) + 1, sliding)
        sliding = sliding & ((other - count) * step > 0)
        _move(rows, start + place + step, start + place, sliding)
        place = where(sliding, place + step, place)
        sliding = sliding & (place + step >= 0) & (place + step < end)
    _put(rows, start + place, word, count, changed)
    store(rows.heads, 4 * row + SIZE, end + where(new, 1, 0) - where(count == 0, 1, 0), changed)
    store(rows.heads, 4 * row + TOTAL, total(rows, row, changed) + count - old, changed)
    return count - old


def _enlarge(rows: Rows, row: Lane, live: Mask) -> Mask:
    """Move a full row. Where the pool is too small, flags an overflow and returns true."""
    pool, start, end = rows.pool, load(rows.heads, 4 * row + START, live), size(rows, row, live)
    used, room = load(rows.ledger, 8 * pool + USED, live), where(end == 0, FIRST_ROOM, 2 * end)
    overflow = live & (used + room > rows.capacity)
    store(rows.ledger, 8 * pool + OVERFLOW, pool * 0 + 1, overflow)
    live = live & ~overflow
    to, place = pool * rows.capacity + used, row * 0
    store(rows.entries, 2 * to + 3, place, live)  # place 1 must read as empty
    while any_lane(live & (place < end)):
        _move(rows, start + place, to + place, live & (place < end))
        place = place + 1
    store(rows.heads, 4 * row + START, to, live)
    store(rows.heads, 4 * row + ROOM, room, live)
    store(rows.ledger, 8 * pool + USED, used + room, live)
    store(rows.ledger, 8 * pool + WIDEST, room, live & (room > load(rows.ledger, 8 * pool + WIDEST, live)))
    return overflow
