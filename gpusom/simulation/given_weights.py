"""Check the maps that a user gives in place of trained ones."""

from typing import Any

import numpy as np
import torch

from gpusom.agents.domains import lie_in_order
from gpusom.errors import GpusomError
from gpusom.maps.arrays import as_batch
from gpusom.settings.runs import Runs
from gpusom.stimuli import feature_count


def checked_weights(weights: Any, runs: Runs, device: torch.device) -> torch.Tensor:
    """[run, agent, node, feature]: a float32 copy."""
    first = runs.points[0]
    try:
        weights = torch.as_tensor(weights.copy() if isinstance(weights, np.ndarray) else weights)
    except (TypeError, ValueError, RuntimeError) as error:
        raise GpusomError(f"weights must be numbers, as [run, agent, node, feature]: {error}") from error
    domains = first.stimuli.domain_count
    shape = (len(runs), first.population.size, first.map.rows * first.map.cols * domains, feature_count(first.stimuli))
    if weights.shape != shape:
        raise GpusomError(f"weights must be [run, agent, node, feature] = {shape}, not {tuple(weights.shape)}")
    weights = as_batch(weights.flatten(0, 1), "weights", device)[0].view(shape).clone()
    if domains > 1 and not lie_in_order(weights, domains):
        raise GpusomError("with stimuli.domains, the last feature of weights must be 2**30 times each node's domain")
    return weights
