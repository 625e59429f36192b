"""The whole state of some runs, by content, apart from any engine or device."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import built_in_game_of
from gpusom.games.declarations import TAKEN_NAMES
from gpusom.io import files, held_data
from gpusom.io.files import FINITE, Pieces, check_tensor, pieces_of
from gpusom.runtime.loop import CONSENSUS, PEAK, SKIPPED, WITNESS
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec
from gpusom.settings.revisions import FIRST_REVISION, REVISION
from gpusom.settings.runs import Runs
from gpusom.simulation.inputs import Inputs, readings_of
from gpusom.simulation.shapes import shape_key
from gpusom.simulation.stored_entries import checked_entries

CURVE = "curve."  # starts the name of a tensor that holds a measure's curve
ARRAY = "array."  # starts the name of a tensor that holds a Parquet file
MOST_GAMES = 2**53
MOST_CATEGORIES = 2**15


@dataclass(frozen=True)
class Snapshot:
    runs: Runs
    played: int
    per_run: dict[str, torch.Tensor]  # each [run, ...]
    entries: torch.Tensor | Pieces  # the lexicons, as `Lexicon.as_stored` gives them; after `load`, left in the file
    inputs: Inputs = field(default_factory=Inputs)
    revision: int = REVISION  # of the release that played the games

    @property
    def curves(self) -> dict[str, torch.Tensor]:
        return {name.removeprefix(CURVE): tensor for name, tensor in self.per_run.items() if name.startswith(CURVE)}

    @property
    def own_arrays(self) -> dict[str, torch.Tensor]:
        """Those that the game declares."""
        names = [name for name in self.per_run if name not in TAKEN_NAMES and not name.startswith(CURVE)]
        return {name: self.per_run[name] for name in names}

    def select(self, keep: torch.Tensor) -> "Snapshot":
        """The runs where keep [run] is true."""
        entries = torch.cat([piece[keep[piece[:, 0]]] for piece in pieces_of(self.entries)])
        entries[:, 0] = (keep.cumsum(0) - 1)[entries[:, 0]]
        per_run = {name: tensor[keep] for name, tensor in self.per_run.items()}
        return replace(self, runs=self.runs[keep], per_run=per_run, entries=entries)

    @classmethod
    def join(cls, parts: Sequence["Snapshot"]) -> "Snapshot":
        """Further repetitions of one point."""
        entries = []
        before = 0
        for part in parts:
            entries += [piece + torch.tensor([before, 0, 0, 0, 0]) for piece in pieces_of(part.entries)]
            before += len(part.runs)
        repetition = torch.cat([part.runs.repetition for part in parts])
        runs = Runs(parts[0].runs.points, torch.zeros_like(repetition), repetition)
        per_run = {name: joined([part.per_run[name] for part in parts]) for name in parts[0].per_run}
        return replace(parts[0], runs=runs, per_run=per_run, entries=torch.cat(entries))

    def arrays(self) -> dict[str, pd.DataFrame]:
        """The stimuli, graphs and lexicons that were given in Python, which another process does not have."""
        names = {reading.name for reading in readings_of(self.runs.points)}
        return {name: held_data.held(name) for name in sorted(names) if held_data.is_held(name)}

    def save(self, path: Path, entries: Pieces | None = None) -> None:
        """`entries` stands in for the snapshot's own."""
        tensors = {"point": self.runs.point, "repetition": self.runs.repetition}
        for name, table in self.arrays().items():
            if not (_arrays_beside(path) / f"{name}.parquet").exists():
                tensors[ARRAY + name] = torch.frombuffer(bytearray(table.to_parquet()), dtype=torch.uint8)
        notes = {
            "played": self.played,
            "points": [point.to_dict() for point in self.runs.points],
            "inputs": self.inputs.to_dict(),
            "revision": self.revision,
        }
        files.save_tensors(path, "simulation", {**tensors, **self.per_run, "entries": entries or self.entries}, notes)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Maps and lexicons are checked. A game's own arrays have only a checksum, until it checks their shapes."""
        tensors, notes = files.load_tensors(path, "simulation", in_pieces=["entries"])
        with files.reading(path):
            held_data.remember_stored(_arrays_beside(path))
            for name in [name for name in tensors if name.startswith(ARRAY)]:
                held_data.hold(pd.read_parquet(io.BytesIO(tensors.pop(name).numpy().tobytes())))
            points = [Experiment().replace(point) for point in notes["points"]]
            runs = Runs(points, tensors.pop("point"), tensors.pop("repetition"))
            played = Spec(int, 0, "", 0, MOST_GAMES).check("played", notes["played"])
            revision = Spec(int, 0, "", FIRST_REVISION).check("revision", notes.get("revision", FIRST_REVISION))
            entries = tensors.pop("entries")
            inputs = Inputs.from_dict(notes.get("inputs", {}), path)
            _check_runs(runs)
            _check_maps(tensors, runs.points[0], len(runs))
            _check_games(tensors, runs.points[0], len(runs), played)
            entries = checked_entries(entries, *tensors["weights"].shape[:3])
            return cls(runs, played, tensors, entries, inputs, revision)


def joined(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Along the runs. A growing axis may be longer in some parts than in others, and is padded with zeros."""
    longest = [max(sizes) for sizes in zip(*(tensor.shape[1:] for tensor in tensors), strict=True)]
    whole = tensors[0].new_zeros(sum(map(len, tensors)), *longest)
    for tensor, place in zip(tensors, whole.split([len(tensor) for tensor in tensors]), strict=True):
        place[*map(slice, tensor.shape)] = tensor
    return whole


def _arrays_beside(path: Path) -> Path:
    """An output folder keeps its arrays once, for all of its states and checkpoints."""
    in_output_folder = path.parent.name in ("states", "unfinished")
    return path.parent.with_name("data") if in_output_folder else path


def _check_runs(runs: Runs) -> None:
    if len(runs) == 0 or len(set(map(shape_key, runs.points))) != 1:
        raise GpusomError("it must hold runs that are all of one shape")
    check_tensor("point", runs.point, torch.int64, [len(runs)], (0, len(runs.points) - 1))
    check_tensor("repetition", runs.repetition, torch.int64, [len(runs)], (0, 2**62))


def _check_maps(tensors: Mapping[str, torch.Tensor], point: Experiment, runs: int) -> None:
    stimuli = point.stimuli
    agents = point.population.size
    game = built_in_game_of(point)
    without_maps = game.concepts is None if game else tensors["weights"].shape[2:3] == (stimuli.domain_count,)
    nodes = (1 if without_maps else point.map.rows * point.map.cols) * stimuli.domain_count
    topics = stimuli.topics * stimuli.domain_count
    views = 2 if stimuli.colour_blind else 1
    features = max(1, tensors["views"].shape[-1])
    if stimuli.source.features:
        widest = max(domain.source.features or 0 for domain in stimuli.each_domain)
        features = widest + bool(stimuli.domains)
    check_tensor("weights", tensors["weights"], torch.float32, [runs, agents, nodes, features], FINITE)
    check_tensor("views", tensors["views"], torch.float32, [runs, views, topics, features], FINITE)
    check_tensor("categories", tensors["categories"], torch.int64, [runs, topics], (0, MOST_CATEGORIES))
    for name, tensor in tensors.items():  # the game checks its arrays' shapes, once it is loaded
        if name not in TAKEN_NAMES and tensor.dtype == torch.float32:
            check_tensor(name, tensor, torch.float32, tensor.shape, FINITE)


def _check_games(tensors: Mapping[str, torch.Tensor], point: Experiment, runs: int, played: int) -> None:
    status = tensors["status"]
    check_tensor("status", status, torch.int64, [runs, 8])
    check_tensor("status", status[:, :SKIPPED], torch.int64, [runs, SKIPPED], (-1, MOST_GAMES))
    check_tensor("skipped words", status[:, SKIPPED], torch.int64, [runs], (0, 2**61 // runs))
    check_tensor("peak_words", status[:, PEAK], torch.int64, [runs], (0, MOST_GAMES))
    check_tensor("consensus_game", status[:, CONSENSUS], torch.int64, [runs], (-1, played))
    witnesses = status[status[:, CONSENSUS] < 0, WITNESS]
    cases = point.population.size * tensors["categories"].shape[1]
    check_tensor("witness", witnesses, torch.int64, witnesses.shape, (0, cases - 1))
    if unknown := [name for name, tensor in tensors.items() if tensor.shape[:1] != (runs,)]:
        raise GpusomError(f"`{unknown[0]}` must have a row for each of {runs} runs")
