"""Sum the samples of each node on the CPU, in their order."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import Program


class Job(NamedTuple):
    sums: Any  # [map, node, feature] float64
    counts: Any  # [map, node, feature or 1] float64
    data: Any  # [group, sample, feature]
    bmus: Any  # [map, sample]
    nodes: int
    features: int
    samples: int
    sharing: int  # maps per group
    by_feature: int  # whether there is a count for each feature, which leaves NaNs out


def add_by_node(sums: torch.Tensor, counts: torch.Tensor, data: torch.Tensor, bmus: torch.Tensor) -> None:
    maps, nodes, features = sums.shape
    by_feature = int(counts.shape == sums.shape)
    job = Job(sums, counts, data, bmus, nodes, features, data.shape[1], maps // len(data), by_feature)
    spread(partial(compiled(Program(_add)), as_arrays(job)), maps)


def _add(job: Job, start: int, stop: int) -> None:
    features = job.features
    for which in range(start, stop):
        for sample in range(job.samples):
            node = which * job.nodes + job.bmus[np.uint64(which * job.samples + sample)]
            row = (which // job.sharing * job.samples + sample) * features
            if job.by_feature:
                for feature in range(features):
                    value = job.data[np.uint64(row + feature)]
                    if value == value:
                        job.sums[np.uint64(node * features + feature)] += value
                        job.counts[np.uint64(node * features + feature)] += 1
            else:
                job.counts[np.uint64(node)] += 1
                for feature in range(features):
                    job.sums[np.uint64(node * features + feature)] += job.data[np.uint64(row + feature)]
