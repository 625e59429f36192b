"""Fit maps of any kind to stored data."""

import torch

from gpusom.kernels.engine import Engine
from gpusom.maps.batch import train_in_batch
from gpusom.maps.generative import fit_gtm
from gpusom.maps.starts import start_from
from gpusom.maps.training import lattice_of
from gpusom.settings import Map


def som_from_samples(
    weights: torch.Tensor, data: torch.Tensor, settings: Map, keys: torch.Tensor, engine: Engine
) -> None:
    """A start that depends on the data, and batch training. Online training draws its samples as it goes."""
    if settings.start != "random":
        weights.copy_(start_from(data, settings.start, lattice_of(settings), keys, engine))
    if settings.training == "batch":
        train_in_batch(weights, data, settings, engine, False)


def som_bytes(settings: Map, stored: int) -> int:
    if settings.training == "batch":
        return stored + 24 * min(max(1, settings.steps), 1 << 24)  # the BMUs of a chunk of samples
    return 0 if settings.start == "random" else stored


def gtm_from_samples(
    weights: torch.Tensor, data: torch.Tensor, settings: Map, keys: torch.Tensor, engine: Engine
) -> None:
    weights.copy_(fit_gtm(data, settings, engine).weights)


def gtm_bytes(settings: Map, stored: int) -> int:
    """The samples, centred, squared, and those in float64; and the basis functions' distances from the nodes."""
    return 5 * stored + 40 * settings.rows * settings.cols * settings.basis**2
