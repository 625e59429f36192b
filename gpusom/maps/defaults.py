"""How a `SOM` trains where the user has not said: the method, and a length that follows the map and the data.

Experiments do not use this. Where `steps` or `epochs` gives the length, the `map.*` defaults hold here too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from gpusom.maps.batch import sigmas_of
from gpusom.settings import Map

FIXED_LENGTHS: dict[str, Any] = {"steps": Map().steps, "epochs": Map().epochs}  # with these, nothing is chosen
ONLY_ONLINE = {"steps", "order", "rate_start", "rate_end", "rate_decay"}
EPOCHS = 60
FULL_EPOCHS = 2  # the last ones, which see every sample
SAMPLES_PER_NODE = 30  # in an earlier epoch at σ = 1. A wider neighbourhood averages over σ² times as many nodes.
FEWEST_SAMPLES = 2000  # in an epoch
MOST_TRIES = 8  # starts from which a small map is trained. Few samples order a map weakly, and it may end up twisted.
WORK_ON_TRIES = 3e7  # in an epoch: samples × nodes × (features + 16), which is about what a search costs
TOLERANCE = 1.03  # the quantization error that a better order may cost
STEPS_PER_NODE = (500, 2000)  # online: the least, and the most that a large table raises it to
STREAM_STEPS_PER_NODE = 20  # `partial_fit` cannot know how many samples will come, so its schedule is short


def som_defaults(shape: Map, given: Mapping[str, Any]) -> dict[str, Any]:
    """For the settings of one map that are not `given`."""
    is_online = bool(ONLY_ONLINE & set(given)) or given.get("neighbourhood") == "bubble"  # in batch, it costs nodes²
    training = given.get("training", "online" if is_online else "batch")
    if not chooses_length(training, given):
        return {"training": training}
    steps = max(shape.steps, STREAM_STEPS_PER_NODE * shape.rows * shape.cols)
    return {"training": training, "epochs": EPOCHS, "steps": steps, "sigma_decay": "geometric"}


def chooses_length(training: str, given: Mapping[str, Any]) -> bool:
    return ("steps" if training == "online" else "epochs") not in given


def steps_for(settings: Map, samples: int) -> int:
    """Of online training. A cycle is never cut short, so that every sample counts alike."""
    least, most = (per_node * settings.rows * settings.cols for per_node in STEPS_PER_NODE)
    steps = max(settings.steps, least, min(samples, most))
    return -(-steps // samples) * samples if settings.order == "cycle" else steps


def epoch_sizes(settings: Map, samples: int) -> np.ndarray:
    """[epoch]: how many samples each one of batch training needs."""
    wanted = SAMPLES_PER_NODE * settings.rows * settings.cols / sigmas_of(settings).clip(min=1) ** 2
    sizes = wanted.astype(np.int64).clip(min=FEWEST_SAMPLES).clip(max=samples)
    sizes[-FULL_EPOCHS:] = samples
    return sizes


def tries_for(settings: Map, samples: int, features: int) -> int:
    """How many starts batch training tries."""
    work = samples * settings.rows * settings.cols * (features + 16)
    return 1 if settings.start == "pca" else int(np.clip(WORK_ON_TRIES // work, 1, MOST_TRIES))


def best_tries(quantization: torch.Tensor, topographic: torch.Tensor) -> torch.Tensor:
    """[map], from the errors [map, try]: the best ordered of those that fit nearly as closely as any."""
    fits = quantization <= TOLERANCE * quantization.amin(1, keepdim=True)
    return topographic.where(fits, torch.inf).argmin(1)
