"""The functions of `kernels/channels.py` as batched torch, which the torch engine calls in their place.

Each number is [lane], or has no axes if it is the same in all lanes. The last argument says which lanes take part.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gpusom.kernels import channels
from gpusom.kernels.channels import GROUP, PATTERNS, UNIT, Channels, signs
from gpusom.kernels.ranking import Nearest


def encode(x: Any, first: Tensor, width: Tensor, symbol: Tensor, on: Tensor) -> None:
    inputs, own = _parts(x, on)
    code = signs(_taken(symbol, on), int(width)) * (1 / width.double().sqrt()).float()
    inputs[own, int(first) : int(first + width)] = code


def recall(weights: Any, first: Tensor, width: Tensor, node: Tensor, sums: Any, on: Tensor) -> None:
    maps, which = _parts(weights, on)
    tables, own = _parts(sums, on)
    values = _in_groups((maps[which, int(first) : int(first + width), _taken(node, on)] * UNIT).int())
    is_negative = (
        torch.arange(PATTERNS, device=on.device)[:, None] >> torch.arange(values.shape[2], device=on.device) & 1
    )
    tables[own] = (values[:, :, None] * (1 - 2 * is_negative)).sum(3).int()


def strength(sums: Any, symbol: Tensor, width: Tensor, on: Tensor) -> Tensor:
    tables, own = _parts(sums, on)
    is_negative = _in_groups(signs(_taken(symbol, on), int(width)) < 0)
    patterns = (is_negative << torch.arange(is_negative.shape[2], device=on.device)).sum(2, keepdim=True)
    return _spread(tables[own].gather(2, patterns).sum((1, 2)), on)


def nearest(weights: Any, x: Any, widths: Channels, importance: Channels, on: Tensor) -> Nearest:
    maps, which = _parts(weights, on)
    inputs, own = _parts(x, on)
    distance = maps.new_zeros(len(which), maps.shape[2])
    for part, factor in _in_use(widths, importance, on):
        gap = inputs[own, part, None] - maps[which, part]
        for term in gap.mul_(gap).mul_(factor[:, None, None]).unbind(1):
            distance += term
    least, node = distance.min(1)
    return Nearest(_spread(node, on), _spread(least.double(), on))


def pull(weights: Any, x: Any, widths: Channels, rates: Channels, pulls: Any, reach: Any, on: Tensor) -> None:
    maps, which = _parts(weights, on)
    inputs, own = _parts(x, on)
    neighbourhoods, bmu = _parts(pulls, on)
    for part, rate in _in_use(widths, rates, on):
        old = maps[which, part]
        gap = inputs[own, part, None] - old
        maps[which, part] = gap.mul_((neighbourhoods[bmu] * rate[:, None])[:, None]).add_(old)


def _in_groups(entries: Tensor) -> Tensor:
    """[lane, group, entry] from [lane, entry]."""
    return entries.unflatten(1, (-1, min(GROUP, entries.shape[1])))


def _parts(array: Any, on: Tensor) -> tuple[Tensor, Tensor]:
    """All parts of the array's shape in its buffer, and which of them each lane that takes part has."""
    parts = array.buffer.view(-1, *map(int, array.shape))
    return parts, _taken(array.offset, on) // parts[0].numel()


def _taken(value: Any, on: Tensor) -> Tensor:
    return torch.as_tensor(value, device=on.device).expand_as(on)[on]


def _spread(values: Tensor, on: Tensor) -> Any:
    return values.new_zeros(on.shape).masked_scatter_(on, values)


def _in_use(widths: Channels, values: Channels, on: Tensor) -> Iterator[tuple[slice, Tensor]]:
    first = 0
    for width, value in zip(widths, values, strict=True):
        if (taken := _taken(value, on)).any():
            yield slice(first, first + int(width)), taken.float()
        first += int(width)


FORMS = {getattr(channels, form.__name__): form for form in (encode, recall, strength, nearest, pull)}
