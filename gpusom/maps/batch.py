"""Batch training: each epoch moves every node to the neighbourhood-weighted mean of the data."""

import numpy as np
import torch

from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice
from gpusom.maps.training import lattice_of, schedule_of
from gpusom.settings import Map

BLOCK = 1 << 20  # numbers in the largest temporary


def train_in_batch(weights: torch.Tensor, data: torch.Tensor, settings: Map, engine: Engine, missing: bool) -> None:
    """In place, on data [1 or map, sample, feature]. A node that no sample reaches keeps its weights."""
    lattice = lattice_of(settings)
    maps, nodes, features = weights.shape
    smooth = _bubble if settings.neighbourhood == "bubble" else _gaussian
    for sigma in schedule_of(settings).sigma.at(np.linspace(0, 1, settings.epochs)):
        sums = torch.zeros(maps, nodes, features, dtype=torch.float64, device=engine.float64_device)
        counts = sums.new_zeros(maps, nodes, features if missing else 1)
        for part in data.split(max(1024, 16 * BLOCK // maps), 1):
            part = part.contiguous()
            engine.add_by_node(sums, counts, part, engine.search(weights, part, missing=missing))
        sums, counts = smooth(torch.cat([sums, counts], 2), lattice, sigma).tensor_split([features], 2)
        weights.copy_(torch.where((counts > 0).to(weights.device), (sums / counts).to(weights), weights))


def _gaussian(values: torch.Tensor, lattice: Lattice, sigma: float) -> torch.Tensor:
    """A Gaussian is a product of one across and one down. Odd rows are shifted, so they go separately."""

    def factor(gaps_squared: np.ndarray) -> torch.Tensor:
        exponents = gaps_squared / (8 * sigma**2)
        return torch.from_numpy(np.exp(-exponents) * (exponents < 200)).to(values.device)

    row = np.arange(lattice.rows)
    col = np.arange(lattice.cols)
    down = factor(lattice.row_weight * lattice.down(row[:, None] - row) ** 2)
    grid = values.unflatten(1, (lattice.rows, lattice.cols))
    kinds = 1 + lattice.hexagonal
    out = torch.zeros_like(grid)
    for to, origin in np.ndindex(kinds, kinds):
        along = factor(lattice.across(2 * (col[:, None] - col) + to - origin) ** 2) @ grid[:, origin::kinds]
        out[:, to::kinds] += (down[to::kinds, origin::kinds] @ along.flatten(2)).unflatten(2, grid.shape[2:])
    return out.flatten(1, 2)


def _bubble(values: torch.Tensor, lattice: Lattice, sigma: float) -> torch.Tensor:
    node = np.arange(lattice.nodes)
    blocks = np.array_split(node, -(-(lattice.nodes**2) // BLOCK))
    within = (torch.from_numpy(lattice.distance(some[:, None], node) <= sigma * (1 + 1e-12)) for some in blocks)
    return torch.cat([mask.to(values) @ values for mask in within], 1)
