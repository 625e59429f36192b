"""The results of one batch, or of all batches so far."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from gpusom.io import files
from gpusom.simulation.simulation import Simulation
from gpusom.stimuli import stimulus_set_of

MAP_SNAPSHOT = "portrait"  # its name in stored parts


class Measured(NamedTuple):
    """The measures that the runs from `start` to `stop` gave, in their order."""

    start: int
    stop: int
    finals: list[str]
    curves: list[str]


@dataclass
class Part:
    span: range
    finals: dict[str, torch.Tensor] = field(default_factory=dict)  # [run] each
    curves: dict[str, torch.Tensor] = field(default_factory=dict)  # [run, time] each
    map_snapshot: dict[str, torch.Tensor] = field(default_factory=dict)  # of the run at `snapshot_run`
    failures: dict[int, str] = field(default_factory=dict)  # by the number of the point
    pictures: dict[int, dict[str, Any]] = field(default_factory=dict)  # likewise, as `pictures_of` gives them
    # A part that `Collector.as_part` made has the next two in place of curves.
    sums: dict[str, torch.Tensor] = field(default_factory=dict)  # [cell, ...] each, with the points in the order of ids
    measured: list[Measured] = field(default_factory=list)
    snapshot_run: int = 0  # the place of what was the plan's first run at the time

    def record(self, places: torch.Tensor, finals: dict[str, torch.Tensor], curves: dict[str, torch.Tensor]) -> None:
        """Take these results as those of the runs at these places in the span."""
        for kept, found in ((self.finals, finals), (self.curves, curves)):
            for name, values in found.items():
                if name not in kept:
                    kept[name] = torch.full((len(self.span), *values.shape[1:]), torch.nan, dtype=torch.float64)
                kept[name][places] = values.cpu().double()

    def save(self, path: Path, ids: np.ndarray) -> None:
        """`ids` [point] are stored in place of the points' numbers, which change when a sweep grows."""
        stored = self._renumbered(ids)
        tensors = {f"{group}.{name}": t for group, named in self._groups().items() for name, t in named.items()}
        notes = {
            "span": [self.span.start, self.span.stop],
            "failures": list(stored.failures.items()),
            "pictures": list(stored.pictures.items()),
            "measured": self.measured,
            "snapshot_run": self.snapshot_run,
            "names": list(tensors),
        }
        files.save_tensors(path, "part", tensors, notes)

    @classmethod
    def load(cls, path: Path, numbers: np.ndarray) -> Self:
        """`numbers` [id] are those that the points have now."""
        tensors, notes = files.load_tensors(path, "part")
        part = cls(range(*notes["span"]), failures=dict(notes["failures"]), pictures=dict(notes.get("pictures", ())))
        part.measured = [Measured(*each) for each in notes.get("measured", ())]
        part.snapshot_run = notes.get("snapshot_run", 0)
        for key in notes["names"]:
            group, _, name = key.partition(".")
            part._groups()[group][name] = tensors[key]
        return part._renumbered(numbers)

    def _groups(self) -> dict[str, dict[str, torch.Tensor]]:
        return {"final": self.finals, "curve": self.curves, MAP_SNAPSHOT: self.map_snapshot, "sum": self.sums}

    def _renumbered(self, new: np.ndarray) -> Self:
        return replace(
            self,
            failures={int(new[point]): cause for point, cause in self.failures.items()},
            pictures={int(new[point]): picture for point, picture in self.pictures.items()},
        )


def map_snapshot(simulation: Simulation, run: int = 0) -> dict[str, torch.Tensor]:
    """A run's first two agents: their weights, and each node's likeliest word or -1."""
    weights = simulation.map_of(run)[:2].cpu()
    words = torch.full(weights.shape[:2], -1)
    likeliest = words.view(-1).numpy()
    # Last wins: the highest count, and among equals the oldest word.
    agent = run * simulation.lexicon.agents  # counted through all runs
    first_row = agent * words.shape[1]
    entries = torch.stack(simulation.lexicon.by_row(range(agent, agent + 2)), 1).tolist()
    for row, word, _ in sorted(entries, key=lambda entry: (entry[2], -entry[1])):
        likeliest[row - first_row] = word
    settings = simulation.runs.settings_of(run)
    nodes = settings.map.rows * settings.map.cols  # of the first domain
    features = stimulus_set_of(settings.stimuli).table.shape[1]
    # A copy, since a view would keep all agents' weights in memory.
    return {"weights": weights[:, :nodes, :features].clone(), "words": words[:, :nodes]}
