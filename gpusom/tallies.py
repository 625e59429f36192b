"""Group whole numbers from 0 up. Where they lie close together, a table does that many times faster than a sort."""

from collections.abc import Sequence

import torch

SPARSEST = 12  # cells of the table for each key


def ranked(keys: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different keys in order, and which of them each key is."""
    if not (span := _span(keys)):
        return keys.unique(return_inverse=True)
    different = _marked(keys, span)
    return different, _places(different, span).index_select(0, keys).long()


def distinct(keys: torch.Tensor) -> torch.Tensor:
    """In order."""
    return _marked(keys, span) if (span := _span(keys)) else keys.unique()


def tally(keys: torch.Tensor, amounts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The different keys in order, and the sum of the amounts for each."""
    different, which = ranked(keys)
    return different, torch.zeros_like(different).index_add_(0, which, amounts)


def place_in(keys: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Where each wanted key is among different, sorted keys; or -1."""
    if span := _span(wanted):
        return _places(keys[keys < span], span).index_select(0, wanted).long()
    at = torch.searchsorted(keys, wanted)
    return at.where(torch.cat([keys, keys.new_full((1,), -1)])[at] == wanted, -1)


def look_up(keys: torch.Tensor, values: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """The values of different, sorted keys, and 0 for a key that is not there."""
    return torch.cat([values, values.new_zeros(1)])[place_in(keys, wanted)]


def members(size: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For groups of these sizes laid end to end: each member's group, and its place in it."""
    group = torch.repeat_interleave(size)
    return group, torch.arange(len(group), device=size.device).sub_((size.cumsum(0) - size).index_select(0, group))


def unravel(keys: torch.Tensor, shape: Sequence[int]) -> list[torch.Tensor]:
    """As `torch.unravel_index`, which takes half a second to import what it needs."""
    places = []
    for size in shape[:0:-1]:
        keys, rest = keys // size, keys
        places.append(rest.sub(keys, alpha=size))
    return [keys, *places[::-1]]


def _span(keys: torch.Tensor) -> int:
    """The length of a table for these keys, or 0 if it would be too long."""
    span = int(keys.max()) + 1 if len(keys) else 0
    return span if span <= min(SPARSEST * len(keys), 2**31 - 1) else 0


def _marked(keys: torch.Tensor, span: int) -> torch.Tensor:
    return keys.new_zeros(span, dtype=torch.bool).index_fill_(0, keys, True).nonzero()[:, 0]


def _places(keys: torch.Tensor, span: int) -> torch.Tensor:
    numbers = torch.arange(len(keys), dtype=torch.int32, device=keys.device)
    return numbers.new_full((span,), -1).index_copy_(0, keys, numbers)
