"""Search by trying every node, with a block of queries per program."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.cuda.distance import gap
from gpusom.kernels.link import Program

TILE = 64  # the wide kernel's queries and nodes at a time


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    queries: Any  # [group, query, feature]
    out: Any  # [map, query]
    skip: Any  # [map, query]
    nodes: int
    width: int  # queries per map
    sharing: int  # maps per group


def search(
    weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor, skip: torch.Tensor | None, missing: bool
) -> None:
    maps, nodes, features = weights.shape
    width = out.shape[1]
    job = Job(weights, queries, out, out if skip is None else skip, nodes, width, maps // len(queries))
    if features <= 16:
        kernel = _narrow
        block = max(128, min(triton.next_power_of_2(width), 2048 if features <= 4 else 512))
    else:
        kernel = _wide
        block = TILE
    flags = skip is not None, missing
    start(Program(kernel), maps * -(-width // block), weights.device, job, features, block, *flags, warps=4)


def _block(job: Job, FEATURES: tl.constexpr, BLOCK: tl.constexpr, SKIP: tl.constexpr) -> Any:
    """This program's weights, queries, places in `out`, mask and nodes to skip."""
    task = tl.program_id(0).to(tl.int64)
    blocks = tl.cdiv(job.width, BLOCK)
    which = task // blocks
    query = task % blocks * BLOCK + tl.arange(0, BLOCK)
    queries = job.queries + (which // job.sharing * job.width + query) * FEATURES
    at = which * job.width + query
    inside = query < job.width
    skip = tl.load(job.skip + at, inside, 0).to(tl.int32) if SKIP else tl.full([BLOCK], -1, tl.int32)
    return job.weights + which * job.nodes * FEATURES, queries, at, inside, skip


def _narrow(job: Job, FEATURES: tl.constexpr, BLOCK: tl.constexpr, SKIP: tl.constexpr, MISSING: tl.constexpr) -> None:
    """The queries stay in registers while the nodes stream past."""
    weights, queries, at, inside, skip = _block(job, FEATURES, BLOCK, SKIP)
    x: Any = ()
    for feature in tl.static_range(FEATURES):
        x = x + (tl.load(queries + feature, inside, 0.0),)
    best = tl.full([BLOCK], float("inf"), tl.float32)
    winner = tl.zeros([BLOCK], tl.int32)
    for node in tl.range(job.nodes, loop_unroll_factor=4):
        distance = tl.zeros([BLOCK], tl.float32)
        for feature in tl.static_range(FEATURES):
            miss = gap(x[feature], tl.load(weights + node * FEATURES + feature), MISSING)
            distance = tl.fma(miss, miss, distance)
        if SKIP:
            distance = tl.where(skip == node, float("inf"), distance)
        winner = tl.where(distance < best, node, winner)
        best = tl.minimum(distance, best)
    tl.store(job.out + at, winner.to(job.out.dtype.element_ty), inside)


def _wide(job: Job, FEATURES: tl.constexpr, BLOCK: tl.constexpr, SKIP: tl.constexpr, MISSING: tl.constexpr) -> None:
    """A tile of distances stays in registers while the features stream past."""
    weights, queries, at, inside, skip = _block(job, FEATURES, BLOCK, SKIP)
    best = tl.full([BLOCK], float("inf"), tl.float32)
    winner = tl.zeros([BLOCK], tl.int32)
    for first in range(0, job.nodes, TILE):
        node = first + tl.arange(0, TILE)
        distance = tl.zeros([BLOCK, TILE], tl.float32)
        for feature in range(FEATURES):
            weight = tl.load(weights + node.to(tl.int64) * FEATURES + feature, node < job.nodes, 0.0)
            miss = gap(tl.load(queries + feature, inside, 0.0)[:, None], weight[None, :], MISSING)
            distance = tl.fma(miss, miss, distance)
        allowed = (node < job.nodes)[None, :] & (node[None, :] != skip[:, None])
        least, place = tl.min(tl.where(allowed, distance, float("inf")), 1, return_indices=True)
        winner = tl.where(least < best, first + place, winner)
        best = tl.minimum(least, best)
    tl.store(job.out + at, winner.to(job.out.dtype.element_ty), inside)
