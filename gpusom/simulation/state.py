"""From a batch in play to the tensors of a snapshot, and back; and the checks on a state that is loaded."""

from collections.abc import Mapping
from pathlib import Path

import torch

from gpusom.agents.concepts import Concepts
from gpusom.errors import GpusomError
from gpusom.io.files import Pieces, check_tensor, reading
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.measures import colour
from gpusom.measures.catalogue import column_of, known_measures
from gpusom.measures.success import times_of
from gpusom.runtime.batch import Games
from gpusom.settings import Experiment
from gpusom.settings.revisions import FIRST_REVISION
from gpusom.simulation.history import History, blank_curve
from gpusom.simulation.snapshot import CURVE, Snapshot
from gpusom.simulation.stored_entries import by_whole_agents

OF_CONCEPTS = ("weights", "views", "categories")


def tensors_of(games: Games, history: History) -> dict[str, torch.Tensor]:
    """[run, ...] each: all but the lexicons. They may share memory with the batch."""
    games.skip_filled_words()
    concepts = games.concepts
    tensors = {name: getattr(concepts, name) for name in OF_CONCEPTS}
    if not torch.equal(concepts.map_set, torch.arange(len(games.runs))):
        size = len(games.runs) * sum(tensor[0].nbytes for tensor in tensors.values())
        cap.require(size, games.engine.device, "a copy of the maps for each run")
        tensors = {name: tensor[concepts.map_set] for name, tensor in tensors.items()}
    tensors |= {"recent": history.recent, "status": games.status}
    tensors |= games.arrays.to_store()
    return tensors | {CURVE + name: curve for name, curve in history.curves.items()}


def games_from(snapshot: Snapshot, engine: Engine) -> Games:
    tensors = (snapshot.per_run[name].to(engine.device, copy=True) for name in OF_CONCEPTS)
    concepts = Concepts(engine, snapshot.runs, torch.arange(len(snapshot.runs)), *tensors)
    games = Games(snapshot.runs, concepts, snapshot.own_arrays)
    games.status.copy_(snapshot.per_run["status"])
    games.played = snapshot.played
    if isinstance(snapshot.entries, Pieces):
        games.lexicon.restore_pieces(by_whole_agents(snapshot.entries))
    else:
        games.lexicon.restore(snapshot.entries)
    return games


def history_from(snapshot: Snapshot, device: torch.device) -> History:
    times = torch.from_numpy(times_of(snapshot.runs.points[0]))
    curves = {name: curve.clone() for name, curve in snapshot.curves.items()}
    return History(times, snapshot.per_run["recent"].to(device), curves)


def is_unplayed(point: Experiment, curves: Mapping[str, torch.Tensor]) -> bool:
    """Whether nobody plays in a user's game. Without running its file, only the lack of stored curves can tell."""
    return point.game.kind in point.game.files and not curves


def load_state(path: Path) -> Snapshot:
    """A state file or a checkpoint, with everything in it checked."""
    snapshot = Snapshot.load(path)
    saved = snapshot.per_run
    runs = len(snapshot.runs)
    point = snapshot.runs.points[0]
    times = torch.from_numpy(times_of(point))
    with reading(path):
        check_tensor("recent", saved["recent"], torch.uint8, [runs, point.measures.window], (0, 1))
        unplayed = snapshot.played == 0 and is_unplayed(point, snapshot.curves)
        for name in () if unplayed else map(column_of, known_measures(point, point.measures.curves)):
            if name in colour.LATER_MEASURES and snapshot.revision == FIRST_REVISION:
                saved[CURVE + name] = blank_curve(runs, len(times))
            if CURVE + name not in saved:
                raise GpusomError(f"it lacks `{CURVE}{name}`")
        for name, curve in snapshot.curves.items():
            check_tensor(CURVE + name, curve, torch.float64, [runs, len(times)])
            if name == "cs":
                so_far = curve[:, times <= snapshot.played]
                check_tensor("curve.cs", so_far, torch.float64, so_far.shape, (0, 1))
    return snapshot
