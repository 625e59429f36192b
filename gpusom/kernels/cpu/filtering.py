"""Search with many features: rank the nodes in 16-bit integers, then decide exactly among the few that can win.

A rounded distance differs from the true one by at most how far rounding moved the node and the query.
So a node can win only if its rounded distance is within twice that of the least.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.simd import WIDTH, add_pairs, at_most, broadcast, least_whole, lowest_bit, read, write
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.cpu.tiles import SMALLEST, nothing_yet, try_two
from gpusom.kernels.link import Program

RADIUS = 16_000  # of a map, in units. Queries within twice that cannot overflow 16 bits, nor sums 32.
BLOCK = 2 * WIDTH  # queries at a time
PREPARED = 1 << 22  # weights at a time
LARGEST = 2**31 - 1


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    rounded: Any  # [map, four nodes, pair of features, node, 2] int16, negated
    halves: Any  # [map, node] int32: half the squared length of each rounded node
    tiles: Any  # [map, tile, feature + 1, lane], as `tiles_of` has them
    centres: Any  # [map, feature]
    scales: Any  # [map]
    queries: Any
    out: Any
    nodes: int
    tile_count: int
    features: int
    width: int  # queries per map
    first: int  # the number of the first map here
    sharing: int  # maps per group of queries


def pays(nodes: int, features: int, queries: int) -> bool:
    return 8 <= features <= 10_000 and nodes >= 128 and queries >= 256


def search(weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor) -> None:
    (maps, nodes, features), width = weights.shape, out.shape[1]
    step, tile_count = max(1, PREPARED // (nodes * features)), -(-nodes // WIDTH)
    for first in range(0, maps, step):
        some = weights[first : first + step]
        centres, padded = some.mean(1), len(some) * tile_count * WIDTH
        scales = RADIUS / (some - centres[:, None]).norm(dim=2).amax(1).clamp(min=SMALLEST * RADIUS)
        rounded, halves = np.zeros(padded * (features + features % 2), np.int16), np.empty(padded, np.int32)
        tables = rounded, halves, np.empty(padded * (features + 1), np.float32), centres, scales
        job = as_arrays(
            Job(some, *tables, queries, out, nodes, tile_count, features, width, first, maps // len(queries))
        )
        spread(partial(compiled(Program(_prepare)), job), len(some) * tile_count, 64)
        spread(partial(compiled(Program(_search)), job), len(some) * -(-width // BLOCK), 4)


def _prepare(job: Job, start: int, stop: int) -> None:
    """Fill these tiles, and round their nodes. A map's last node pads its last tile."""
    features, pairs = job.features, (job.features + 1) // 2
    for place in range(start * WIDTH, stop * WIDTH):
        which, lane = divmod(place, job.tile_count * WIDTH)
        node, tile = min(lane, job.nodes - 1), place // WIDTH * (features + 1) * WIDTH + place % WIDTH
        at, to = (which * job.nodes + node) * features, 2 * (place // 4 * pairs * 4 + place % 4)
        job.halves[place] = _round(job, which, job.weights, at, -1, job.rounded, to, 4) // 2
        for feature in range(features):
            job.tiles[np.uint64(tile + feature * WIDTH)] = job.weights[np.uint64(at + feature)]
        job.tiles[tile + features * WIDTH] = node


def _search(job: Job, start: int, stop: int) -> None:
    features, pairs, blocks = job.features, (job.features + 1) // 2, (job.width + BLOCK - 1) // BLOCK
    x = np.zeros(2 * pairs * BLOCK, np.int16)  # [pair, query, 2]
    scores = np.empty((job.tile_count + 1) * BLOCK, np.int32)  # [tile, query], then the least or the limit
    x_pairs, vectors, limits = x.view(np.float32), scores.view(np.float32), job.tile_count * BLOCK
    lengths, chosen, counts = np.empty(BLOCK), np.empty(BLOCK * job.tile_count, np.int32), np.zeros(BLOCK, np.int64)
    nodes = job.rounded.view(np.float32), job.halves.view(np.float32)
    slip = 1.04 * np.sqrt(features)  # half a unit a feature for node and query each, and the rounding of the floats
    for task in range(start, stop):
        which, first = task // blocks, task % blocks * BLOCK
        count, query = min(BLOCK, job.width - first), (job.first + which) // job.sharing * job.width + first
        for k in range(count):
            lengths[k] = _round(job, which, job.queries, (query + k) * features, 1, x, 2 * k, BLOCK)
        scores[limits:] = LARGEST
        top_a, top_b = read(vectors, limits), read(vectors, limits + WIDTH)
        for tile in range(job.tile_count):
            four = 2 * (which * job.tile_count + tile)
            (a, b), (c, d) = _rank(nodes, four, pairs, x_pairs), _rank(nodes, four + 1, pairs, x_pairs)
            a, b = least_whole(a, c), least_whole(b, d)
            write(vectors, tile * BLOCK, a)
            write(vectors, tile * BLOCK + WIDTH, b)
            top_a, top_b = least_whole(top_a, a), least_whole(top_b, b)
        write(vectors, limits, top_a)
        write(vectors, limits + WIDTH, top_b)
        for k in range(BLOCK):
            # The small terms cover the rounding of `halves`, and of the distances that decide.
            least = np.sqrt(max(0.0, lengths[k] + 2.0 * scores[limits + k] + 1)) if k < count else 0.0
            reach = (least + slip) * (1 + 2e-7 * (features + 2)) + slip
            limit = (reach * reach - lengths[k]) / 2 + 1 if lengths[k] < 4 * RADIUS**2 else LARGEST
            scores[limits + k], counts[k] = min(limit, LARGEST) if k < count else -LARGEST, 0
        top_a, top_b = read(vectors, limits), read(vectors, limits + WIDTH)
        for tile in range(job.tile_count):
            lanes = (
                at_most(read(vectors, tile * BLOCK), top_a)
                | at_most(read(vectors, tile * BLOCK + WIDTH), top_b) << WIDTH
            )
            while lanes:
                k = lowest_bit(lanes)
                chosen[k * job.tile_count + counts[k]], counts[k], lanes = tile, counts[k] + 1, lanes & (lanes - 1)
        for k in range(count):
            best = nothing_yet()
            own, last = which * job.tile_count, k * job.tile_count + counts[k] - 1
            for place in range(k * job.tile_count, last + 1, 2):
                one, other = own + chosen[place], own + chosen[min(place + 1, last)]
                best = try_two(job.tiles, one, other, job.queries, query + k, features, best)
            job.out[(job.first + which) * job.width + first + k] = np.int32(best[1])


def _round(job: Job, which: int, values: Any, at: int, sign: int, out: Any, to: int, lanes: int) -> int:
    """Write a point to one of out[pair, lane, 2], and give its squared length. A far one then tries every tile."""
    length, scale, far = 0, job.scales[which] * np.float32(sign), np.float32(2 * RADIUS)
    for feature in range(job.features):
        moved = values[np.uint64(at + feature)] - job.centres[np.uint64(which * job.features + feature)]
        value = int(np.rint(min(max(moved * scale, -far), far)))
        out[np.uint64(to + (feature >> 1) * 2 * lanes + (feature & 1))], length = value, length + value * value
    return length


def _rank(nodes: Any, four: int, pairs: int, x: Any) -> Any:
    """For each query, the least |node|²/2 - node·query among four nodes."""
    rounded, halves = nodes
    a0 = b0 = broadcast(halves, 4 * four)
    a1 = b1 = broadcast(halves, 4 * four + 1)
    a2 = b2 = broadcast(halves, 4 * four + 2)
    a3 = b3 = broadcast(halves, 4 * four + 3)
    for pair in range(pairs):
        a, b, at = read(x, pair * BLOCK), read(x, pair * BLOCK + WIDTH), 4 * (four * pairs + pair)
        node = broadcast(rounded, at)
        a0, b0, node = add_pairs(a0, a, node), add_pairs(b0, b, node), broadcast(rounded, at + 1)
        a1, b1, node = add_pairs(a1, a, node), add_pairs(b1, b, node), broadcast(rounded, at + 2)
        a2, b2, node = add_pairs(a2, a, node), add_pairs(b2, b, node), broadcast(rounded, at + 3)
        a3, b3 = add_pairs(a3, a, node), add_pairs(b3, b, node)
    return least_whole(least_whole(a0, a1), least_whole(a2, a3)), least_whole(least_whole(b0, b1), least_whole(b2, b3))
