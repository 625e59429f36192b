"""Batch training: each epoch moves every node to the neighbourhood-weighted mean of the data."""

from collections.abc import Iterable

import numpy as np
import torch

from gpusom.kernels.engine import Engine, choose_engine
from gpusom.kernels.lattice import Lattice
from gpusom.maps.dataset import Part
from gpusom.maps.training import lattice_of, schedule_of
from gpusom.settings import Map

BLOCK = 1 << 20  # numbers in the largest temporary


def train_in_batch(weights: torch.Tensor, data: torch.Tensor, settings: Map, engine: Engine, missing: bool) -> None:
    """In place, on data [1 or map, sample, feature]."""
    for sigma in sigmas_of(settings):
        blocks = data.split(max(1024, 16 * BLOCK // len(weights)), 1)
        train_epoch(weights, (Part(block.contiguous(), missing) for block in blocks), sigma, settings, engine)


def sigmas_of(settings: Map) -> np.ndarray:
    """[epoch]"""
    return schedule_of(settings).sigma.at(np.linspace(0, 1, settings.epochs))


def train_epoch(weights: torch.Tensor, parts: Iterable[Part], sigma: float, settings: Map, engine: Engine) -> None:
    """In place. A node that no sample reaches keeps its weights."""
    totals = torch.cat(_sums_by_node(weights, parts, engine), 2)
    smooth = _bubble if settings.neighbourhood == "bubble" else _gaussian
    sums, counts = smooth(totals, lattice_of(settings), sigma).tensor_split([weights.shape[2]], 2)
    weights.copy_(torch.where((counts > 0).to(weights.device), (sums / counts).to(weights), weights))


def _sums_by_node(weights: torch.Tensor, parts: Iterable[Part], engine: Engine) -> tuple[torch.Tensor, torch.Tensor]:
    """In float64: the sum of each node's samples, and their count. With NaNs, each feature has its own count."""
    maps, nodes, features = weights.shape
    sums = torch.zeros(maps, nodes, features, dtype=torch.float64, device=engine.float64_device)
    counts = sums.new_zeros(maps, nodes, 1)
    for part in parts:
        if part.missing:
            counts = counts.expand_as(sums).contiguous()
        bmus = engine.search(weights, part.samples, missing=part.missing)
        if part.weight is None:
            engine.add_by_node(sums, counts, part.samples, bmus)
            continue
        samples = part.samples.cpu()
        present = samples == samples if counts.shape == sums.shape else torch.ones_like(samples[..., :1])
        sums += _weighted_sums(samples.nan_to_num(0.0), part.weight, bmus, nodes).to(sums.device)
        counts += _weighted_sums(present, part.weight, bmus, nodes).to(sums.device)
    return sums, counts


def _weighted_sums(values: torch.Tensor, weight: torch.Tensor, bmus: torch.Tensor, nodes: int) -> torch.Tensor:
    """On the CPU, whose kernel takes float64. The products are then exact, so a weight of 2 is a sample given twice."""
    sums = weight.new_zeros(len(bmus), nodes, values.shape[2])
    counts = weight.new_zeros(len(bmus), nodes, 1)
    choose_engine("cpu").add_by_node(sums, counts, values * weight[:, None], bmus.cpu())
    return sums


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
