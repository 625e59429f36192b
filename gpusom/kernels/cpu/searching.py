"""Exact BMU search on the CPU. Three methods give the same answers, and this picks the quickest."""

import torch

from gpusom.kernels.cpu import filtering, gridding, scanning


def search(
    weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor, skip: torch.Tensor | None, missing: bool
) -> None:
    maps, nodes, features = weights.shape
    width = out.shape[1]
    plain = skip is None and not missing
    if plain and gridding.pays(nodes, features, width):
        for which in range(maps):
            gridding.search(weights[which], queries[which * len(queries) // maps], out[which])
    elif not (plain and filtering.pays(maps, nodes, features, width) and filtering.search(weights, queries, out)):
        scanning.search(weights, queries, out, skip, missing)
