"""Find a point's final state among the batches that an output folder keeps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.simulation.snapshot import Snapshot
from gpusom.simulation.state import load_state
from gpusom.sweeps.audit import content_of
from gpusom.sweeps.folder import Folder


def final_state(folder: Folder, plan: Plan, record: Mapping[str, Any], point: int) -> Snapshot:
    """Of all its repetitions. Runs are known by their settings, since a sweep that grows renumbers its points."""
    settings = plan.points[point]
    inputs = folder.inputs(record)
    wanted = content_of(settings, inputs)
    missing = Runs.of(settings).repetition
    parts = []
    for span in folder.spans("state"):
        snapshot = load_state(folder.file("state", span))
        if not snapshot.inputs.sources:  # release 0.1.0 recorded them only for the whole folder
            snapshot = replace(snapshot, inputs=inputs)
        runs = snapshot.runs
        same = torch.tensor([content_of(other, inputs) == wanted for other in runs.points])
        for twin in same.nonzero()[:, 0]:  # a design can have a point twice
            if (keep := (runs.point == twin) & torch.isin(runs.repetition, missing)).any():
                parts.append(snapshot.select(keep))
                missing = missing[~torch.isin(missing, runs.repetition[keep])]
    if len(missing):
        raise GpusomError(f"{folder.path / 'states'} lacks some of the runs of point {point}")
    with files.reading(folder.path / "states"):
        state = Snapshot.join(sorted(parts, key=lambda part: int(part.runs.repetition[0])))
    return replace(state, runs=state.runs.with_points(lambda each: each.replace({"repetitions": len(state.runs)})))
