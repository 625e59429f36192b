"""The map kernels, and the scheduling of waves, as plain torch."""

from functools import reduce

import numpy as np
import torch

from gpusom.kernels import mixture, samples
from gpusom.kernels.devices import widen
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.schedule import Pull

ELEMENTS = 1 << 20  # the size of the largest temporary


def draw(source: samples.Source, out: torch.Tensor, first: int = 0) -> None:
    maps, steps, _ = out.shape
    for start in range(0, maps * steps, ELEMENTS):
        lane = torch.arange(start, min(start + ELEMENTS, maps * steps), device=out.device)
        samples.fill(source, out, first, steps, lane, lane >= 0)


def train(weights: torch.Tensor, source: samples.Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    maps, nodes, features = weights.shape
    row, half_col = (torch.from_numpy(x).to(weights.device) for x in lattice.coordinates(np.arange(nodes)))
    ahead = max(1, min(len(pull.rate), ELEMENTS // (maps * features)))
    drawn = weights.new_empty(maps, ahead, features)
    for step, (across, down, rate) in enumerate(zip(pull.across, pull.down, pull.rate, strict=True)):
        if step % ahead == 0:
            draw(source, drawn, pull.first + step)
        gap = _gap(drawn[:, step % ahead, None], weights, missing)  # [map, node, feature]
        bmu = _squared_length(gap).argmin(1, keepdim=True)
        a = across[(half_col - half_col[bmu]).abs()]
        d = down[(row - row[bmu]).abs()]
        size = rate * (a <= d) if pull.bubble else a * d
        weights.copy_(_fma(size[..., None], gap, weights))


def search(
    weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor, skip: torch.Tensor | None, missing: bool
) -> None:
    maps, count = out.shape
    block = max(1, ELEMENTS // weights[0].numel())
    for first in range(0, maps * count, block):
        at = torch.arange(first, min(first + block, maps * count), device=out.device)
        which = at // count
        x = queries[which // (maps // len(queries)), at % count, None]
        distance = _squared_length(_gap(x, weights[which], missing))  # [query, node]
        if skip is not None:
            distance.scatter_(1, skip.view(-1)[at, None].long(), torch.inf)
        out.view(-1)[at] = distance.argmin(1).to(out.dtype)


def add_by_node(sums: torch.Tensor, counts: torch.Tensor, data: torch.Tensor, bmus: torch.Tensor) -> None:
    maps, nodes, features = sums.shape
    step = max(1, ELEMENTS // (maps * features))
    places = bmus.cpu() + torch.arange(maps)[:, None] * nodes
    for block, node in zip(data.cpu().split(step, 1), places.split(step, 1), strict=True):
        block = block.double().expand(maps, -1, -1).flatten(0, 1)
        if counts.shape == sums.shape:
            counts.flatten(0, 1).index_add_(0, node.flatten(), (block == block).double())
            block = block.nan_to_num(0.0)
        else:
            counts += node.flatten().bincount(minlength=maps * nodes).view_as(counts)
        sums.flatten(0, 1).index_add_(0, node.flatten(), block)


def expect(centres: torch.Tensor, data: torch.Tensor, precision: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    maps, nodes, features = centres.shape
    slope = mixture.slope_of(precision).to(centres.device)[:, None, None]
    sums = precision.new_zeros(maps, nodes, features + 1)
    evidence = precision.new_zeros(maps)
    for x in data.split(mixture.CHUNK, 1):
        distance = _squared_length(x[:, :, None] - centres[:, None])  # [map, sample, node]
        least = distance.amin(2)
        terms = _power_of_two((least[..., None] - distance) * slope)
        total = reduce(torch.add, terms.unbind(2))
        responsibilities = terms * (1 / total)[..., None]
        extended = torch.nn.functional.pad(x, (0, 1), value=1)
        lanes = centres.new_zeros(maps, mixture.LANES, nodes, features + 1)
        for shares, values in zip(*(t.split(mixture.LANES, 1) for t in (responsibilities, extended)), strict=True):
            filled = lanes[:, : shares.shape[1]]
            filled.copy_(_fma(shares[..., None], values[:, :, None], filled))
        mixture.add_lanes(sums, lanes[:, None])
        evidence += mixture.evidence_of(least.cpu(), total.cpu(), precision)
    return sums, evidence


def _gap(x: torch.Tensor, weights: torch.Tensor, missing: bool) -> torch.Tensor:
    return (x - weights).nan_to_num(0.0) if missing else x - weights


def _squared_length(gap: torch.Tensor) -> torch.Tensor:
    total = torch.zeros_like(gap[..., 0])
    for feature in gap.unbind(-1):
        total = _fma(feature, feature, total)
    return total


def _power_of_two(x: torch.Tensor) -> torch.Tensor:
    x = x.clamp(min=mixture.LOWEST_POWER)
    exponent = (x + (12_582_912 + 127)) - (12_582_912 + 127)  # x, rounded as the kernels round it
    rest = (x - exponent) * mixture.LN_2
    series = torch.zeros_like(x)
    for factor in mixture.SERIES:
        series = _fma(series, rest, x.new_tensor(factor))
    return series * (exponent.int() + 127 << 23).view(torch.float32)


def _fma(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    """a * b + c with the product unrounded, as a fused multiply-add leaves it."""
    return torch.addcmul(widen(c), widen(a), widen(b)).float().to(c.device)
