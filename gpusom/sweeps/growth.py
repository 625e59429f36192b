"""Build on what an output folder has gathered, when its sweep grows."""

import logging

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.settings.revisions import FIRST_REVISION
from gpusom.settings.runs import Runs
from gpusom.simulation.simulation import Simulation, cap_of
from gpusom.simulation.workload import engine_for
from gpusom.sweeps import pictures, run_curves
from gpusom.sweeps.audit import load_sums
from gpusom.sweeps.collector import FIXED, Collector
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.part import Measured, Part, map_snapshot
from gpusom.sweeps.result import Result, read_table
from gpusom.sweeps.stages import earlier_stages

log = logging.getLogger("gpusom")


def prepare_sums(folder: Folder, order: Order) -> None:
    """Afterwards the folder has sums only if this plan can build on them."""
    if folder.is_growing and not folder.sums.exists() and not _has_first_parts(folder, order):
        _, record = folder.read(of_tables=True)
        if record["revision"] == FIRST_REVISION and not (earlier := Result.load(folder.path)).failures:
            _sums_from_tables(earlier, order).save(folder.sums, order.ids)
    if folder.sums.exists() and (reason := _why_useless(load_sums(folder, order), folder, order)):
        log.warning("The earlier runs are played again: %s.", reason)
        folder.sums.unlink()
    if order.has_grown:
        left = sum(map(len, gaps(range(order.plan.runs), folder.done())))
        log.info("The sweep grows: %s runs are stored, and %s are to play.", f"{order.plan.runs - left:,}", f"{left:,}")


def keep_earlier_maps(collector: Collector, folder: Folder, sums: Part) -> None:
    """Sums that were made from tables have no weights, and the first point's table is still the right one."""
    order = collector.order
    has_kept_place = order.first_run == 0 and 0 not in order.moved_up()
    if not sums.map_snapshot and has_kept_place and (folder.path / "maps.parquet").exists():
        collector.earlier_maps = read_table(folder.path / "maps.parquet")
        collector.earlier_maps.attrs = {}


def picture_moved_points(collector: Collector, engine: Engine | None) -> None:
    """Only the first points' maps and pictures are kept. One that has moved among them plays its first run again."""
    for number in collector.order.moved_up().tolist():
        point = collector.plan.points[number]
        if number in collector.failures:
            continue
        game = game_of(point)
        lacks_picture = number < pictures.most_pictured(game, point.map) and number not in collector.pictures
        lacks_maps = number == 0 and game.concepts and not collector.map_snapshot
        if lacks_picture or lacks_maps:
            simulation = _first_run(point, engine)
            collector.pictures |= pictures.pictures_of(simulation, torch.tensor([number]))
            if lacks_maps:
                collector.map_snapshot = map_snapshot(simulation)


def refuse_to_lose_points(folder: Folder, collector: Collector) -> None:
    """A point that fails is left out of the tables, which must not cost the runs that they already have of it."""
    if not (folder.is_growing and collector.failures):
        return
    order = collector.order
    earlier = Result.load(folder.path)
    shown = order.points_of_stage(len(earlier_stages(earlier.record)))[earlier.summary["point"]]
    if lost := sorted(set(collector.failures).intersection(shown.tolist())):
        raise GpusomError(
            f"point {lost[0]} ({order.plan.label(lost[0])}) failed, so {folder.path} keeps its earlier tables: "
            f"{collector.failures[lost[0]]}"
        )


def _first_run(point: Experiment, engine: Engine | None) -> Simulation:
    """A command that launches shards has no engine, and may lack their device."""
    runs = Runs.of(point)[:1]
    engine = engine or engine_for(runs, "auto", "auto")
    with cap.capped(cap_of(point, engine.device.type == "cuda")):
        return Simulation(runs, engine=engine).advance()


def _has_first_parts(folder: Folder, order: Order) -> bool:
    return not any(gaps(order.stages[0], folder.spans("part")))


def _why_useless(sums: Part, folder: Folder, order: Order) -> str | None:
    if order.plan.base.measures.per_run and not (folder.path / run_curves.FILE).exists():
        return f"{run_curves.FILE} is gone"
    if order.has_grown and any(name.startswith(FIXED) for name in sums.sums):
        later, _ = order.locate(range(order.stages[0].stop, order.plan.runs))
        if np.isin(later, order.points_of_stage(0)).any():
            return "release 0.1.0 kept only the means of their curves, to which no repetition can be added exactly"
    return None


def _sums_from_tables(earlier: Result, order: Order) -> Part:
    """Release 0.1.0 kept each run's final measures, but of the curves only their means and intervals."""
    span = order.stages[0]
    point, repetition = (tensor.numpy() for tensor in order.locate(span))
    runs = earlier.runs.set_index(["point", "repetition"]).reindex(
        pd.MultiIndex.from_arrays([order.ids[point], repetition])
    )
    finals = {name: torch.tensor(runs[name].to_numpy(float)) for name in earlier.measures}
    curves = earlier.curves
    names = [name for name in earlier.measures if f"{name}_low" in curves]
    sums = {FIXED + name: torch.tensor(curves[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)) for name in names}
    return Part(span, finals, sums=sums, measured=[Measured(span.start, span.stop, list(finals), names)])
