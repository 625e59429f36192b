"""Communication success, and the times at which runs are measured."""

from functools import lru_cache

import numpy as np
import torch

from gpusom.settings import Experiment

WINDOW = 100


def success_at(outcomes: torch.Tensor, first: int, times: torch.Tensor) -> torch.Tensor:
    """[run, time]: CS after each of `times` games.

    `outcomes` [run, game] starts WINDOW games before game number `first`, with zeros before game 0.
    """
    windows = outcomes.unfold(1, WINDOW, 1)
    wins = [
        windows[:, some.to(outcomes.device) - first].sum(2, dtype=torch.uint8).cpu()
        for some in times.split(max(1, outcomes.shape[1] // WINDOW))
    ]
    return torch.cat(wins, 1).double() / times.clamp(1, WINDOW)


def times_of(experiment: Experiment) -> np.ndarray:
    """The numbers of games after which a run is measured."""
    return _times(experiment.games, experiment.measures.times, experiment.measures.spacing)


@lru_cache(maxsize=64)
def _times(games: int, count: int, spacing: str) -> np.ndarray:
    if spacing == "log":
        return np.unique(np.geomspace(games, 1, count).round().astype(np.int64))
    return np.unique([-(-games * k // count) for k in range(1, count + 1)])
