"""Samples that kernels draw as they need them: a random row of a table, plus uniform noise."""

from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.compiler.primitives import scaled, shift_right
from gpusom.kernels.lanes import Buffer, Lane, Mask, load, load_real, real, store, where
from gpusom.kernels.streams import mix

NOISE_BITS = 21  # three features share one 64-bit draw
NOISE_STEPS = 1 << NOISE_BITS


class Source(NamedTuple):
    """One endless stream of samples per map."""

    table: Buffer  # [row, feature] float32
    picks: Buffer  # [map, 5] int64: its key, then `base`, `length`, `first` and `count` as `source` has them
    noise: Buffer  # [map, 3] float32: size of one noise step, lowest value, highest value
    features: int
    in_order: int  # whether to cycle through the rows, instead of drawing them
    blurred: int  # whether any stream has noise or bounds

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

    low = np.where(clip, 0, -np.inf)
    high = np.where(clip, 1, np.inf)
    picks = columns(
        np.int64, keys, base, len(table) if length is None else length, first, len(table) if count is None else count
    )
    return Source(
        table,
        picks,
        columns(np.float32, noise / NOISE_STEPS, low, high),
        table.shape[1],
        int(in_order),
        int(np.asarray(noise).any() or np.asarray(clip).any()),
    )


class Stream(NamedTuple):
    """One map's part of a source."""

    key: Lane
    base: Lane
    length: Lane
    first: Lane
    rows: Lane
    size: Lane  # float32, as are the bounds
    low: Lane
    high: Lane


def stream_of(source: Source, which: Lane, live: Mask) -> Stream:
    return Stream(
        load(source.picks, 5 * which, live),
        load(source.picks, 5 * which + 1, live),
        load(source.picks, 5 * which + 2, live),
        load(source.picks, 5 * which + 3, live),
        load(source.picks, 5 * which + 4, live),
        load_real(source.noise, 3 * which, live),
        load_real(source.noise, 3 * which + 1, live),
        load_real(source.noise, 3 * which + 2, live),
    )


def draw_row(source: Source, stream: Stream, step: Lane) -> Lane:
    row = scaled(mix(stream.key, step), stream.rows)
    if source.in_order != 0:
        row = step % where(stream.rows > 0, stream.rows, 1)
    row = row + stream.first
    return stream.base + where(row >= stream.length, row - stream.length, row)


def draw(
    source: Source, stream: Stream, features: int, step: Lane, out: Buffer, at: Lane, stride: int, live: Mask
) -> None:
    """Write the stream's sample number `step` to out[at], out[at + stride], and so on."""
    row = draw_row(source, stream, step) * features
    key = mix(stream.key, step)
    if source.blurred != 0:
        bits = key
        for feature in range(features):
            if feature % 3 == 0:
                bits = mix(key, step * 0 + feature + 1)
            odd = 2 * shift_right(bits, 64 - NOISE_BITS) + 1 - NOISE_STEPS
            bits = bits << NOISE_BITS
            value = load_real(source.table, row + feature, live) + stream.size * real(odd)
            value = where(value < stream.low, stream.low, value)
            store(out, at + feature * stride, where(value > stream.high, stream.high, value), live)
    else:
        for feature in range(features):
            store(out, at + feature * stride, load_real(source.table, row + feature, live), live)


def fill(source: Source, out: Buffer, first: int, steps: int, lane: Lane, live: Mask) -> None:
    """Write samples from number `first` on to out [map, step, feature], with a lane for each."""
    stream = stream_of(source, lane // steps, live)
    draw(source, stream, source.features, first + lane % steps, out, lane * source.features, 1, live)
