"""Search in large maps: rank the nodes in 16-bit integers, then decide exactly among the few that can win.

A rounded distance differs from the true one by at most how far rounding moved the node and the query.
So a node can win only if its rounded distance is within twice that of the least.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.simd import (
    WIDTH,
    add_pairs,
    aligned_zeros,
    at_most,
    broadcast,
    least_whole,
    lowest_bit,
    prefetch,
    read,
    widest,
    with_lanes,
    write,
)
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.cpu.tiles import SMALLEST, better, to_two
from gpusom.kernels.link import Program

RADIUS = 16_000  # of a map, in units. Queries within twice that cannot overflow 16 bits, nor sums 32.
PREPARED = 1 << 22  # weights at a time
LARGEST = 2**31 - 1
CROWDED = 1 / 8  # of the further tiles. If more can win, as beside a far outlier, a full scan is quicker.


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


def pays(maps: int, nodes: int, features: int, queries: int) -> bool:
    """It has a cost for each query, for each node, and for the call."""
    worthwhile = (nodes - 32) * features >= 1500 and queries >= 256 and maps * nodes * features * queries >= 8e6
    return worthwhile and features <= 10_000


def search(weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor) -> bool:
    """False if it gave up, as it ruled out too few nodes for the first queries."""
    maps, nodes, features = weights.shape
    width = out.shape[1]
    lanes = widest()
    prepare, decide = (compiled(Program(entry, with_lanes(lanes))) for entry in (_prepare, _search))
    step = max(1, PREPARED // (nodes * features))
    tile_count = -(-nodes // lanes)
    for first in range(0, maps, step):
        some = weights[first : first + step]
        centres = some.mean(1)
        padded = len(some) * tile_count * lanes
        scales = RADIUS / (some - centres[:, None]).norm(dim=2).amax(1).clamp(min=SMALLEST * RADIUS)
        rounded = np.zeros(padded * (features + features % 2), np.int16)
        halves = np.empty(padded, np.int32)
        tables = rounded, halves, np.empty(padded * (features + 1), np.float32), centres, scales
        job = as_arrays(
            Job(some, *tables, queries, out, nodes, tile_count, features, width, first, maps // len(queries))
        )
        spread(partial(prepare, job), len(some) * tile_count, 64)
        if decide(job, 0, 1) > 2 * lanes * (1 + CROWDED * tile_count):
            return False
        spread(partial(decide, job), len(some) * -(-width // (2 * lanes)), 4)
    return True


def _prepare(job: Job, start: int, stop: int) -> None:
    """Fill these tiles, and round their nodes. A map's last node pads its last tile."""
    features = job.features
    pairs = (job.features + 1) // 2
    for place in range(start * WIDTH, stop * WIDTH):
        which, lane = divmod(place, job.tile_count * WIDTH)
        node = min(lane, job.nodes - 1)
        tile = place // WIDTH * (features + 1) * WIDTH + place % WIDTH
        at = (which * job.nodes + node) * features
        to = 2 * (place // 4 * pairs * 4 + place % 4)
        job.halves[place] = _round(job, which, job.weights, at, -1, job.rounded, to, 4) // 2
        for feature in range(features):
            job.tiles[np.uint64(tile + feature * WIDTH)] = job.weights[np.uint64(at + feature)]
        job.tiles[tile + features * WIDTH] = node


def _search(job: Job, start: int, stop: int) -> int:
    """A block is two vectors of queries. Returns how many tiles the last block had to try."""
    features = job.features
    block = 2 * WIDTH
    tried = 0
    x = aligned_zeros((features + 1) // 2 * block)  # [pair, query, 2] int16
    scores = aligned_zeros((job.tile_count + 1) * block)  # [tile, query] int32, then the least or the limit
    x_shorts = x.view(np.int16)
    limits = scores.view(np.int32)[job.tile_count * block :]
    nodes = job.rounded.view(np.float32), job.halves.view(np.float32)
    blocks = (job.width + block - 1) // block
    hits = np.zeros((job.tile_count + 1, 2), np.int64)
    chosen = np.empty(job.tile_count * block, np.uint32)
    lengths = np.zeros(block)
    best = np.empty((block, 2), np.float32)
    for task in range(start, stop):
        which = task // blocks
        first = task % blocks * block
        count = min(block, job.width - first)
        query = (job.first + which) // job.sharing * job.width + first
        for k in range(count):
            lengths[k] = _round(job, which, job.queries, (query + k) * features, 1, x_shorts, 2 * k, block)
            prefetch(job.queries, (query + k + block) * features)
        for k in range(block):
            limits[k] = LARGEST
            best[k, 0] = np.inf
        _rank(job, nodes, which, x, scores)
        for k in range(block):
            limits[k] = _limit(lengths[k], limits[k], features) if k < count else -LARGEST
        tried = _choose(job, scores, hits, chosen)
        _decide(job, which, query, chosen, tried, best)
        for k in range(count):
            job.out[np.uint64((job.first + which) * job.width + first + k)] = np.int32(best[k, 1])
    return tried


def _round(job: Job, which: int, values: Any, at: int, sign: int, out: Any, to: int, lanes: int) -> int:
    """Write a point to one of out[pair, lane, 2], and give its squared length. A far one then tries every tile."""
    length = 0
    scale = job.scales[which] * np.float32(sign)
    far = np.float32(2 * RADIUS)
    for feature in range(job.features):
        moved = values[np.uint64(at + feature)] - job.centres[np.uint64(which * job.features + feature)]
        value = int(np.rint(min(max(moved * scale, -far), far)))
        out[np.uint64(to + (feature >> 1) * 2 * lanes + (feature & 1))] = value
        length = length + value * value
    return length


def _rank(job: Job, nodes: Any, which: int, x: Any, scores: Any) -> None:
    """Each query's least score in each tile, and then in all."""
    pairs = (job.features + 1) // 2
    last = 2 * job.tile_count * WIDTH
    top_a = read(scores, last)
    top_b = read(scores, last + WIDTH)
    for tile in range(job.tile_count):
        four = (which * job.tile_count + tile) * (WIDTH // 4)
        a, b = _least_of_four(nodes, four, pairs, x)
        for further in range(1, WIDTH // 4):
            c, d = _least_of_four(nodes, four + further, pairs, x)
            a = least_whole(a, c)
            b = least_whole(b, d)
        write(scores, 2 * tile * WIDTH, a)
        write(scores, (2 * tile + 1) * WIDTH, b)
        top_a = least_whole(top_a, a)
        top_b = least_whole(top_b, b)
    write(scores, last, top_a)
    write(scores, last + WIDTH, top_b)


def _least_of_four(nodes: Any, four: int, pairs: int, x: Any) -> Any:
    """A node's score for a query is |node|²/2 - node·query."""
    rounded, halves = nodes
    a0 = b0 = broadcast(halves, 4 * four)
    a1 = b1 = broadcast(halves, 4 * four + 1)
    a2 = b2 = broadcast(halves, 4 * four + 2)
    a3 = b3 = broadcast(halves, 4 * four + 3)
    for pair in range(pairs):
        a = read(x, 2 * pair * WIDTH)
        b = read(x, (2 * pair + 1) * WIDTH)
        at = 4 * (four * pairs + pair)
        node = broadcast(rounded, at)
        a0 = add_pairs(a0, a, node)
        b0 = add_pairs(b0, b, node)
        node = broadcast(rounded, at + 1)
        a1 = add_pairs(a1, a, node)
        b1 = add_pairs(b1, b, node)
        node = broadcast(rounded, at + 2)
        a2 = add_pairs(a2, a, node)
        b2 = add_pairs(b2, b, node)
        node = broadcast(rounded, at + 3)
        a3 = add_pairs(a3, a, node)
        b3 = add_pairs(b3, b, node)
    return least_whole(least_whole(a0, a1), least_whole(a2, a3)), least_whole(least_whole(b0, b1), least_whole(b2, b3))


def _limit(length: float, score: int, features: int) -> int:
    """The highest score that can win. The small terms cover rounding, in `halves` and in the distances that decide."""
    slip = 1.04 * np.sqrt(features)  # half a unit a feature for node and query each, and the rounding of the floats
    reach = (np.sqrt(max(0.0, length + 2.0 * score + 1)) + slip) * (1 + 2e-7 * (features + 2)) + slip
    return int(min((reach * reach - length) / 2 + 1, LARGEST)) if length < 4 * RADIUS**2 else LARGEST


def _choose(job: Job, scores: Any, hits: Any, chosen: Any) -> int:
    """List the places of the scores within their limits, and count them. No branch waits on a score."""
    top_a = read(scores, 2 * job.tile_count * WIDTH)
    top_b = read(scores, (2 * job.tile_count + 1) * WIDTH)
    tiles = done = count = 0
    for at in range(0, 2 * job.tile_count * WIDTH, 2 * WIDTH):
        lanes = at_most(read(scores, at), top_a) | at_most(read(scores, at + WIDTH), top_b) << WIDTH
        hits[np.uint64(tiles), 0] = at
        hits[np.uint64(tiles), 1] = lanes
        tiles += lanes != 0
    while done < tiles:
        at = hits[np.uint64(done), 0]
        lanes = hits[np.uint64(done), 1]
        chosen[np.uint64(count)] = at + lowest_bit(lanes)
        lanes = lanes & (lanes - 1)
        hits[np.uint64(done), 1] = lanes
        done = done + (lanes == 0)
        count = count + 1
    return count


def _decide(job: Job, which: int, query: int, chosen: Any, count: int, best: Any) -> None:
    """best[k]: the exact least distance for the block's query k, and its node."""
    for at in range(0, count, 2):
        one = _pair(job, which, query, chosen[at])
        other = _pair(job, which, query, chosen[min(at + 1, count - 1)])
        a, b = to_two(job.tiles, one, other, job.queries, job.features)
        for distance, tile, k in ((a, one[0], np.uint64(one[1] - query)), (b, other[0], np.uint64(other[1] - query))):
            best[k, 0], best[k, 1] = better((best[k, 0], best[k, 1]), distance, job.tiles, tile, job.features)


def _pair(job: Job, which: int, query: int, place: int) -> Any:
    return which * job.tile_count + np.int64(place) // (2 * WIDTH), query + np.int64(place) % (2 * WIDTH)
