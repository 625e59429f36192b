"""Samples that kernels draw as they need them: a random row of a table, plus uniform noise."""

from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.lanes import Buffer, Lane, Mask, load, load_real, real, shift_right, store, where
from gpusom.kernels.streams import below, mix

NOISE_BITS = 21  # three features share one 64-bit draw
NOISE_STEPS = 1 << NOISE_BITS


class Source(NamedTuple):
    """One endless stream of samples per map."""

    table: Buffer  # [row, feature] float32
    picks: Buffer  # [map, 5] int64: its key, then `base`, `length`, `first` and `count` as `source` has them
    noise: Buffer  # [map, 3] float32: size of one noise step, lowest value, highest value
    features: int
    in_order: int  # whether to cycle through the rows, instead of drawing them

    def select(self, maps: slice) -> "Source":
        return self._replace(picks=self.picks[maps], noise=self.noise[maps])


def source(
    table: torch.Tensor,
    keys: torch.Tensor,
    first: torch.Tensor | int = 0,
    count: torch.Tensor | int | None = None,
    noise: torch.Tensor | float = 0.0,
    clip: torch.Tensor | bool = False,
    in_order: bool = False,
    base: torch.Tensor | int = 0,
    length: torch.Tensor | None = None,
) -> Source:
    """A stream for each of `keys`, in flat order. The later arguments broadcast against `keys`.

    It draws from `count` rows, starting at `first`, of a ring of `length` rows that starts at `base`.
    """

    def columns(dtype: type, *values: Any) -> torch.Tensor:
        stacked: np.ndarray = np.empty((*keys.shape, len(values)), dtype)
        for k, value in enumerate(values):
            stacked[..., k] = np.asarray(value)
        return torch.from_numpy(stacked.reshape(-1, len(values))).to(table.device)

    low, high = np.where(clip, 0, -np.inf), np.where(clip, 1, np.inf)
    picks = columns(
        np.int64, keys, base, len(table) if length is None else length, first, len(table) if count is None else count
    )
    return Source(
        table,
        picks,
        columns(np.float32, noise / NOISE_STEPS, low, high),
        table.shape[1],
        int(in_order),
    )


def draw_row(source: Source, which: Lane, step: Lane, dice: Lane, live: Mask) -> Lane:
    count = load(source.picks, 5 * which + 4, live)
    row = below(dice, count)
    if source.in_order != 0:
        row = step % where(live, count, 1)
    row, length = row + load(source.picks, 5 * which + 3, live), load(source.picks, 5 * which + 2, live)
    return load(source.picks, 5 * which + 1, live) + where(row >= length, row - length, row)


def draw(source: Source, features: int, which: Lane, step: Lane, out: Buffer, at: Lane, live: Mask) -> None:
    """Write sample number `step` of stream `which` to out[at : at + features]."""
    dice = mix(load(source.picks, 5 * which, live), step)
    row, bits = draw_row(source, which, step, dice, live), dice
    size = load_real(source.noise, 3 * which, live)
    low, high = load_real(source.noise, 3 * which + 1, live), load_real(source.noise, 3 * which + 2, live)
    for feature in range(features):
        if feature % 3 == 0:
            bits = mix(dice, step * 0 + feature + 1)
        odd = 2 * shift_right(bits, 64 - NOISE_BITS) + 1 - NOISE_STEPS
        bits = bits << NOISE_BITS
        value = load_real(source.table, row * features + feature, live) + size * real(odd)
        value = where(value < low, low, value)
        store(out, at + feature, where(value > high, high, value), live)


class Request(NamedTuple):
    source: Source
    out: Buffer  # [map, step, feature]
    first: int
    steps: int


def fill(request: Request, lane: Lane, live: Mask) -> None:
    """One lane per sample."""
    features = request.source.features
    which, step = lane // request.steps, request.first + lane % request.steps
    draw(request.source, features, which, step, request.out, lane * features, live)
