"""What is remembered of a batch's games: the latest outcomes, which give CS, and the curves of the measures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import torch

from gpusom.measures.success import success_at, times_of, windows_at
from gpusom.runtime.batch import Games
from gpusom.settings import Experiment


@dataclass
class History:
    times: torch.Tensor  # [time]: after how many games the runs are measured
    recent: torch.Tensor  # [run, game] uint8: which of the latest games succeeded, with zeros before the first
    curves: dict[str, torch.Tensor]  # [run, time] for each measure, NaN until then

    @classmethod
    def blank(cls, point: Experiment, runs: int, columns: Iterable[str], device: torch.device) -> Self:
        times = torch.from_numpy(times_of(point))
        recent = torch.zeros(runs, point.measures.window, dtype=torch.uint8, device=device)
        return cls(times, recent, {column: blank_curve(runs, len(times)) for column in columns})

    @property
    def window(self) -> int:
        return self.recent.shape[1]

    @property
    def needs_pauses(self) -> bool:
        """CS can be worked out afterwards. Any other measure needs the runs as they stand at its time."""
        return len(self.curves) > 1

    def cs(self, games: Games) -> torch.Tensor:
        """[run]"""
        return success_at(self.recent, self.window, games.played, games.last_game[:, None])[:, 0]

    def due(self, first: int, end: int) -> torch.Tensor:
        """[time]: whether it lies after `first` games, and no later than `end`."""
        return (self.times > first) & (self.times <= end)

    def add_outcomes(self, successes: torch.Tensor, first: int, games: Games) -> None:
        """`successes` [run, game] are those since game number `first`. There are none if all runs had stopped."""
        outcomes = torch.cat([self.recent, successes], 1)
        last = games.last_game[:, None]
        self.recent = windows_at(outcomes, self.window, first, last)[:, 0]
        if (due := self.due(first, games.played)).any():
            times = self.times[due].to(last.device).minimum(last)
            self.curves["cs"][:, due] = success_at(outcomes, self.window, first, times)

    def add_measures(self, measures: Mapping[str, torch.Tensor], due: torch.Tensor) -> None:
        for name, values in measures.items():
            self.curves[name][:, due] = values[:, None]


def blank_curve(runs: int, times: int) -> torch.Tensor:
    return torch.full((runs, times), torch.nan, dtype=torch.float64)
