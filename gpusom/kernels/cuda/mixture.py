"""The expectation step of a Gaussian mixture on a GPU, in the order of sums that `kernels/mixture.py` lays down."""

from typing import Any, NamedTuple

import torch
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.link import Program
from gpusom.kernels.mixture import CHUNK, LANES, LN_2, LOWEST_POWER, SERIES, add_lanes, evidence_of, slope_of

BLOCK = 128  # threads in a program
ELEMENTS = 1 << 26  # responsibilities held at a time, unless one chunk has more
LOG_OF_TWO = tl.constexpr(LN_2)
FACTORS = tl.constexpr(SERIES)


class Job(NamedTuple):
    centres: Any  # [map, node, feature]
    data: Any  # [1 or map, sample, feature]
    slope: Any  # [map]
    responsibilities: Any  # [map, node, sample]
    least: Any  # [map, sample]
    total: Any  # [map, sample]
    lanes: Any  # [map, chunk, lane, node, feature + 1]
    maps: int
    nodes: int
    samples: int
    stride: int  # between the maps' data, in samples


def expect(centres: torch.Tensor, data: torch.Tensor, precision: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    maps, nodes, features = centres.shape
    device = centres.device
    slope = slope_of(precision).to(device)
    precision = precision.to(device)
    sums = precision.new_zeros(maps, nodes, features + 1)
    evidence = precision.new_zeros(maps)
    for part in data.split(CHUNK * max(1, ELEMENTS // (maps * nodes * CHUNK)), 1):
        samples = part.shape[1]
        responsibilities = centres.new_empty(maps, nodes, samples)
        least = centres.new_empty(maps, samples)
        total = centres.new_empty(maps, samples)
        lanes = centres.new_empty(maps, -(-samples // CHUNK), LANES, nodes, features + 1)
        stride = samples if len(data) > 1 else 0
        job = Job(
            centres, part.contiguous(), slope, responsibilities, least, total, lanes, maps, nodes, samples, stride
        )
        start(Program(_share_out), -(-least.numel() // BLOCK), device, job, features, warps=4)
        start(Program(_sum_lanes), -(-lanes.numel() // BLOCK), device, job, features, warps=4)
        add_lanes(sums, lanes)
        evidence += evidence_of(least, total, precision)
    return sums.cpu(), evidence.cpu()


def _share_out(job: Job, FEATURES: tl.constexpr) -> None:
    """A thread shares one sample out among the nodes."""
    place = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    which = place // job.samples
    sample = place % job.samples
    inside = which < job.maps
    x = job.data + (which * job.stride + sample) * FEATURES
    out = job.responsibilities + which * job.nodes * job.samples + sample
    least = tl.full([BLOCK], float("inf"), tl.float32)
    for node in range(tl.cast(job.nodes, tl.int64)):
        centre = job.centres + (which * job.nodes + node) * FEATURES
        distance = tl.zeros([BLOCK], tl.float32)
        for feature in range(FEATURES):
            gap = tl.load(x + feature, inside, 0.0) - tl.load(centre + feature, inside, 0.0)
            distance = tl.fma(gap, gap, distance)
        tl.store(out + node * job.samples, distance, inside)
        least = tl.minimum(distance, least)
    slope = tl.load(job.slope + which, inside, 0.0)
    total = tl.zeros([BLOCK], tl.float32)
    for node in range(tl.cast(job.nodes, tl.int64)):
        term = _power_of_two((least - tl.load(out + node * job.samples, inside, 0.0)) * slope)
        tl.store(out + node * job.samples, term, inside)
        total += term
    share = tl.div_rn(1.0, total)
    for node in range(tl.cast(job.nodes, tl.int64)):
        tl.store(out + node * job.samples, tl.load(out + node * job.samples, inside, 0.0) * share, inside)
    tl.store(job.least + place, least, inside)
    tl.store(job.total + place, total, inside)


def _sum_lanes(job: Job, FEATURES: tl.constexpr) -> None:
    """A thread takes one element of `lanes`."""
    cell = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    feature = cell % (FEATURES + 1)
    node = cell // (FEATURES + 1) % job.nodes
    lane = cell // (FEATURES + 1) // job.nodes
    chunks = tl.cdiv(job.samples, CHUNK)
    which = lane // LANES // chunks
    first = lane // LANES % chunks * CHUNK + lane % LANES
    responsibilities = job.responsibilities + (which * job.nodes + node) * job.samples
    total = tl.zeros([BLOCK], tl.float32)
    for step in range(0, CHUNK, LANES):
        sample = first + step
        inside = (which < job.maps) & (sample < job.samples)
        x = tl.load(job.data + (which * job.stride + sample) * FEATURES + feature, inside & (feature < FEATURES), 1.0)
        total = tl.fma(tl.load(responsibilities + sample, inside, 0.0), x, total)
    tl.store(job.lanes + cell, total, which < job.maps)


def _power_of_two(x: Any) -> Any:
    x = tl.maximum(x, LOWEST_POWER)
    shifted = x + (12_582_912 + 127)  # its low bits are now the exponent field of 2^round(x)
    rest = (x - (shifted - (12_582_912 + 127))) * LOG_OF_TWO
    series = tl.full(x.shape, FACTORS[0], tl.float32)
    for k in tl.static_range(1, 7):
        series = tl.fma(series, rest, tl.full(x.shape, FACTORS[k], tl.float32))
    return series * (shifted.to(tl.int32, bitcast=True) << 23).to(tl.float32, bitcast=True)
