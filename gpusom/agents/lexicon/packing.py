"""From a table of entries to the rows that a lexicon stores."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.agents.lexicon.rows import EXTRA_ROWS
from gpusom.errors import GpusomError
from gpusom.kernels import cap
from gpusom.kernels.group_by import ranked_pairs

COLUMNS = ["run", "agent", "node", "word", "count"]
NARROW = torch.iinfo(torch.int32).max
LARGEST = 1 << 61  # word number times runs, and count: sums of them must fit 64 bits
SCRATCH = 160  # bytes for each entry, while a block of them is sorted or measured
WORDS_HELD = "the words that agents hold, which grow with population.size and games"


class Entries(NamedTuple):
    """What some agents hold."""

    row: torch.Tensor  # [entry]: (run * agents + agent) * nodes + node
    word: torch.Tensor  # [entry]
    counts: torch.Tensor  # [entry]


class Packed(NamedTuple):
    """The same without repeats, row after row, and highest count first."""

    row: torch.Tensor  # [filled row], as kernels number it
    size: torch.Tensor  # [filled row]
    pairs: torch.Tensor  # [entry, 2]: word and count
    largest: int  # of the words, and of the rows' sums of counts


def fitting(largest: int) -> torch.dtype:
    return torch.int32 if largest < NARROW else torch.int64


def checked(entries: Any, runs: int, agents: int, nodes: int) -> torch.Tensor:
    """[entry, 5] int64, from a tensor, an array, a list of rows or a data frame."""
    expected = f"lexicon entries must be a table of whole numbers with five columns ({', '.join(COLUMNS)})"
    if set(COLUMNS) <= set(getattr(entries, "columns", ())):
        entries = entries[COLUMNS]
    try:
        given = entries if isinstance(entries, torch.Tensor) else torch.from_numpy(np.array(entries))
    except (TypeError, ValueError, RuntimeError):
        raise GpusomError(f"{expected}, which this {type(entries).__name__} is not") from None
    if given.shape[1:] != (len(COLUMNS),):
        raise GpusomError(f"{expected}, not of shape {tuple(given.shape)}")
    if given.dtype == torch.bool or given.is_complex():
        raise GpusomError(f"{expected}, not of {given.dtype}")
    table = given.long()
    if given.is_floating_point() and (table != given).any():
        raise GpusomError(f"{expected}, not with {given[table != given][0].item()}")
    allowed = [range(runs), range(agents), range(nodes), range(LARGEST // runs), range(1, LARGEST)]
    for name, values, *ends in zip(COLUMNS, allowed, *table.aminmax(dim=0), strict=True) if len(table) else ():
        if wrong := [int(end) for end in ends if int(end) not in values]:
            raise GpusomError(f"a lexicon entry's {name} must be from {values[0]} to {values[-1]:,}, not {wrong[0]}")
    return table


def in_blocks(
    table: torch.Tensor, blocks: Sequence[range], agents: int, nodes: int, device: torch.device
) -> Iterator[Entries]:
    """The entries of each block of agents, in the table's order."""
    cap.require(9 * len(table), table.device, WORDS_HELD)
    owner = table[:, 1].add(table[:, 0], alpha=agents)
    order = None
    if (owner[1:] < owner[:-1]).any():
        cap.require(32 * len(table), table.device, WORDS_HELD)
        owner, order = owner.sort(stable=True)
    ends = torch.searchsorted(owner, owner.new_tensor([block.stop for block in blocks])).tolist()
    del owner
    for first, end in zip([0, *ends], ends, strict=False):
        cap.require(SCRATCH * (end - first), device, WORDS_HELD)
        some = table[first:end] if order is None else table[order[first:end]]
        run, agent, node, word, count = some.to(device).unbind(1)
        yield Entries((run * agents + agent) * nodes + node, word, count)


def packed(entries: Entries, nodes: int, totals: bool) -> Packed:
    """Among equal counts, the word that comes first stays first. `totals` adds each agent's row of totals."""
    row, word, count = entries
    agent = row // nodes
    row = row + agent * EXTRA_ROWS
    if totals:
        row = torch.cat([row, (agent + 1) * (nodes + EXTRA_ROWS) - 1])
        word = word.repeat(2)
        count = count.repeat(2)
    if not _is_as_stored(row, word, count):
        row, word, count = _in_order(row, word, count)
    filled, which, size = row.unique_consecutive(return_inverse=True, return_counts=True)
    largest = int(max(word.max(), torch.zeros_like(size).index_add_(0, which, count).max()))
    return Packed(filled, size, torch.stack([word, count], 1).to(fitting(largest)), largest)


def _is_as_stored(row: torch.Tensor, word: torch.Tensor, count: torch.Tensor) -> bool:
    """As in a state file. Finding that out takes one sort, where putting entries in order takes four slower ones."""
    steps = row.diff()
    if not row.is_cpu or not ((steps > 0) | ((steps == 0) & (count.diff() <= 0))).all():
        return False
    keys = np.sort((row * (word.max() + 1) + word).numpy())  # one that wraps around can only cause a false alarm
    return bool(np.diff(keys).all())


def _in_order(row: torch.Tensor, word: torch.Tensor, count: torch.Tensor) -> Entries:
    row, word, which = ranked_pairs(row, word)
    count = torch.zeros_like(row).index_add_(0, which, count)
    place = torch.arange(len(which), device=row.device)
    order = torch.full_like(row, len(which)).scatter_reduce_(0, which, place, "amin").argsort()
    order = order[count[order].argsort(descending=True, stable=True)]
    order = order[row[order].argsort(stable=True)]
    return Entries(row[order], word[order], count[order])
