"""Fit maps of any kind to stored data."""

import torch

from gpusom.kernels.engine import Engine
from gpusom.maps.batch import train_in_batch
from gpusom.maps.starts import source_of
from gpusom.maps.training import lattice_of, schedule_of
from gpusom.settings import Map


def train_som(
    weights: torch.Tensor, data: torch.Tensor, settings: Map, keys: torch.Tensor, engine: Engine, missing: bool = False
) -> None:
    """In place, on data [1 or map, sample, feature], with a random key for each map."""
    if settings.training == "batch":
        train_in_batch(weights, data, settings, engine, missing)
    else:
        source = source_of(data, keys, settings.order == "cycle")
        engine.train(weights, source, lattice_of(settings), schedule_of(settings), missing)
