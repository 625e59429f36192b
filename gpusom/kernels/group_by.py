"""Group whole numbers from 0 up. Where they lie close together, a table does that many times faster than a sort."""

from collections.abc import Sequence

import torch

SPARSEST = 12  # cells of the table for each key
BLOCK = 1 << 16  # lexicon rows that are worked on at a time; an accelerator takes 64 times as many


def agent_blocks(agents: int, nodes: int, accelerated: bool) -> list[range]:
    """Work that takes a block at a time needs little memory, however large the population."""
    step = max(1, BLOCK * (64 if accelerated else 1) // nodes)
    return [range(agents)[first : first + step] for first in range(0, agents, step)]


def ranked(keys: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different keys in order, and which of them each key is."""
    if not (span := _span(keys)):
        return keys.unique(return_inverse=True)
    cells = keys - span.start
    different = _marked(cells, len(span))
    return different + span.start, _places(different, len(span)).index_select(0, cells).long()


def ranked_pairs(group: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The different (group, word) pairs in order, and which of them each given pair is."""
    words, rank = ranked(word)
    pairs, which = ranked(group * len(words) + rank)
    return pairs // max(len(words), 1), words[pairs % max(len(words), 1)], which


def sum_by(keys: torch.Tensor, amounts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different keys in order, and the sum of the amounts for each."""
    different, which = ranked(keys)
    return different, torch.zeros_like(different).index_add_(0, which, amounts)


def members(size: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For groups of these sizes laid end to end: each member's group, and its place in it."""
    group = torch.repeat_interleave(size)
    return group, torch.arange(len(group), device=size.device).sub_((size.cumsum(0) - size).index_select(0, group))


def unravel(keys: torch.Tensor, shape: Sequence[int]) -> list[torch.Tensor]:
    """As `torch.unravel_index`, which takes half a second to import what it needs."""
    places = []
    for size in shape[:0:-1]:
        rest = keys
        keys = keys // size
        places.append(rest.sub(keys, alpha=size))
    return [keys, *places[::-1]]


def _span(keys: torch.Tensor) -> range:
    """The keys that a table for these would have; none if it would be too long."""
    if not len(keys):
        return range(0)
    lowest, highest = keys.aminmax()
    span = range(int(lowest), int(highest) + 1)
    return span if len(span) <= min(SPARSEST * len(keys), 2**31 - 1) else range(0)


def _marked(keys: torch.Tensor, span: int) -> torch.Tensor:
    return keys.new_zeros(span, dtype=torch.bool).index_fill_(0, keys, True).nonzero()[:, 0]


def _places(keys: torch.Tensor, span: int) -> torch.Tensor:
    numbers = torch.arange(len(keys), dtype=torch.int32, device=keys.device)
    return numbers.new_full((span,), -1).index_copy_(0, keys, numbers)
