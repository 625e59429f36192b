"""Carry out a plan: play what is left of it, here or in shards, and write its outputs."""

import logging
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.reports.tensorboard import Live, how_to_watch, write_points
from gpusom.settings.plan import Plan
from gpusom.settings.revisions import change_since
from gpusom.simulation import workload
from gpusom.simulation.inputs import Inputs, with_paths
from gpusom.simulation.simulation import Simulation
from gpusom.simulation.validation import check_inputs, own_shaping, warnings_for
from gpusom.sweeps import sizing
from gpusom.sweeps.audit import check_unfinished, load_part
from gpusom.sweeps.collector import Collector
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.part import Part
from gpusom.sweeps.result import Result
from gpusom.sweeps.traces import check_traces, write_traces
from gpusom.sweeps.worker import Worker

log = logging.getLogger("gpusom")
Launch = Callable[[], None]  # has `play_shard` called for every shard, anywhere, and waits


def execute(
    plan: Plan,
    progress: bool = False,
    command: str = "",
    launch: Launch | None = None,
    paths: Mapping[str, str] | None = None,
) -> Result:
    """Everything is checked before anything is written. `paths` says where files lie that are not where named."""
    base = plan.base
    folder = None if base.out is None else Folder(base.out)
    if base.save_state and not folder:
        raise GpusomError("save_state=true needs an out folder")
    paths = paths or {}
    found = replace(plan, points=with_paths(plan.points, paths))
    record: dict[str, Any] = {"engine": base.engine, "device": base.device, "command": command}
    sizing.check_files(found)
    record["data"] = check_inputs(found.points)
    if folder:
        check_traces(found)
    record["shaping"] = own_shaping(found.points)
    order = Order(found, record["shaping"])
    inputs = Inputs.of(plan.points, paths)
    record["inputs"] = inputs.to_dict()
    sizing.check_tables(found)
    worker = None
    allowed = 0
    if not launch:
        engine = choose_engine(base.device, base.engine, workload.workload_of(found.points))
        worker = Worker(order, engine, folder, watch=_watcher(inputs, folder, 0))
        allowed = sizing.budget(base, worker.engine)
        sizing.check_runs(order.plan, worker.engine)
        record |= {"engine": worker.engine.name, "device": str(worker.engine.device)}
    with folder.claimed(plan, record) if folder else nullcontext():
        if folder and folder.finished:
            log.info("%s is finished already.", folder.path)
            return Result.load(folder.path)
        if folder:
            check_unfinished(folder, order, inputs)
        games = sum(point.repetitions * game_of(point).games_of(point) for point in found.points)
        counts = {"point": len(plan.points), "run": plan.runs, "game": games}
        size = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)
        log.info("Plan: %s. Engine: %s on %s.", size, record["engine"], record["device"])
        for warning in warnings_for(found.points):
            log.info(warning)
        if folder:
            log.info(how_to_watch(folder.path))
        return _complete(Gatherer(order, folder, progress), record, worker or launch, allowed)


def play_shard(out: str, execution: dict[str, Any], shard: int, shards: int, ticket: str | None = None) -> None:
    """Play one shard's part of the plan in a folder. With several GPUs in sight, shards take one each in turn."""
    folder = Folder(out)
    with folder.locks.as_shard(shard, ticket):
        plan, record = folder.read()
        if change := change_since(record["revision"], plan.points):
            raise GpusomError(f"shard {shard} has a release of gpusom that gives other results: {change}")
        inputs = folder.inputs(record)
        plan = plan.with_execution(execution)
        order = Order(
            replace(plan, points=with_paths(plan.points, inputs.find(plan.points))), record.get("shaping", ())
        )
        worker = Worker(
            order, _engine_of_shard(order.plan, shard, shards), folder, watch=_watcher(inputs, folder, shard)
        )
        sizing.check_runs(order.plan, worker.engine)
        for _ in worker.parts(worker.batches(order.share(shard, shards), sizing.budget(plan.base, worker.engine))):
            pass


def _engine_of_shard(plan: Plan, shard: int, shards: int) -> Engine:
    share = workload.workload_of(plan.points, [point.repetitions / shards for point in plan.points])
    engine = choose_engine(plan.base.device, plan.base.engine, share)
    if engine.device == torch.device("cuda") and torch.cuda.device_count() > 1:
        return replace(engine, device=torch.device("cuda", shard % torch.cuda.device_count()))
    return engine


def _watcher(inputs: Inputs, folder: Folder | None, shard: int) -> Callable[[Simulation], None]:
    """Shows the batch in play in TensorBoard, and refuses one that began with an edited file."""
    seen = weakref.WeakSet[Simulation]()
    live = Live(folder.path, shard) if folder else None

    def watch(simulation: Simulation) -> None:
        if simulation not in seen:
            seen.add(simulation)
            simulation.find_files()
            if name := inputs.changed_in(simulation.inputs):
                raise GpusomError(f"{name} has changed since the sweep began")
        if live:
            live(simulation)

    return watch


class Gatherer:
    """Feeds parts to the collector in order, and shows each point in TensorBoard once it is complete."""

    def __init__(self, order: Order, folder: Folder | None, progress: bool) -> None:
        self.order = order
        self.folder = folder
        self.collector = Collector(order)
        work = sum(point.repetitions * workload.work(point) for point in order.plan.points)
        layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} to go"
        self.bar = tqdm(total=work * (1 + 1e-9), disable=not progress, bar_format=layout, leave=False, delay=0.2)
        self._counted: set[range] = set()

    def advance(self, work: float) -> None:
        self.bar.update(min(work, self.bar.total - self.bar.n))

    def add(self, part: Part) -> None:
        points = self.collector.add(part)
        if self.folder and points:
            shown = np.array(points)
            write_points(self.folder.path, self.order.plan, shown, self.collector.summary, self.collector.curves)

    def catch_up(self) -> None:
        """Take the stored parts that come next in order."""
        for span, kind in self._stored():
            if span.start <= self.collector.reached < span.stop and self.folder:
                self.add(load_part(self.folder, self.order, kind, span))

    def count_stored(self) -> None:
        for span in {span for span, _ in self._stored()} - self._counted:
            self._counted.add(span)
            self.advance(float(self.order.runs(span).each(workload.work, torch.float64).sum()))

    def _stored(self) -> Iterator[tuple[range, str]]:
        found = [(span, kind) for kind in ("part", "failed") if self.folder for span in self.folder.spans(kind)]
        return iter(sorted(found, key=lambda pair: pair[0].start))


def _complete(gatherer: Gatherer, record: dict[str, Any], doer: Worker | Launch | None, allowed: int) -> Result:
    order = gatherer.order
    folder = gatherer.folder
    collector = gatherer.collector
    if folder:
        for span in folder.spans("failed"):
            folder.file("failed", span).unlink()
    with gatherer.bar:
        gatherer.count_stored()
        gatherer.catch_up()
        if isinstance(doer, Worker):
            _play_here(gatherer, doer, allowed)
        elif doer:
            _play_elsewhere(gatherer, doer)
    if collector.reached < order.plan.runs and folder:
        left = sum(map(len, gaps(range(order.plan.runs), folder.spans("part"))))
        raise GpusomError(f"{left:,} runs did not come back: run the command again with out={folder.path} to go on")
    if len(collector.failures) == len(order.plan.points):
        raise GpusomError(f"{'every point' if order.plan.swept else 'the run'} failed: {collector.failures[0]}")
    for point, cause in collector.failures.items():
        log.warning("Point %d failed (%s): %s", point, order.plan.label(point), cause)
    result = Result.of(collector, order.plan, record, folder.path if folder else None)
    for key in result.idle_keys():
        log.warning("Sweeping %s changed no result. It may not apply under these settings.", key)
    if folder:
        from gpusom.reports.page import write_report, write_run_plots  # matplotlib is slow to import

        result.save(folder.path)
        write_traces(result, folder.path)
        write_run_plots(result, folder.path)
        write_report(result, folder.path)
        if not result.failures:
            folder.finish()
    return result


def _play_here(gatherer: Gatherer, worker: Worker, allowed: int) -> None:
    worker.progress = gatherer.advance
    for part in worker.parts(worker.batches(gatherer.order.shapes, allowed)):
        gatherer.add(part)
        gatherer.catch_up()


def _play_elsewhere(gatherer: Gatherer, launch: Launch) -> None:
    """Launchers want the main thread, so another one follows their progress."""
    locks = Folder(str(gatherer.order.plan.base.out)).locks
    locks.admit_shards()
    with ThreadPoolExecutor(1) as pool:
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(1):
                gatherer.count_stored()
                gatherer.catch_up()

        following = pool.submit(follow)
        try:
            launch()
            locks.wait_for_shards()  # a launcher may return at the first that is lost
        finally:
            stop.set()
        following.result()
    gatherer.catch_up()
