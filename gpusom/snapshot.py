"""The whole state of some runs, by content, apart from any engine or device."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from gpusom import files
from gpusom.runs import Runs
from gpusom.settings import Experiment


@dataclass(frozen=True)
class Snapshot:
    runs: Runs
    played: int
    per_run: dict[str, torch.Tensor]  # each [run, ...]
    entries: torch.Tensor  # the lexicons, as `Lexicon.as_stored` gives them

    def select(self, keep: torch.Tensor) -> "Snapshot":
        """The runs where keep [run] is true."""
        entries = self.entries[keep[self.entries[:, 0]]]
        entries[:, 0] = (keep.cumsum(0) - 1)[entries[:, 0]]
        return Snapshot(self.runs[keep], self.played, {name: t[keep] for name, t in self.per_run.items()}, entries)

    @classmethod
    def join(cls, parts: Sequence["Snapshot"]) -> Self:
        """Further repetitions of one point."""
        entries, before = [], 0
        for part in parts:
            entries.append(part.entries + torch.tensor([before, 0, 0, 0, 0]))
            before += len(part.runs)
        repetition = torch.cat([part.runs.repetition for part in parts])
        runs = Runs(parts[0].runs.points, torch.zeros_like(repetition), repetition)
        per_run = {name: torch.cat([part.per_run[name] for part in parts]) for name in parts[0].per_run}
        return cls(runs, parts[0].played, per_run, torch.cat(entries))

    def save(self, path: Path) -> None:
        tensors = {"point": self.runs.point, "repetition": self.runs.repetition, "entries": self.entries}
        notes = {"played": self.played, "points": [point.to_dict() for point in self.runs.points]}
        files.save_tensors(path, "simulation", tensors | self.per_run, notes)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, notes = files.load_tensors(path, "simulation")
        points = [Experiment().replace(point) for point in notes["points"]]
        runs, entries = Runs(points, tensors.pop("point"), tensors.pop("repetition")), tensors.pop("entries")
        return cls(runs, notes["played"], tensors, entries)
