"""Check that what an output folder holds belongs to its plan, before anything is built on it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import FINITE, check_tensor
from gpusom.measures.catalogue import column_of, known_measures
from gpusom.measures.colour import LATER_MEASURES
from gpusom.measures.success import times_of
from gpusom.settings import Experiment
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.simulation.inputs import Inputs, readings_of, with_paths
from gpusom.simulation.state import is_unplayed, load_state
from gpusom.sweeps import sizing
from gpusom.sweeps.collector import FIXED, Collector
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.footprint import loading_bytes
from gpusom.sweeps.order import Order
from gpusom.sweeps.part import Part
from gpusom.sweeps.pictures import COLUMNS


def load_part(folder: Folder, order: Order, kind: str, span: range) -> Part:
    with _replaceable(folder.file(kind, span)) as path:
        point, _ = _locate(order, span)
        part = Part.load(path, order.numbers)
        if part.span != span or bool(part.failures) != (kind == "failed") or set(part.failures) - {*point.tolist()}:
            raise GpusomError("it holds other runs than its name says")
        settings = order.plan.points[int(point[0])]
        if not (part.failures or (part.finals and is_unplayed(settings, part.curves))):
            _check_names(part.curves, known_measures(settings, settings.measures.curves))
            _check_names(part.finals, known_measures(settings, (*settings.measures.curves, *settings.measures.final)))
            if "cs" in part.finals:
                check_tensor("cs", part.finals["cs"], torch.float64, [len(span)], (0, 1))
        for name, values in part.finals.items():
            check_tensor(name, values, torch.float64, [len(span)])
        for name, values in part.curves.items():
            check_tensor(name, values, torch.float64, [len(span), len(times_of(settings))])
        if part.map_snapshot:
            weights = part.map_snapshot["weights"]
            nodes = [2, settings.map.rows * settings.map.cols]
            check_tensor("weights", weights, torch.float32, [*nodes, _features(weights, settings)], FINITE)
            check_tensor("words", part.map_snapshot["words"], torch.int64, nodes, (-1, 2**62))
        return part


def load_sums(folder: Folder, order: Order) -> Part:
    with _replaceable(folder.sums) as path:
        sums = Part.load(path, order.numbers)
        spans = [range(stage.stop) for stage in order.stages]
        if sums.span not in spans or sums.failures or sums.curves:
            raise GpusomError("it holds other runs than config.yaml asks for")
        for name, values in sums.finals.items():
            check_tensor(name, values, torch.float64, [len(sums.span)])
        for name, values in sums.sums.items():
            points = order.points_of_stage(0 if name.startswith(FIXED) else spans.index(sums.span))
            cells = sum(len(times_of(order.plan.points[point])) for point in points)
            check_tensor(name, values, torch.float64, [cells, 3])
        return sums


def gathered(folder: Folder, order: Order, with_maps: bool) -> Collector:
    """All runs that an unfinished folder holds."""
    collector = Collector(order)
    sums = [load_sums(folder, order)] if folder.sums.exists() else []
    for part in chain(sums, (load_part(folder, order, "part", span) for span in folder.spans("part"))):
        collector.add(part if with_maps else replace(part, map_snapshot={}))
    return collector


def check_unfinished(folder: Folder, order: Order, inputs: Inputs) -> None:
    """Refuse a damaged part or checkpoint at once, and not after hours of play."""
    for span in folder.spans("part"):
        load_part(folder, order, "part", span)
    room = sizing.host_room(order.plan.base).size + sizing.HEADROOM  # all that a worker could find
    for span in folder.spans("checkpoint"):
        if loading_bytes(folder.file("checkpoint", span)) > room:
            continue  # its worker says so, and goes on with the other points
        with _replaceable(folder.file("checkpoint", span)) as path:
            _locate(order, span)
            snapshot = load_state(path)
            found = snapshot.runs
            wanted = order.runs(span)
            if not (
                torch.equal(found.repetition, wanted.repetition)
                and _contents(found, inputs) == _contents(wanted, inputs)
                and snapshot.played <= wanted.points[0].games
            ):
                raise GpusomError("it holds other runs than its name says")
        # Its files now lie elsewhere, or it is of release 0.1.0, which recorded them only for the whole folder.
        if {reading.name for reading in readings_of(wanted.points)} != set(snapshot.inputs.sources):
            replace(snapshot, runs=wanted, inputs=Inputs.of(wanted.points)).save(path)
        del snapshot  # before the next is read


def content_of(point: Experiment, inputs: Inputs) -> Experiment:
    """The point, less where and how often it ran, and with one name for each file wherever that was found."""
    names = {reading.name: inputs.name_of(reading.name) for reading in readings_of([point])}
    paths = {name: inputs.sources[typed].path for name, typed in names.items() if typed in inputs.sources}
    return with_paths([point], paths)[0].replace(
        {key: point.specs()[key].default for key in (*EXECUTION, "repetitions")}
    )


def _contents(runs: Runs, inputs: Inputs) -> list[Experiment]:
    """[run]. The points of a batch are numbered in the plan's order, which may have changed."""
    contents = [content_of(point, inputs) for point in runs.points]
    return [contents[point] for point in runs.point.tolist()]


def check_tables(tables: Mapping[str, pd.DataFrame], plan: Plan, failures: Mapping[int, str]) -> None:
    """The tables of a finished plan have a row for each of its points, runs and times."""
    if set(failures) - set(range(len(plan.points))):
        raise GpusomError("runs.parquet has failures of points that config.yaml does not have")
    points = {number: point for number, point in enumerate(plan.points) if number not in failures}
    rows = {
        "summary": dict.fromkeys(points, 1),
        "runs": {number: point.repetitions for number, point in points.items()},
        "curves": {number: len(times_of(point)) for number, point in points.items()},
    }
    for name, own in (("summary", "runs"), ("runs", "repetition"), ("curves", "game")):
        table = tables[name]
        _check_columns(name, table, ["point", *plan.swept, own])
        if table["point"].value_counts().to_dict() != rows[name]:
            raise GpusomError(f"{name}.parquet has other rows than config.yaml asks for")
        results = [column for column in table if column not in plan.swept and column not in plan.derived]
        stems = {column.rpartition("_")[0] for column in results if column.endswith(("_low", "_high", "_sd"))}
        ends = {"summary": ("", "_low", "_high", "_sd"), "curves": ("", "_low", "_high"), "runs": ()}[name]
        measured = [stem + end for stem in stems for end in ends]
        _check_columns(name, table.select_dtypes("number"), ["point", own, *measured])
    if "pictures" in tables:
        _check_columns("pictures", tables["pictures"], COLUMNS)
        if not set(tables["pictures"]["point"]) <= set(points):
            raise GpusomError("pictures.parquet has other points than config.yaml asks for")
    if len(tables["maps"]):
        _check_columns("maps", tables["maps"], ["agent", "node", "word", "red", "green", "blue"])
        if len(tables["maps"]) != 2 * plan.base.map.rows * plan.base.map.cols:
            raise GpusomError("maps.parquet has other nodes than config.yaml asks for")


@contextmanager
def _replaceable(path: Path) -> Iterator[Path]:
    try:
        with files.reading(path):
            yield path
    except GpusomError as error:
        raise GpusomError(f"{error}; delete it, and its runs are played again") from error


def _locate(order: Order, span: range) -> tuple[torch.Tensor, torch.Tensor]:
    if not any(shape.start <= span.start < span.stop <= shape.stop for shape in order.shapes):
        raise GpusomError("its name is that of no batch of this experiment")
    return order.locate(span)


def _features(weights: torch.Tensor, settings: Experiment) -> int:
    """A table's are known only from its file, which may be gone."""
    return settings.stimuli.source.features or weights.shape[-1]


def _check_names(found: Mapping[str, torch.Tensor], names: Sequence[str]) -> None:
    if missing := [name for name in map(column_of, names) if name not in (*found, *LATER_MEASURES)]:
        raise GpusomError(f"it lacks the measure {missing[0]}")


def _check_columns(name: str, table: pd.DataFrame, columns: Sequence[str]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise GpusomError(f"{name}.parquet lacks the column {missing[0]}")
