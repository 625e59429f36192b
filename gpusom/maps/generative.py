"""The generative topographic map of Bishop, Svensén and Williams (1998), fitted by EM."""

import math
from typing import NamedTuple

import numpy as np
import torch

from gpusom.kernels.engine import Engine
from gpusom.maps.starts import principal_plane
from gpusom.maps.training import lattice_of
from gpusom.settings import Map

LEAST_VARIANCE = 1e-6  # of the data's own, so that a node on a sample does not have infinite density


class Fit(NamedTuple):
    weights: torch.Tensor  # [map, node, feature]: the centres of the Gaussians
    variance: torch.Tensor  # [map] float64 on the CPU, as is the objective: of their noise
    objective: torch.Tensor  # [map, epoch + 1]: the penalised log-likelihood per sample


def fit_gtm(data: torch.Tensor, settings: Map, engine: Engine) -> Fit:
    """A map for each of data [map, sample, feature], started on its main plane.

    The data are centred and given a mean variance of 1, so that the penalty does not depend on units.
    Only the expectation step runs on the engine's device. The rest is small, and gives the same bits on the CPU.
    """
    data = data.cpu()
    _, count, features = data.shape
    lattice = lattice_of(settings)
    plane, variances = principal_plane(data, lattice)
    mean = data.mean(1, keepdim=True, dtype=torch.float64)
    unit = variances.mean(1).sqrt().clamp(min=1e-30)[:, None, None]
    data = ((data - mean.float()) / unit.float()).contiguous()
    squares = data.square().sum((1, 2), dtype=torch.float64)
    data = data.to(engine.device)
    basis = _basis(settings)  # [node, function]
    mapping = basis.pinverse() @ ((plane - mean) / unit)  # [map, function, feature]
    variances = torch.nn.functional.pad(variances, (0, 2)) / unit[:, 0] ** 2
    variance = variances[:, 2].maximum(variances[:, 0] / max(lattice.rows, lattice.cols) ** 2).clamp(min=LEAST_VARIANCE)
    identity = torch.eye(basis.shape[1]).to(basis)
    objective = []
    for epoch in range(settings.epochs + 1):
        sums, evidence = engine.expect((basis @ mapping).to(data), data, 1 / variance)
        normaliser = math.log(lattice.nodes) + features / 2 * (2 * math.pi * variance * unit[:, 0, 0] ** 2).log()
        objective.append((evidence - settings.penalty / 2 * mapping.square().sum((1, 2))) / count - normaliser)
        if epoch < settings.epochs:
            totals, shares = sums.tensor_split([features], 2)
            system = basis.T @ (shares * basis) + settings.penalty * variance[:, None, None] * identity
            mapping = torch.linalg.solve(system, basis.T @ totals)
            centres = basis @ mapping
            misses = squares + (centres * (shares * centres - 2 * totals)).sum((1, 2))
            variance = (misses / (count * features)).clamp(min=LEAST_VARIANCE)
    weights = (basis @ mapping * unit + mean.float()).to(data)
    return Fit(weights, variance * unit[:, 0, 0] ** 2, torch.stack(objective, 1))


def _basis(settings: Map) -> torch.Tensor:
    """Gaussians on an even grid over the lattice, then the two coordinates and a constant."""
    places = lattice_of(settings).positions()
    places = 2 * places / places.max(0).clip(min=1) - 1
    line = np.linspace(-1, 1, settings.basis)
    centres = np.stack(np.meshgrid(line, line), 2).reshape(-1, 2)
    bumps = np.exp(((places[:, None] - centres) ** 2).sum(2) / (-2 * (settings.basis_width * (line[1] - line[0])) ** 2))
    return torch.from_numpy(np.column_stack([bumps, places, np.ones(len(places))]))
