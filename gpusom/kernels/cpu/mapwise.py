"""Online training of many small maps, with a map in each SIMD lane.

One pass over the maps applies a sample and finds the next sample's BMU.
"""

from typing import Any

import numpy as np

from gpusom.kernels.cpu.arguments import Layout, TrainingArguments, fetch_early, move, padded, pulls_on, step_size
from gpusom.kernels.cpu.distance import FEW, feature_count, gap
from gpusom.kernels.cpu.simd import (
    WIDTH,
    aligned_zeros,
    broadcast,
    fma,
    if_less,
    read,
    read_fours,
    read_input,
    splat,
    weave_high,
    weave_low,
    write,
)
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.samples import draw, stream_of

AHEAD = 16  # samples drawn at a time, for one map after another. No fewer than the lanes.
RING = 4 * AHEAD  # samples that each map holds
MOST_NODES = 4096  # for the maps to stay in a near cache


def layout(maps: int, lattice: Lattice, features: int, lanes: int) -> Layout:
    """It needs two samples in its registers."""
    vectors = 0.8 * (padded(maps, lanes) // lanes) * lattice.nodes + 2 * lattice.rows
    return Layout(vectors if features <= FEW and lattice.nodes <= MOST_NODES else np.inf, lanes, lanes)


def train(job: TrainingArguments, start: int, stop: int) -> None:
    features = feature_count(job.source.features)
    nodes = job.rows * job.cols
    steps = len(job.rate)
    weights = aligned_zeros(nodes * features * WIDTH)  # [node, feature, map]
    drawn = aligned_zeros(RING * features * WIDTH)  # [step, feature, map]
    sizes = aligned_zeros(4 * _fours(job) * WIDTH)  # [line, map]
    places = np.empty(nodes * _fours(job), np.uint32)
    numbers = np.empty(nodes, np.uint32)
    _list_places(job, places, numbers)
    bmus = np.empty(WIDTH, np.uint32)  # as `numbers` has them
    as_floats = numbers.view(np.float32), bmus.view(np.float32)
    for base in range(start, stop, WIDTH):
        for lane in range(WIDTH):
            which = min(base + lane, stop - 1)
            for k in range(nodes * features):
                weights[k * WIDTH + lane] = job.weights[which * nodes * features + k]
            _draw(job, which, lane, drawn, 0)
            _draw(job, which, lane, drawn, AHEAD)
        sizes[:] = 0
        rate = splat(0)  # the first pass only searches
        for step in range(steps + 1):
            last = (step - 1) % RING * features * WIDTH
            coming = step % RING * features * WIDTH
            write(as_floats[1], 0, _pass(job, weights, as_floats[0], sizes, rate, drawn, last, coming))
            turn = step % AHEAD
            if turn < WIDTH:
                _draw(job, min(base + turn, stop - 1), turn, drawn, step - turn + 2 * AHEAD)
            if step < steps:
                _gather(job, step, places, bmus, sizes)
                rate = broadcast(job.rate, step)
        for lane in range(min(WIDTH, stop - base)):
            for k in range(nodes * features):
                job.weights[(base + lane) * nodes * features + k] = weights[k * WIDTH + lane]


def _fours(job: TrainingArguments) -> int:
    """The lines of the lattice come in fours: the columns of even rows, those of odd rows, and the rows."""
    return (1 + job.hexagonal) * ((job.cols + 3) // 4) + (job.rows + 3) // 4


def _list_places(job: TrainingArguments, places: Any, numbers: Any) -> None:
    """places[numbers[bmu] + four]: where in a step's pulls those four lines are."""
    at = 0
    for node in range(len(numbers)):
        numbers[node] = at
        even, odd, down = pulls_on(job, node // job.cols, node % job.cols)
        for first, lines in ((even, job.cols), (odd, job.cols * job.hexagonal), (down, job.rows)):
            for place in range(first, first + lines, 4):
                places[at] = place
                at = at + 1


def _draw(job: TrainingArguments, which: int, lane: int, drawn: Any, first: int) -> None:
    features = feature_count(job.source.features)
    stream = stream_of(job.source, which, True)
    at = first % RING * features * WIDTH + lane
    first = job.first + first
    for step in range(first, first + AHEAD):
        draw(job.source, stream, features, step, drawn, at, WIDTH, True)
        fetch_early(job.source, stream, step + AHEAD)
        at += features * WIDTH


def _gather(job: TrainingArguments, step: int, places: Any, bmus: Any, sizes: Any) -> None:
    """Each map's pulls on four lines lie side by side, so they are turned to lie in its lane."""
    first = step * job.stride
    lists = _apart(bmus, 0), _apart(bmus, 1), _apart(bmus, 2), _apart(bmus, 3)
    for four in range(_fours(job)):
        a = _pulls(job, first, places, lists[0], four)
        b = _pulls(job, first, places, lists[1], four)
        c = _pulls(job, first, places, lists[2], four)
        d = _pulls(job, first, places, lists[3], four)
        to = 4 * four * WIDTH
        for one, other in ((weave_low(a, c), weave_low(b, d)), (weave_high(a, c), weave_high(b, d))):
            write(sizes, to, weave_low(one, other))
            write(sizes, to + WIDTH, weave_high(one, other))
            to += 2 * WIDTH


def _apart(bmus: Any, lane: int) -> Any:
    """Of every fourth lane."""
    return bmus[lane], bmus[lane + 4], bmus[(lane + 8) % WIDTH], bmus[(lane + 12) % WIDTH]


def _pulls(job: TrainingArguments, first: int, places: Any, bmus: Any, four: int) -> Any:
    a = places[np.uint64(bmus[0] + four)]
    b = places[np.uint64(bmus[1] + four)]
    c = places[np.uint64(bmus[2] + four)]
    d = places[np.uint64(bmus[3] + four)]
    return read_fours(job.pulls, first + a, first + b, first + c, first + d)


def _pass(
    job: TrainingArguments, weights: Any, numbers: Any, sizes: Any, rate: Any, drawn: Any, x: int, ahead: int
) -> Any:
    """Move the maps towards drawn[x], and return the number of the node that is nearest to drawn[ahead].

    The search runs a row behind, so that it need not wait for the move.
    """
    best = splat(np.inf), splat(0)
    cols = job.cols
    across, down = _row(job, sizes, 0)
    for col in range(cols):
        _move(job, weights, col, step_size(read(sizes, across + col * WIDTH), down, rate), drawn, x)
    for row in range(1, job.rows):
        across, down = _row(job, sizes, row)
        for col in range(cols):
            best = _nearer(job, weights, (row - 1) * cols + col, numbers, best, drawn, ahead)
            _move(job, weights, row * cols + col, step_size(read(sizes, across + col * WIDTH), down, rate), drawn, x)
    for col in range(cols):
        best = _nearer(job, weights, (job.rows - 1) * cols + col, numbers, best, drawn, ahead)
    return best[1]


def _row(job: TrainingArguments, sizes: Any, row: int) -> tuple[int, Any]:
    """Where the pulls on its columns start, and the pull on the row."""
    span = (job.cols + 3) // 4 * 4 * WIDTH
    return (row & job.hexagonal) * span, read(sizes, (1 + job.hexagonal) * span + row * WIDTH)


def _move(job: TrainingArguments, weights: Any, node: int, size: Any, drawn: Any, x: int) -> None:
    features = feature_count(job.source.features)
    for feature in range(features):
        move(weights, (node * features + feature) * WIDTH, size, read_input(drawn, x + feature * WIDTH))


def _nearer(job: TrainingArguments, weights: Any, node: int, numbers: Any, best: Any, drawn: Any, x: int) -> Any:
    features = feature_count(job.source.features)
    distance = splat(0)
    least, winner = best
    for feature in range(features):
        miss = gap(read_input(drawn, x + feature * WIDTH), read(weights, (node * features + feature) * WIDTH))
        distance = fma(miss, miss, distance)
    return if_less(distance, least, distance, least), if_less(distance, least, broadcast(numbers, node), winner)
