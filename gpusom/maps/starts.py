"""Where a map's weights start."""

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import samples
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice
from gpusom.maps.training import random_start

BLOCK = 1 << 22  # numbers in the largest temporary


def start_from(data: torch.Tensor, kind: str, lattice: Lattice, keys: torch.Tensor, engine: Engine) -> torch.Tensor:
    """[map, node, feature] for data [1 or map, sample, feature]: in its range, at its samples, or on its main plane."""
    low, high = data.aminmax(dim=1, keepdim=True)
    if low.isnan().any():
        low = data.nan_to_num(torch.inf).amin(1, keepdim=True)
        high = data.nan_to_num(-torch.inf).amax(1, keepdim=True)
        if (low > high).any():
            raise GpusomError(f"feature {int((low > high).nonzero()[0, 2])} of the data has no values")
        data = data if kind == "random" else data.where(data == data, data.nanmean(1, keepdim=True))
    if kind == "random":
        return random_start(keys, lattice.nodes, data.shape[2], engine).mul_(high - low).add_(low)
    if kind == "sample":
        return engine.draw(source_of(data, keys), lattice.nodes)
    return principal_plane(data, lattice)[0].float().to(engine.device).expand(len(keys), -1, -1).contiguous()


def source_of(data: torch.Tensor, keys: torch.Tensor, in_order: bool = False) -> samples.Source:
    """Each map's stream from its own rows of data [1 or map, sample, feature]."""
    first = torch.arange(len(data)) * data.shape[1]
    return samples.source(data.flatten(0, 1), keys, first, data.shape[1], in_order=in_order)


def principal_plane(data: torch.Tensor, lattice: Lattice) -> tuple[torch.Tensor, torch.Tensor]:
    """The lattice, longer side first, over a standard deviation each way; and the variances, largest first.

    Both are float64, on the CPU.
    """
    maps, count, features = data.shape
    blocks = [block.cpu() for block in data.split(max(1, BLOCK // (maps * features)), 1)]
    mean = sum(block.sum(1, keepdim=True, dtype=torch.float64) for block in blocks) / count
    variances, axes = torch.linalg.eigh(sum((block - mean).mT @ (block - mean) for block in blocks) / count)
    variances = variances.flip(1).clamp(min=0)
    axes = axes.flip(2).mT  # [map, axis, feature]
    axes = axes * axes.gather(2, axes.abs().argmax(2, keepdim=True)).sign()
    places = torch.from_numpy(lattice.positions())
    sides = places.amax(0)
    places = (2 * (places - places.mean(0)) / sides.clamp(min=1))[:, sides.argsort(descending=True, stable=True)]
    return mean + places[:, :features] @ (variances.sqrt()[..., None] * axes)[:, :2], variances
