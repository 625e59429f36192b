"""Exact BMU search on a GPU. Two methods give the same answers."""

import torch

from gpusom.kernels.cuda import filtering, scanning


def search(
    weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor, skip: torch.Tensor | None, missing: bool
) -> None:
    maps, nodes, features = weights.shape
    width = out.shape[1]
    if skip is None and not missing and filtering.pays(nodes, features, width) and filtering.runs_on(out.device):
        for which in range(maps):
            filtering.search(weights[which], queries[which * len(queries) // maps], out[which])
    else:
        scanning.search(weights, queries, out, skip, missing)
