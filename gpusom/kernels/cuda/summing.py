"""Sum the samples of each node on a GPU. A thread takes one sum, in the order of the samples, as a CPU does."""

from typing import Any, NamedTuple

import torch
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.link import Program

BLOCK = 128  # sums in a program


class Job(NamedTuple):
    sums: Any  # [map, node, feature] float64
    counts: Any  # [map, node, feature or 1] float64
    data: Any  # [1 or map, sample, feature]
    order: Any  # places in [map, sample], by their BMU
    edges: Any  # [map * node + 1]: where each node's samples start in `order`
    rows: int  # of `data`, in all
    size: int  # of `sums`


def add_by_node(sums: torch.Tensor, counts: torch.Tensor, data: torch.Tensor, bmus: torch.Tensor) -> None:
    maps, nodes, features = sums.shape
    every_node = torch.arange(maps * nodes + 1, device=bmus.device)
    sorted_nodes, order = (bmus + every_node[:-1:nodes, None]).flatten().sort(stable=True)
    edges = torch.searchsorted(sorted_nodes, every_node)
    job = Job(sums, counts, data, order, edges, len(data) * data.shape[1], sums.numel())
    start(Program(_add), -(-sums.numel() // BLOCK), sums.device, job, features, counts.shape[2], warps=4)


def _add(job: Job, FEATURES: tl.constexpr, COUNTS: tl.constexpr) -> None:
    cell = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = cell < job.size
    node = cell // FEATURES
    feature = cell % FEATURES
    first = tl.load(job.edges + node, inside, 0)
    length = tl.load(job.edges + node + 1, inside, 0) - first
    counting = inside & (feature < COUNTS)
    total = tl.load(job.sums + cell, inside, 0.0)
    count = tl.load(job.counts + node * COUNTS + feature, counting, 0.0)
    for k in range(tl.max(length, 0)):
        row = tl.load(job.order + first + k, k < length, 0)
        row = tl.where(row < job.rows, row, row % job.rows)
        value = tl.load(job.data + row * FEATURES + feature, k < length, float("nan"))
        total = tl.where(value == value, total + value.to(tl.float64), total)
        count = tl.where(value == value, count + 1, count)
    tl.store(job.sums + cell, total, inside)
    tl.store(job.counts + node * COUNTS + feature, count, counting)
