"""Sum the samples of each node on a GPU. A thread takes one sum, in the order of the samples, as a CPU does."""

from typing import Any, NamedTuple

import torch
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.link import Program

BLOCK = 32  # sums in a program
IN_FLIGHT = 32  # samples that a thread loads before it adds the first


class Job(NamedTuple):
    sums: Any  # [map, node, feature] float64
    counts: Any  # [map, node, feature or 1] float64
    data: Any  # [1 or map, sample, feature]
    order: Any  # rows of `data`, by their map and BMU
    edges: Any  # [map * node + 1]: where each node's samples start in `order`
    size: int  # of `sums`


def add_by_node(sums: torch.Tensor, counts: torch.Tensor, data: torch.Tensor, bmus: torch.Tensor) -> None:
    maps, nodes, features = sums.shape
    every_node = torch.arange(maps * nodes + 1, device=bmus.device)
    sorted_nodes, order = (bmus + every_node[:-1:nodes, None]).flatten().sort(stable=True)
    edges = torch.searchsorted(sorted_nodes, every_node)
    if len(data) < maps:
        order %= data.shape[1]
    job = Job(sums, counts, data, order, edges, sums.numel())
    start(Program(_add), -(-sums.numel() // BLOCK), sums.device, job, features, counts.shape[2])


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
    for done in range(0, tl.max(length, 0), IN_FLIGHT):
        values = _load_some(job, first + done, (length - done).to(tl.int32), feature, FEATURES)
        for k in tl.static_range(IN_FLIGHT):
            present = values[k] == values[k]
            total = tl.where(present, total + values[k].to(tl.float64), total)
            count = tl.where(present, count + 1, count)
    tl.store(job.sums + cell, total, inside)
    tl.store(job.counts + node * COUNTS + feature, count, counting)


def _load_some(job: Job, first: Any, left: Any, feature: Any, FEATURES: tl.constexpr) -> Any:
    """A feature of the next samples in order, or NaN where none is left."""
    rows: Any = ()
    for k in tl.static_range(IN_FLIGHT):
        rows = rows + (tl.load(job.order + first + k, k < left, 0),)
    values: Any = ()
    for k in tl.static_range(IN_FLIGHT):
        values = values + (tl.load(job.data + rows[k] * FEATURES + feature, k < left, float("nan")),)
    return values
