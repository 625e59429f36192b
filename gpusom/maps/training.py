"""From a map's settings to what its kernels take."""

import pkgutil

import torch

from gpusom.kernels import samples
from gpusom.kernels.devices import GPU_THREAD_RATE, MULTIPROCESSOR_RATE, Workload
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


def training_workload(settings: Map, maps: int, features: int = 3, samples: int | None = None) -> Workload:
    """Online, a map's steps follow each other, on one multiprocessor of a GPU."""
    online = settings.trains_online
    searches = settings.steps if online else settings.epochs * (samples or settings.steps)
    each = searches * settings.rows * settings.cols * features / 1200
    return Workload(maps * each, each * GPU_THREAD_RATE / MULTIPROCESSOR_RATE if online else 0)


def random_start(keys: torch.Tensor, nodes: int, features: int, engine: Engine) -> torch.Tensor:
    """[map, node, feature], uniform in the unit cube."""
    centre = torch.full((1, features), 0.5, dtype=torch.float32, device=engine.device)
    return engine.draw(samples.source(centre, keys, noise=0.5), nodes)


def sample_bytes(settings: Map, features: int, engine: Engine) -> int:
    """The peak for one map that needs all its samples at once, with their working copies. Otherwise 0."""
    stored = 4 * max(1, settings.steps) * features
    peak = pkgutil.resolve_name(settings.map_kind.fitting_bytes)(settings, stored)
    if peak == 0:
        return 0
    return max(peak, 16 * stored) if engine.name == "torch" else peak  # it draws with tensors of int64


def scales_of(sizes: torch.Tensor) -> torch.Tensor:
    """What to multiply features by, to weigh them. One of size 0 is kept, too small to sway a search."""
    return sizes.float().clamp(min=float(sizes.max()) * 2**-30)
