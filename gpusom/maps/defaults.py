"""How a `SOM` trains where the user has not said: the method, and a length that follows the map and the data.

Experiments do not use this. Where `steps` or `epochs` gives the length, the `map.*` defaults hold here too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.maps.batch import sigmas_of
from gpusom.settings import Map

# With these, nothing is chosen.
AS_IN_EXPERIMENTS: dict[str, Any] = {name: Map()[name] for name in ("steps", "epochs", "sigma_end", "rate_end")}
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
    training = given["training"] if "training" in given else _training_for(given)
    starts = shape.replace({name: given[name] for name in ("sigma_start", "rate_start") if name in given})
    defaults = {
        "training": training,
        "sigma_end": min(shape.sigma_end, starts.sigma_start),
        "rate_end": min(shape.rate_end, starts.rate_start),
    }
    if not chooses_length(training, given):
        return defaults
    steps = max(shape.steps, STREAM_STEPS_PER_NODE * shape.rows * shape.cols)
    return defaults | {"epochs": EPOCHS, "steps": steps, "sigma_decay": "geometric"}


def _training_for(given: Mapping[str, Any]) -> str:
    """The method that reads the given settings."""
    online = ONLY_ONLINE & set(given)
    if "epochs" in given and "steps" not in given:
        if online:
            raise GpusomError(f"epochs are for batch training, which has no {min(online)}: leave one of the two out")
        return "batch"
    return "online" if online or given.get("neighbourhood") == "bubble" else "batch"  # in batch, a bubble costs nodes²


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
