"""Communication success, and the times at which runs are measured."""

from functools import lru_cache

import numpy as np
import torch

from gpusom.settings import Experiment

WINDOW = 100


def windows_at(outcomes: torch.Tensor, first: int, times: torch.Tensor) -> torch.Tensor:
    """[run, time, game]: the outcomes that count for CS after times [run, time] games.

    `outcomes` [run, game] starts WINDOW games before game number `first`, with zeros before game 0.
    A run that stopped earlier has its last outcomes there.
    """
    run = torch.arange(len(outcomes), device=outcomes.device)[:, None]
    starts = run * outcomes.shape[1] + (times - first).clamp(min=0)
    return outcomes.flatten().unfold(0, WINDOW, 1).index_select(0, starts.flatten()).unflatten(0, starts.shape)


def success_at(outcomes: torch.Tensor, first: int, times: torch.Tensor) -> torch.Tensor:
    """[run, time]: CS, with the same arguments."""
    some = times.split(max(1, outcomes.shape[1] // WINDOW), 1)
    wins = torch.cat([windows_at(outcomes, first, each).sum(2, dtype=torch.uint8) for each in some], 1)
    return wins.cpu().double() / times.clamp(1, WINDOW).cpu()


def times_of(experiment: Experiment) -> np.ndarray:
    """The numbers of games after which a run is measured."""
    return _times(experiment.games, experiment.measures.times, experiment.measures.spacing)


@lru_cache(maxsize=64)
def _times(games: int, count: int, spacing: str) -> np.ndarray:
    if spacing == "log":
        return np.unique(np.geomspace(games, 1, count).round().astype(np.int64))
    return np.unique([-(-games * k // count) for k in range(1, count + 1)])
