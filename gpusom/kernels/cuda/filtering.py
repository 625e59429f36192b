"""Search with many features: rank the nodes in float16 on tensor cores, then decide exactly between the best two.

As on the CPU, a node can win only if its rounded distance is within twice the rounding of the least.
The few queries with more than two such nodes go to the full scan.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda import scanning
from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.link import Program

TILE = 64  # queries, and nodes, at a time
NO_NODE = 0x7FFFFFFF


class Job(NamedTuple):
    weights: Any  # [node, feature]
    queries: Any  # [query, feature]
    rounded: Any  # [feature, node] float16, both padded
    halves: Any  # [node]: half the squared length of each rounded node; infinite for padding
    frame: Any  # the centre, then the scale and the farthest that rounding moved a node
    out: Any  # [query]: -1 where it is left open
    padded: int  # nodes
    size: int  # queries


def runs_on(device: torch.device) -> bool:
    """Before Ampere, Triton uses no tensor cores, and the widest tiles would not fit in shared memory."""
    return torch.cuda.get_device_capability(device) >= (8, 0)


def pays(nodes: int, features: int, queries: int) -> bool:
    return 16 <= features <= 256 and nodes >= 256 and queries * nodes * features >= 1 << 32


def search(weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor) -> None:
    nodes, features = weights.shape
    centre = weights.mean(0)
    width = max(16, triton.next_power_of_2(features))
    spare = -nodes % TILE
    scale = 1 / (weights - centre).norm(dim=1).amax(0, keepdim=True).clamp(min=1e-8)
    moved = (weights - centre) * scale
    rounded = moved.half()
    frame = torch.cat([centre, scale, (moved - rounded).norm(dim=1).amax(0, keepdim=True)])
    halves = torch.nn.functional.pad(rounded.float().square().sum(1) / 2, (0, spare), value=torch.inf)
    rounded = torch.nn.functional.pad(rounded, (0, width - features, 0, spare)).T.contiguous()
    job = Job(weights, queries, rounded, halves, frame, out, nodes + spare, len(out))
    start(Program(_filter), -(-len(out) // TILE), weights.device, job, features, width, warps=4)
    if len(open_ := (out < 0).nonzero()[:, 0]):
        found = out.new_empty(1, len(open_))
        scanning.search(weights[None], queries[open_][None], found, None, False)
        out[open_] = found[0]


def _filter(job: Job, FEATURES: tl.constexpr, WIDTH: tl.constexpr) -> None:
    query = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    k = tl.arange(0, WIDTH)
    column = tl.arange(0, TILE)
    inside = query < job.size
    x = tl.load(job.queries + query[:, None] * FEATURES + k[None, :], inside[:, None] & (k < FEATURES)[None, :], 0.0)
    x = (x - tl.load(job.frame + k, k < FEATURES, 0.0)[None, :]) * tl.load(job.frame + FEATURES)
    rounded = tl.minimum(tl.maximum(x, -4.0), 4.0).to(tl.float16)  # a far query slips far, and is left open
    back = rounded.to(tl.float32)
    length = tl.sum(back * back, 1)
    slip = tl.sqrt(tl.sum((x - back) * (x - back), 1))
    # Each column of the tile keeps its two least values of |node|²/2 - node·query.
    best = tl.full([TILE, TILE], float("inf"), tl.float32)
    second = tl.full([TILE, TILE], float("inf"), tl.float32)
    tile = tl.zeros([TILE, TILE], tl.int32)
    for first in range(0, job.padded, TILE):
        nodes = tl.load(job.rounded + k[:, None].to(tl.int64) * job.padded + first + column[None, :])
        score = tl.load(job.halves + first + column)[None, :] - tl.dot(rounded, nodes)
        second = tl.minimum(second, tl.maximum(best, score))
        tile = tl.where(score < best, first, tile)
        best = tl.minimum(best, score)
    # `noise` covers float32 sums, which tensor cores truncate, and the factor the distances that decide.
    noise = (1 + length) * (FEATURES + 8) * 5e-7
    slip = 1.01 * (slip + tl.load(job.frame + FEATURES + 1)) + 1e-6
    reach = (tl.sqrt(tl.maximum(length + 2 * tl.min(best, 1), 0.0) + noise) + slip) * (1 + (FEATURES + 8) * 2e-7) + slip
    limit = tl.minimum((reach * reach - length + noise) / 2, 1e30)[:, None]
    rivals = tl.sum(tl.where(best <= limit, 1, 0) + tl.where(second <= limit, 2, 0), 1)
    low = tl.min(tl.where(best <= limit, tile + column[None, :], NO_NODE), 1)
    high = tl.max(tl.where(best <= limit, tile + column[None, :], 0), 1)
    settled = inside & (rivals >= 1) & (rivals <= 2)
    close = settled & (low != high)
    to_low = tl.zeros([TILE], tl.float32)
    to_high = tl.zeros([TILE], tl.float32)
    for feature in range(FEATURES):
        value = tl.load(job.queries + query * FEATURES + feature, close, 0.0)
        a = value - tl.load(job.weights + low.to(tl.int64) * FEATURES + feature, close, 0.0)
        b = value - tl.load(job.weights + high.to(tl.int64) * FEATURES + feature, close, 0.0)
        to_low = tl.fma(a, a, to_low)
        to_high = tl.fma(b, b, to_high)
    tl.store(
        job.out + query,
        tl.where(settled, tl.where(to_high < to_low, high, low), -1).to(job.out.dtype.element_ty),
        inside,
    )
