"""A batch of runs, advanced step by step."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Self

import torch

from gpusom.concepts import Concepts, form_concepts
from gpusom.errors import GpusomError
from gpusom.games.batch import Games
from gpusom.kernels.engine import Engine, Progress, choose_engine
from gpusom.lexicon.lexicon import Lexicon
from gpusom.maps.arrays import as_batch
from gpusom.measures.success import WINDOW, success_at, times_of
from gpusom.runs import Runs
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec
from gpusom.snapshot import Snapshot
from gpusom.stimuli import palette_of

# Games per kernel call, over all runs. Between calls, Ctrl-C is heard.
STRETCH = {"numba": 1 << 24, "triton": 1 << 30, "torch": 1 << 20}


def shape_key(point: Experiment) -> Hashable:
    """Equal for points whose runs can share a batch."""
    lattice = point.map.rows, point.map.cols, point.map.topology
    return point.population.size, lattice, point.stimuli.topics, point.games, point.measures


class Simulation:
    """All repetitions of an experiment. Making one trains the maps, unless `weights` gives them."""

    def __init__(
        self, experiment: Experiment | Runs | None = None, weights: Any = None, progress: Progress = lambda _: None
    ) -> None:
        runs = experiment if isinstance(experiment, Runs) else Runs.of(experiment or Experiment())
        engine = choose_engine(runs.points[0].device, runs.points[0].engine)
        given = None if weights is None else _checked(weights, runs, engine)
        self._begin(runs, form_concepts(runs, engine, progress, given), engine)

    def _begin(self, runs: Runs, concepts: Concepts, engine: Engine) -> None:
        self.runs, self.engine, self._concepts = runs, engine, concepts
        self.games = Games(runs, concepts, engine)
        self._times = torch.from_numpy(times_of(runs.points[0]))
        self._recent = torch.zeros(len(runs), WINDOW, dtype=torch.uint8, device=engine.device)
        self._curves = {"cs": torch.full((len(runs), len(self._times)), torch.nan, dtype=torch.float64)}

    @property
    def played(self) -> int:
        """Games so far, in each run."""
        return self.games.played

    @property
    def weights(self) -> torch.Tensor:
        """[run, agent, node, feature]"""
        return self._concepts.weights[self._concepts.map_set]

    def map_of(self, run: int) -> torch.Tensor:
        """[agent, node, feature]: the weights of one run, without a copy."""
        return self._concepts.weights[self._concepts.map_set[run]]

    @property
    def topics(self) -> torch.Tensor:
        """[run, topic, feature]"""
        return self._concepts.topics[self._concepts.map_set]

    @property
    def lexicon(self) -> Lexicon:
        return self.games.lexicon

    @property
    def cs(self) -> torch.Tensor:
        """[run]: the share of successes among the last 100 games, or among all while there are fewer."""
        return success_at(self._recent, self.played, torch.tensor([self.played]))[:, 0]

    @property
    def times(self) -> torch.Tensor:
        """[time]: after how many games the runs have been measured so far."""
        return self._times[self._times <= self.played]

    @property
    def curves(self) -> dict[str, torch.Tensor]:
        """[run, time] for each measure."""
        return {name: curve[:, : len(self.times)] for name, curve in self._curves.items()}

    @property
    def stretch(self) -> int:
        """How many games are played between two looks at the clock or the keyboard."""
        return max(WINDOW, STRETCH[self.engine.name] // len(self.runs))

    def advance(self, games: int | None = None) -> Self:
        """Play so many further games in every run; by default, the rest of the experiment's."""
        rest = max(0, self.runs.points[0].games - self.played)
        end = self.played + (rest if games is None else Spec(int, 0, "", 0, 10**15).check("games", games))
        while (first := self.played) < end:
            outcomes = torch.cat([self._recent, self.games.play(min(self.stretch, end - first))], 1)
            self._recent = outcomes[:, -WINDOW:].clone()
            if (due := (self._times > first) & (self._times <= self.played)).any():
                self._curves["cs"][:, due] = success_at(outcomes, first, self._times[due])
        return self

    def measure(self) -> dict[str, torch.Tensor]:
        """[run] for each of the final measures, as they stand now."""
        return {"cs": self.cs}

    def snapshot(self) -> Snapshot:
        per_run = {"weights": self.weights, "topics": self.topics, "recent": self._recent}
        per_run |= {f"curve.{name}": curve.clone() for name, curve in self._curves.items()}
        return Snapshot(self.runs, self.played, {n: t.cpu() for n, t in per_run.items()}, self.lexicon.entries().cpu())

    @classmethod
    def restore(cls, snapshot: Snapshot, device: str = "auto", engine: str = "auto") -> Self:
        self, runner, saved = cls.__new__(cls), choose_engine(device, engine), snapshot.per_run
        weights, topics = saved["weights"].to(runner.device), saved["topics"].to(runner.device)
        self._begin(snapshot.runs, Concepts(weights, topics, torch.arange(len(weights))), runner)
        self.games.played, self._recent = snapshot.played, saved["recent"].to(runner.device)
        self._curves = {name: saved[f"curve.{name}"].clone() for name in self._curves}
        self.lexicon.fill(snapshot.entries)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a safetensors file."""
        self.snapshot().save(Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "auto", engine: str = "auto") -> Self:
        """Playing on gives the same result as if the simulation had never stopped."""
        return cls.restore(Snapshot.load(Path(path)), device, engine)


def _checked(weights: Any, runs: Runs, engine: Engine) -> torch.Tensor:
    first, weights = runs.points[0], torch.as_tensor(weights)
    features = palette_of(first.stimuli).table.shape[1]
    shape = (len(runs), first.population.size, first.map.rows * first.map.cols, features)
    if weights.shape != shape:
        raise GpusomError(f"weights must be [run, agent, node, feature] = {shape}, not {tuple(weights.shape)}")
    return as_batch(weights.flatten(0, 1), "weights", engine.device)[0].view(shape)
