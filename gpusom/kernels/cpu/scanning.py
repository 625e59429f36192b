"""Search by trying every node, with queries in the SIMD lanes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import feature_count, gap, specialised
from gpusom.kernels.cpu.simd import (
    WIDTH,
    aligned_zeros,
    broadcast,
    fma,
    if_equal,
    if_less,
    read,
    splat,
    widest,
    with_lanes,
    write,
)
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import CompileTime, Program

SKIP = CompileTime(False)  # whether each query leaves one node out
VECTORS = 4  # of queries at a time: four sums in flight hide the latency of each
WORTH_A_THREAD = 1 << 22  # subtractions


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    queries: Any  # [group, query, feature]
    out: Any  # [map, query]
    skip: Any  # [map, query]
    nodes: int
    features: int
    width: int  # queries per map
    sharing: int  # maps per group


def search(
    weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor, skip: torch.Tensor | None, missing: bool
) -> None:
    maps, nodes, features = weights.shape
    width = out.shape[1]
    job = Job(weights, queries, out, out if skip is None else skip, nodes, features, width, maps // len(queries))
    swaps = *specialised(features, missing), (SKIP, skip is not None)
    block = VECTORS * widest()
    kernel = compiled(Program(_search, (*swaps, *with_lanes(widest()))))
    grain = -(-WORTH_A_THREAD // (block * nodes * features))
    spread(partial(kernel, as_arrays(job)), maps * -(-width // block), grain)


def _search(job: Job, start: int, stop: int) -> None:
    features = feature_count(job.features)
    block = VECTORS * WIDTH
    blocks = (job.width + block - 1) // block
    x = aligned_zeros((features + 1) * block)  # [feature, query], then the nodes to skip
    found = np.empty(block, np.float32)
    for task in range(start, stop):
        which = task // blocks
        first = task % blocks * block
        count = min(block, job.width - first)
        at = which * job.width + first
        queries = (which // job.sharing * job.width + first) * features
        for k in range(count):
            for feature in range(features):
                x[np.uint64(feature * block + k)] = job.queries[np.uint64(queries + k * features + feature)]
            if SKIP:
                x[features * block + k] = job.skip[at + k]
        a = b = c = d = (splat(np.inf), splat(0))  # the least distance so far, and its node
        node = splat(0)
        skip = features * block
        for weights in range(which * job.nodes * features, (which + 1) * job.nodes * features, features):
            to_a = to_b = to_c = to_d = splat(0)
            for feature in range(features):
                weight = broadcast(job.weights, weights + feature)
                row = feature * block
                to_a = _add(to_a, x, row, weight)
                to_b = _add(to_b, x, row + WIDTH, weight)
                to_c = _add(to_c, x, row + 2 * WIDTH, weight)
                to_d = _add(to_d, x, row + 3 * WIDTH, weight)
            a = _nearer(a, to_a, node, x, skip)
            b = _nearer(b, to_b, node, x, skip + WIDTH)
            c = _nearer(c, to_c, node, x, skip + 2 * WIDTH)
            d = _nearer(d, to_d, node, x, skip + 3 * WIDTH)
            node = node + splat(1)
        for k, winners in enumerate((a[1], b[1], c[1], d[1])):
            write(found, k * WIDTH, winners)
        for k in range(count):
            job.out[np.uint64(at + k)] = np.int32(found[k])


def _add(total: Any, x: Any, at: int, weight: Any) -> Any:
    miss = gap(read(x, at), weight)
    return fma(miss, miss, total)


def _nearer(best: Any, distance: Any, node: Any, x: Any, skip: int) -> Any:
    least, winner = best
    if SKIP:
        distance = if_equal(node, read(x, skip), splat(np.inf), distance)
    return if_less(distance, least, distance, least), if_less(distance, least, node, winner)
