"""From a map's settings to what its kernels take."""

import torch

from gpusom.kernels import samples
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.schedule import Decay, Schedule
from gpusom.settings import Map


def lattice_of(settings: Map) -> Lattice:
    return Lattice(settings.rows, settings.cols, settings.topology == "hex", settings.torus)


def schedule_of(settings: Map) -> Schedule:
    sigma = Decay(settings.sigma_start, settings.sigma_end, settings.sigma_decay)
    rate = Decay(settings.rate_start, settings.rate_end, settings.rate_decay)
    return Schedule(settings.steps, sigma, rate, settings.neighbourhood == "bubble")


def random_start(keys: torch.Tensor, nodes: int, features: int, engine: Engine) -> torch.Tensor:
    """[map, node, feature], uniform in the unit cube."""
    centre = torch.full((1, features), 0.5, dtype=torch.float32, device=engine.device)
    return engine.draw(samples.source(centre, keys, noise=0.5), nodes)


def scales_of(sizes: torch.Tensor) -> torch.Tensor:
    """What to multiply features by, to weigh them. One of size 0 is kept, too small to sway a search."""
    return sizes.float().clamp(min=float(sizes.max()) * 2**-30)
