"""What both kernels for online training are given, and how they read it."""

from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import compiled
from gpusom.kernels.cpu.distance import gap
from gpusom.kernels.cpu.simd import WIDTH, fma, if_less, prefetch, read, splat, write
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import CompileTime, Program
from gpusom.kernels.samples import Source, Stream, draw_row
from gpusom.kernels.schedule import Pull

BUBBLE = CompileTime(False)  # the neighbourhood, unless it is Gaussian
IN_FAR_CACHE = 1 << 18  # numbers in a table whose rows are not worth fetching early


class Layout(NamedTuple):
    """How a kernel would go about a job. Lanes may lie idle in either."""

    vectors: float  # that a step works through, roughly
    lanes: int
    group: int  # maps that train together

    @property
    def cost(self) -> float:
        """A vector of twice the lanes takes about half as long again."""
        return self.vectors * (self.lanes + WIDTH)


class TrainingArguments(NamedTuple):
    weights: Any  # [map, node, feature]
    source: Source
    pulls: Any  # [step, stride]: by signed gap: across, across by half a step more, and, if asked for, down
    down: Any  # [step, gap in rows]
    rate: Any  # [step]
    first: int
    rows: int
    cols: int
    hexagonal: int
    stride: int
    group: int


def arguments_for(
    weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, layout: Layout, with_rows: bool
) -> TrainingArguments:
    rows = lattice.rows
    cols = lattice.cols
    half_columns = 2 * np.arange(-cols, padded(cols, layout.lanes))
    across = abs(half_columns + np.arange(1 + lattice.hexagonal)[:, None]).clip(max=2 * cols - 1)
    down = abs(np.arange(-rows, padded(rows, 4))).clip(max=rows - 1)[: None if with_rows else 0]
    pulls = np.empty((len(pull.rate), across.size + down.size), np.float32)
    for table, columns, first in ((pull.across, across.ravel(), 0), (pull.down, down, across.size)):
        compiled(Program(_lay_out))(table.numpy(), columns, pulls, first)
    shape = rows, cols, int(lattice.hexagonal), pulls.shape[1]
    return TrainingArguments(weights, source, pulls.ravel(), pull.down, pull.rate, pull.first, *shape, layout.group)


def _lay_out(table: Any, columns: Any, out: Any, first: int) -> None:
    """out[:, first:] = table[:, columns], several times as fast as NumPy does it."""
    for step in range(len(out)):
        for k in range(len(columns)):
            out[step, np.uint64(first + k)] = table[step, np.uint64(columns[k])]


def padded(count: int, lanes: int) -> int:
    return (count + lanes - 1) // lanes * lanes


def pulls_on(job: TrainingArguments, bmu_row: int, bmu_col: int) -> tuple[int, int, int]:
    """Where in a step's pulls the columns of even rows start, those of odd rows, and the rows."""
    span = job.cols + padded(job.cols, WIDTH)
    shifted = bmu_row & job.hexagonal
    level = job.cols - bmu_col
    down = (1 + job.hexagonal) * span + job.rows - bmu_row
    return level + shifted * (span - 1), level + (job.hexagonal - shifted) * span, down


def step_size(across: Any, down: Any, rate: Any) -> Any:
    return if_less(down, across, splat(0), rate) if BUBBLE else across * down


def move(weights: Any, at: int, size: Any, x: Any) -> Any:
    old = read(weights, at)
    new = fma(size, gap(x, old), old)
    write(weights, at, new)
    return new


def fetch_early(source: Source, stream: Stream, step: int) -> None:
    if len(source.table) > IN_FAR_CACHE:
        first = draw_row(source, stream, step) * source.features
        prefetch(source.table, first)
        prefetch(source.table, first + source.features - 1)  # even a short row may reach into a second line
