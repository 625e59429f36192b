"""Communication success, and the times at which runs are measured."""

from functools import lru_cache

import numpy as np
import torch

from gpusom.settings import Experiment

LONGEST_SHORT_WINDOW = 255  # its successes fit in a byte


def windows_at(outcomes: torch.Tensor, window: int, first: int, times: torch.Tensor) -> torch.Tensor:
    """[run, time, game]: the outcomes that count for CS after times [run, time] games.

    `outcomes` [run, game] starts `window` games before game number `first`, with zeros before game 0.
    A run that stopped earlier has its last outcomes there.
    """
    run = torch.arange(len(outcomes), device=outcomes.device)[:, None]
    starts = run * outcomes.shape[1] + (times - first).clamp(min=0)
    return outcomes.flatten().unfold(0, window, 1).index_select(0, starts.flatten()).unflatten(0, starts.shape)


def success_at(outcomes: torch.Tensor, window: int, first: int, times: torch.Tensor) -> torch.Tensor:
    """[run, time]: CS, with the same arguments."""
    if window <= LONGEST_SHORT_WINDOW:
        some = times.split(max(1, outcomes.shape[1] // window), 1)
        wins = torch.cat([windows_at(outcomes, window, first, each).sum(2, dtype=torch.uint8) for each in some], 1)
    else:  # running totals, so that windows which overlap are not summed again and again
        totals = outcomes.int().cumsum_(1)
        starts = (times - first).clamp(min=0)
        wins = totals.gather(1, starts + window - 1) - totals.gather(1, starts) + outcomes.gather(1, starts)
    return wins.cpu().double() / times.clamp(1, window).cpu()


def times_of(experiment: Experiment) -> np.ndarray:
    """The numbers of games after which a run is measured."""
    return _times(experiment.games, experiment.measures.times, experiment.measures.spacing)


@lru_cache(maxsize=64)
def _times(games: int, count: int, spacing: str) -> np.ndarray:
    if spacing == "log":
        return np.unique(np.geomspace(games, 1, count).round().astype(np.int64))
    return np.unique([-(-games * k // count) for k in range(1, count + 1)])
