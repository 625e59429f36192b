"""Which runs a batch consists of."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from gpusom.kernels.streams import Purpose, stream
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec


@dataclass(frozen=True)
class Runs:
    """Run k is repetition[k] of the experiment points[point[k]]."""

    points: Sequence[Experiment]
    point: torch.Tensor  # [run]
    repetition: torch.Tensor  # [run]

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        repetition = experiment.first_repetition + torch.arange(experiment.repetitions)
        return cls([experiment], torch.zeros_like(repetition), repetition)

    def __len__(self) -> int:
        return len(self.point)

    def __getitem__(self, which: torch.Tensor | slice) -> "Runs":
        used, point = self.point[which].unique(return_inverse=True)
        return Runs([self.points[k] for k in used.tolist()], point, self.repetition[which])

    def with_points(self, change: Callable[[Experiment], Experiment]) -> "Runs":
        return Runs(list(map(change, self.points)), self.point, self.repetition)

    def settings_of(self, run: int) -> Experiment:
        return self.points[int(self.point[Spec(int, 0, "", 0, len(self) - 1).check("run", run)])]

    def each(self, read: Callable[[Experiment], Any], dtype: torch.dtype = torch.int64) -> torch.Tensor:
        """[run, ...]: a value from each run's settings."""
        return torch.tensor([read(point) for point in self.points], dtype=dtype)[self.point]

    def kinds(self, read: Callable[[Experiment], Hashable]) -> tuple[list[Any], torch.Tensor]:
        """The different values among the runs' settings, and [run]: which of them each has."""
        numbers: dict[Hashable, int] = {}
        kind = self.each(lambda point: numbers.setdefault(read(point), len(numbers)))
        return list(numbers), kind

    def keys(self, purpose: Purpose, agents: torch.Tensor | None = None) -> torch.Tensor:
        """[run], or [run, agent]: the keys of a purpose's random streams."""
        seed = self.each(lambda point: point.seed)
        if agents is None:
            return stream(seed, purpose, self.repetition)
        return stream(seed[:, None], purpose, self.repetition[:, None], agents)
