"""How models read and change lexicons. No other part of a model knows their layout.

A *row* is the words of one node of one agent, as (word, count) entries, highest count first. It is a stretch of its
run's pool, and moves to one twice as long when it is full. Each agent has two further rows: one that stays empty,
which pads lists of nodes, and one with its total per word.

The assertions guard against slips in a user's code, and are compiled only where that calls.
"""

from typing import NamedTuple

from gpusom.kernels.compiler.primitives import bits_of, find, prefetch, scaled, wrapped
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import GOLDEN

START, SIZE, TOTAL, ROOM = range(4)  # a row's head
WORD, COUNT = range(2)  # an entry
USED, WIDEST, GAINED, EDITS, OVERFLOW = range(5)  # a pool's ledger
EXTRA_ROWS = 2
FIRST_ROOM = 2  # also the number of zeros that open each pool, where rows with no room point
UNCLEAR = (1 << 32) - 1
PER_LINE = 8  # entries in a line of a CPU's cache

NO_SUCH_ROW = "there is no such row: take one from agent.bmu, nearby, row_of or totals_of"
OUT_OF_REACH = (
    "this is no row of the two players: a Rule finds a third agent's with row_of or looking_at, "
    "a Game that touches one can have no `meet`, and `meet` itself can read none"
)
TOO_MANY_WORDS = "a game stored more words than `stores` declares"
NO_SUCH_PLACE = "the row has no word at this place: it must be below the row's size"
NOT_A_NODE = "only a node's row can be changed, not the padding that `nearby` gives, nor an agent's totals"
BEING_MEASURED = "a lexicon cannot be changed while it is measured, as in `choose`"


class Rows(NamedTuple):
    """One run's lexicons. A kernel is given those of the whole batch, with a further first axis: see `of_run`."""

    heads: Array  # [row, 4]
    leads: Array  # [row], each as `_note_lead` gives it
    ledger: Array  # [8], a cache line
    entries: Array  # [entry, 2]: all pools, end to end
    nodes: int
    capacity: int  # of a pool
    first: int  # the first entry of this lane's pool
    # Fixed at compile time, so that a rule pays only for what it reads.
    largest: int  # word or count
    has_totals: bool
    has_leads: bool
    writable: bool
    players: tuple[int, ...] | None = None  # the only agents whose rows a user's code may touch; None for all
    vouched_for: bool = False  # whether rows go unchecked: see `vouching_for`


class Top(NamedTuple):
    """A row's first word, and its two highest counts."""

    word: int
    highest: int
    second: int


class Stretch(NamedTuple):
    """Of the entries: a row's words, or a hash table of sums, whose free slots have a count of 0."""

    start: int
    length: int


def of_run(batch: Rows, run: int, pool: int) -> Rows:
    first = batch.first + pool * batch.capacity
    return batch._replace(heads=batch.heads[run], leads=batch.leads[run], ledger=batch.ledger[pool], first=first)


# Finding rows


def row_of(rows: Rows, agent: int, node: int) -> int:
    """The row of a node of any agent. Node number `rows.nodes` is the padding."""
    assert rows.vouched_for or (node >= 0) & (node <= rows.nodes), "there is no such node"
    return agent * (rows.nodes + EXTRA_ROWS) + node


def totals_of(rows: Rows, agent: int) -> int:
    """The row with the agent's total count of each word."""
    assert rows.has_totals, "totals_of needs totals=True in the Rule or Game"
    return agent * (rows.nodes + EXTRA_ROWS) + rows.nodes + 1


def vouching_for(rows: Rows, agent: int) -> Rows:
    """Check the agent once, for gpusom's own code that goes on to read only that agent's nearby rows."""
    _check_row(rows, row_of(rows, agent, 0))
    return rows._replace(vouched_for=True)


# Reading


def size(rows: Rows, row: int) -> int:
    """How many words the row holds."""
    return _head(rows, row)[SIZE]


def total(rows: Rows, row: int) -> int:
    """The sum of the row's counts."""
    return _head(rows, row)[TOTAL]


def word_at(rows: Rows, row: int, place: int) -> int:
    """The word at a place below the row's size. Those with the highest counts come first."""
    assert (place >= 0) & (place < size(rows, row)), NO_SUCH_PLACE
    return rows.entries[rows.heads[row, START] + place, WORD]


def count_at(rows: Rows, row: int, place: int) -> int:
    """The count of the word at that place. Place 0 can be read in an empty row too, and has a count of 0."""
    assert (place == 0) | ((place > 0) & (place < size(rows, row))), NO_SUCH_PLACE
    return rows.entries[rows.heads[row, START] + place, COUNT]


def place_of(rows: Rows, row: int, word: int) -> int:
    """Where the row holds the word, or the row's size if it does not."""
    end = size(rows, row)
    return find(rows.entries, rows.heads[row, START], end, word)


def holds(rows: Rows, row: int, word: int) -> bool:
    return place_of(rows, row, word) < size(rows, row)


def count_of(rows: Rows, row: int, word: int) -> int:
    """The word's count, or 0 if the row lacks it."""
    return _count_or_zero(rows, row, place_of(rows, row, word))


def top_of(rows: Rows, row: int) -> Top:
    """In an empty row, both counts are 0 and the word means nothing."""
    start = _head(rows, row)[START]
    return Top(rows.entries[start, WORD], rows.entries[start, COUNT], rows.entries[start + 1, COUNT])


def stretch_of(rows: Rows, row: int) -> Stretch:
    return Stretch(_head(rows, row)[START], size(rows, row))


def entry_in(rows: Rows, stretch: Stretch, place: int) -> tuple[int, int]:
    """A word and its count."""
    return rows.entries[stretch.start + place, WORD], rows.entries[stretch.start + place, COUNT]


def lead(rows: Rows, row: int) -> int:
    """The row's summary by share, which is kept up to date."""
    _check_row(rows, row)
    return rows.leads[row]


def summary(top: Top, merit: int) -> int:
    """A merit below 2**31 in the high half, and in the low half the top word, or UNCLEAR if it has an equal."""
    unclear = (top.highest == top.second) | (top.word > UNCLEAR)
    return (merit << 32) + (UNCLEAR if unclear else top.word)


def gained(rows: Rows) -> int:
    """Words stored less words forgotten, so far."""
    return rows.ledger[GAINED]


def edits(rows: Rows) -> int:
    """A number that rises whenever a word is stored or forgotten."""
    return rows.ledger[EDITS]


def has_room(rows: Rows, reserve: int) -> bool:
    """Whether the pool could take `reserve` more rows as long as its longest."""
    return rows.ledger[USED] + reserve * rows.ledger[WIDEST] <= rows.capacity


# Changing


def add(rows: Rows, row: int, word: int, amount: int) -> None:
    """Change a word's count, storing the word if it is new and forgetting it at 0."""
    if amount > 0 and size(rows, row) > 0 and word_at(rows, row, 0) == word:  # the commonest case
        _raise(rows, row, 0, word, amount)
    else:
        add_at(rows, row, place_of(rows, row, word), word, amount)


def add_at(rows: Rows, row: int, place: int, word: int, amount: int) -> None:
    """As `add`, where `place_of` has been asked already."""
    before = size(rows, row)
    if (place < before) & (amount > 0) and _keeps_its_place(rows, row, place, amount):
        _raise(rows, row, place, word, amount)
    else:
        _check_change(rows, row)
        change = _change(rows, row, place, word, amount)
        _note_edits(rows, size(rows, row) - before)
        _note_change(rows, row, word, change)


def store_if_new(rows: Rows, row: int, word: int, count: int) -> None:
    """Store the word with this count, unless the row holds it already."""
    place = place_of(rows, row, word)
    if place == size(rows, row):
        add_at(rows, row, place, word, count)


def weaken_others(rows: Rows, row: int, word: int, amount: int) -> None:
    """Take an amount from every other word in the row."""
    assert amount >= 0, "weaken_others needs an amount of 0 or more"
    if size(rows, row) <= int(top_of(rows, row).word == word):  # the row is empty, or has only that word
        return
    place = size(rows, row) - 1
    while place >= 0:  # from the end, so that a sinking word passes only those already met
        other = word_at(rows, row, place)
        if other != word:
            add_at(rows, row, place, other, -amount)
        place -= 1


def keep_only(rows: Rows, row: int, word: int) -> None:
    """Forget every other word in the row."""
    head = _head(rows, row)
    assert rows.writable, BEING_MEASURED
    if rows.has_totals:
        weaken_others(rows, row, word, head[TOTAL])
    elif head[SIZE] > 0:
        count = count_of(rows, row, word)
        kept = int(count > 0)
        _note_edits(rows, kept - head[SIZE])
        _put(rows, head[START], word, count)
        rows.entries[head[START] + 1, COUNT] = 0
        head[SIZE] = kept
        head[TOTAL] = count
        _note_lead(rows, row)


# Summing over several rows


def new_sums(rows: Rows, words: int) -> Stretch:
    """An empty hash table for so many words, in the pool's free space. Good until the next `add`."""
    sums = Stretch(rows.first + rows.ledger[USED], 2 * words)
    assert rows.ledger[USED] + sums.length <= rows.capacity, TOO_MANY_WORDS
    for slot in range(sums.length):
        rows.entries[sums.start + slot, COUNT] = 0
    return sums


def add_to_sum(rows: Rows, sums: Stretch, word: int, amount: int) -> int:
    """Gives the word's sum so far."""
    entry = _entry_for(rows, sums, word)
    count = rows.entries[entry, COUNT] + amount
    _put(rows, entry, word, count)
    return count


def sum_of(rows: Rows, sums: Stretch, word: int) -> int:
    return rows.entries[_entry_for(rows, sums, word), COUNT]


def _entry_for(rows: Rows, sums: Stretch, word: int) -> int:
    slot = scaled(wrapped(word * GOLDEN), sums.length)
    while rows.entries[sums.start + slot, COUNT] > 0 and rows.entries[sums.start + slot, WORD] != word:
        slot = slot + 1 if slot + 1 < sums.length else 0
    return sums.start + slot


# Hints to a CPU


def prefetch_head(rows: Rows, row: int) -> None:
    prefetch(rows.heads, row, START)
    if rows.has_leads:
        prefetch(rows.leads, row)


def prefetch_words(rows: Rows, row: int) -> None:
    """A search reads a line's worth of entries at a time, and so may reach beyond the last."""
    start = rows.heads[row, START]
    prefetch(rows.entries, start, WORD)
    prefetch(rows.entries, start + PER_LINE - 1, WORD)
    if size(rows, row) > PER_LINE:
        last = (size(rows, row) - 1) | (PER_LINE - 1)
        for place in (2 * PER_LINE - 1, 3 * PER_LINE - 1, 4 * PER_LINE - 1):  # without a branch, for most rows
            prefetch(rows.entries, start + min(place, last), WORD)
        while last >= 4 * PER_LINE:
            prefetch(rows.entries, start + last, WORD)
            last -= PER_LINE


# The layout


def _check_row(rows: Rows, row: int) -> None:
    if rows.vouched_for:
        return
    if rows.players is None:
        assert (row >= 0) & (row < len(rows.heads)), NO_SUCH_ROW
    else:
        assert _is_a_players(rows, rows.players, row), OUT_OF_REACH


def _is_a_players(rows: Rows, players: tuple[int, ...], row: int) -> bool:
    found = False
    for player in players:
        place = row - player * (rows.nodes + EXTRA_ROWS)
        found |= (place >= 0) & (place < rows.nodes + EXTRA_ROWS)
    return found


def _is_node(rows: Rows, row: int) -> bool:
    return row % (rows.nodes + EXTRA_ROWS) < rows.nodes


def _head(rows: Rows, row: int) -> Array:
    _check_row(rows, row)
    return rows.heads[row]


def _count_or_zero(rows: Rows, row: int, place: int) -> int:
    held = place < rows.heads[row, SIZE]
    count = rows.entries[
        rows.heads[row, START] + (place if held else 0), COUNT
    ]  # read in any case, which spares a branch
    return count if held else 0


def _check_change(rows: Rows, row: int) -> None:
    assert rows.writable, BEING_MEASURED
    assert (size(rows, row) > 0 and not rows.has_totals) or _is_node(rows, row), NOT_A_NODE


def _raise(rows: Rows, row: int, place: int, word: int, gain: int) -> None:
    """For a word that stays in its place."""
    _check_change(rows, row)
    _check_total(rows, row, gain)
    rows.entries[rows.heads[row, START] + place, COUNT] += gain
    rows.heads[row, TOTAL] += gain
    _note_change(rows, row, word, gain)


def _note_change(rows: Rows, row: int, word: int, change: int) -> None:
    _note_lead(rows, row)
    if rows.has_totals and change != 0:
        totals = totals_of(rows, row // (rows.nodes + EXTRA_ROWS))
        _change(rows, totals, place_of(rows, totals, word), word, change)


def _keeps_its_place(rows: Rows, row: int, place: int, gain: int) -> bool:
    start = rows.heads[row, START]
    above = rows.entries[start + max(place - 1, 0), COUNT]
    return (place == 0) | (rows.entries[start + place, COUNT] + gain <= above)


def _check_total(rows: Rows, row: int, amount: int) -> None:
    assert amount <= rows.largest - rows.heads[row, TOTAL], "counts rise faster than `step` declares"


def _note_edits(rows: Rows, step: int) -> None:
    rows.ledger[GAINED] += step
    rows.ledger[EDITS] += step * step


def _note_lead(rows: Rows, row: int) -> None:
    """The high half of a float's bits is in the order of the floats, though it may not tell near ones apart."""
    if rows.has_leads:
        top = top_of(rows, row)
        rows.leads[row] = summary(top, bits_of(top.highest / max(rows.heads[row, TOTAL], 1)) >> 32)


def _put(rows: Rows, entry: int, word: int, count: int) -> None:
    rows.entries[entry, WORD] = word
    rows.entries[entry, COUNT] = count


def _move(rows: Rows, entry: int, to: int) -> None:
    _put(rows, to, rows.entries[entry, WORD], rows.entries[entry, COUNT])


def _change(rows: Rows, row: int, place: int, word: int, amount: int) -> int:
    """Gives the change made, which stops short of a negative count."""
    assert (word >= 0) & (word <= rows.largest), "that is no word: use one that was coined, or `new_word`"
    _check_total(rows, row, amount)
    head = rows.heads[row]
    end = head[SIZE]
    old = _count_or_zero(rows, row, place)
    count = max(old + amount, 0)
    if count == old:
        return 0
    if old == 0 and end == head[ROOM] and not _enlarge(rows, row):
        return 0
    # Slide the word up or down to its place in the order.
    start = head[START]
    step = -1 if count > old else 1
    while 0 <= place + step < end and (rows.entries[start + place + step, COUNT] - count) * step > 0:
        _move(rows, start + place + step, start + place)
        place += step
    _put(rows, start + place, word, count)
    head[SIZE] = end + (old == 0) - (count == 0)
    head[TOTAL] += count - old
    return count - old


def _enlarge(rows: Rows, row: int) -> bool:
    """Move a full row. If the pool is too small, flag that and give false."""
    head = rows.heads[row]
    used = rows.ledger[USED]
    room = max(FIRST_ROOM, 2 * head[SIZE])
    assert used + room <= rows.capacity, TOO_MANY_WORDS
    if used + room > rows.capacity:
        rows.ledger[OVERFLOW] = 1
        return False
    start = rows.first + used
    rows.entries[start + 1, COUNT] = 0  # the second place must read as empty
    for place in range(head[SIZE]):
        _move(rows, head[START] + place, start + place)
    head[START] = start
    head[ROOM] = room
    rows.ledger[USED] = used + room
    rows.ledger[WIDEST] = max(rows.ledger[WIDEST], room)
    return True
