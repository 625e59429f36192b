"""The expectation step of a Gaussian mixture on the CPU, with samples in the SIMD lanes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import feature_count, specialised
from gpusom.kernels.cpu.simd import WIDTH, broadcast, fma, if_less, iota, read, splat, to_exponent, write
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import Program
from gpusom.kernels.mixture import CHUNK, LN_2, LOWEST_POWER, SERIES


class Job(NamedTuple):
    centres: Any  # [map, node, feature]
    data: Any  # [1 or map, sample, feature]
    precision: Any  # [map] float64
    sums: Any  # [map, node, feature + 1] float64
    evidence: Any  # [map] float64
    nodes: int
    samples: int
    features: int
    stride: int  # between the maps' data


def expect(centres: torch.Tensor, data: torch.Tensor, precision: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    maps, nodes, features = centres.shape
    sums = precision.new_zeros(maps, nodes, features + 1)
    evidence = precision.new_zeros(maps)
    job = Job(
        centres, data, precision, sums, evidence, nodes, data.shape[1], features, data[0].numel() * (len(data) > 1)
    )
    spread(partial(compiled(Program(_expect, specialised(features, False))), as_arrays(job)), maps)
    return sums, evidence


def _expect(job: Job, start: int, stop: int) -> None:
    features = feature_count(job.features)
    x = np.zeros(features * WIDTH, np.float32)
    terms = np.empty((job.nodes + 2) * WIDTH, np.float32)
    sums = np.zeros(job.nodes * (features + 1) * WIDTH, np.float32)
    for which in range(start, stop):
        slope = splat(job.precision[which] / 2 / LN_2)
        product = 1.0
        for first in range(0, job.samples, WIDTH):
            count = min(WIDTH, job.samples - first)
            at = which * job.stride + first * features
            for k in range(count):
                for feature in range(features):
                    x[np.uint64(feature * WIDTH + k)] = job.data[np.uint64(at + k * features + feature)]
            least = splat(np.inf)
            total = splat(0)
            for node in range(job.nodes):
                distance = splat(0)
                for feature in range(features):
                    gap = read(x, feature * WIDTH) - broadcast(
                        job.centres, (which * job.nodes + node) * features + feature
                    )
                    distance = fma(gap, gap, distance)
                write(terms, node * WIDTH, distance)
                least = if_less(distance, least, distance, least)
            for node in range(job.nodes):
                term = _power_of_two((least - read(terms, node * WIDTH)) * slope)
                write(terms, node * WIDTH, term)
                total = total + term
            share = if_less(iota(), splat(count), splat(1) / total, splat(0))
            for node in range(job.nodes):
                responsibility = read(terms, node * WIDTH) * share
                at = node * (features + 1) * WIDTH
                for feature in range(features):
                    write(sums, at, fma(responsibility, read(x, feature * WIDTH), read(sums, at)))
                    at += WIDTH
                write(sums, at, read(sums, at) + responsibility)
            write(terms, 0, total)
            write(terms, WIDTH, least)
            for k in range(count):
                product *= terms[k]
                job.evidence[which] -= terms[WIDTH + k] * job.precision[which] / 2
            if product > 1e200 or first + WIDTH >= job.samples:
                job.evidence[which] = job.evidence[which] + np.log(product)
                product = 1.0
            if (first + WIDTH) % CHUNK == 0 or first + WIDTH >= job.samples:
                _flush(sums, job.sums, which * job.nodes * (features + 1))


def _flush(sums: Any, out: Any, at: int) -> None:
    for cell in range(len(sums) // WIDTH):
        total = 0.0
        for k in range(WIDTH):
            total += sums[cell * WIDTH + k]
        out[at + cell] += total
        write(sums, cell * WIDTH, splat(0))


def _power_of_two(x: Any) -> Any:
    """For x up to 0, to float32's precision."""
    x = if_less(x, splat(LOWEST_POWER), splat(LOWEST_POWER), x)
    shifted = x + splat(12_582_912 + 127)  # its low bits are now the exponent field of 2^round(x)
    rest = (x - (shifted - splat(12_582_912 + 127))) * splat(LN_2)
    series = splat(SERIES[0])
    for factor in SERIES[1:]:
        series = fma(series, rest, splat(factor))
    return series * to_exponent(shifted)
