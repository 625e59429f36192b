"""The operations of `channels` as batched torch."""

import torch

from gpusom.kernels import channels
from gpusom.kernels.channels import FIXED, Channels, Mind, Nearest, signs

T = torch.Tensor


def encode(mind: Mind, at: T, symbol: T, width: int, size: T, live: T) -> None:
    places = at[live, None] + torch.arange(width, device=at.device)
    mind.scratch.view(-1)[places] = size[live, None] * signs(mind.hadamard, symbol[live], width)


def recall(mind: Mind, lane: T, which: T, node: T, live: T) -> None:
    part = slice(mind.context, mind.context + mind.word)
    mind.scratch[lane[live], part] = (mind.maps[which[live], part, node[live]] * FIXED).trunc()


def strength(mind: Mind, lane: T, word: T, live: T) -> T:
    held = mind.scratch[lane, mind.context : mind.context + mind.word]
    return (held.long() * signs(mind.hadamard, word * live, mind.word)).sum(1)


def nearest(mind: Mind, lane: T, which: T, weights: Channels, live: T) -> Nearest:
    distance = mind.maps.new_zeros(len(lane), mind.nodes)
    for part, weight in _in_use(mind, weights, live):
        gap = mind.scratch[lane, part, None] - mind.maps[which * live, part]
        for term in gap.mul_(gap).mul_(weight[:, None, None]).unbind(1):
            distance += term
    least, node = distance.min(1)
    return Nearest(node, least)


def pull(mind: Mind, lane: T, which: T, row: T, rates: Channels, live: T) -> None:
    reach = mind.pulls.view(-1, mind.nodes)[row[live]]
    for part, rate in _in_use(mind, rates, live):
        old = mind.maps[which[live], part]
        gap = mind.scratch[lane[live], part, None] - old
        mind.maps[which[live], part] = gap.mul_((reach * rate[live, None])[:, None]).add_(old)


def _in_use(mind: Mind, values: Channels, live: T) -> list[tuple[slice, T]]:
    edges = 0, mind.context, mind.context + mind.word, mind.context + mind.word + mind.agent
    return [(slice(*edges[k : k + 2]), value) for k, value in enumerate(values) if value[live].any()]


SWAPS = tuple((getattr(channels, form.__name__), form) for form in (encode, recall, strength, nearest, pull))
