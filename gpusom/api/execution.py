"""Carry out a plan: play what is left of it, here or in shards, and write its outputs."""

import logging
import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch

from gpusom.api.gathering import Gatherer
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.reports.tensorboard import Live, how_to_watch
from gpusom.settings.plan import Plan
from gpusom.settings.revisions import change_since
from gpusom.simulation import workload
from gpusom.simulation.inputs import Inputs, with_paths
from gpusom.simulation.simulation import Simulation
from gpusom.simulation.validation import check_inputs, own_shaping, warnings_for
from gpusom.sweeps import sizing
from gpusom.sweeps.audit import check_unfinished
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.growth import picture_moved_points, prepare_sums
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.result import Result
from gpusom.sweeps.traces import check_traces
from gpusom.sweeps.worker import Worker

log = logging.getLogger("gpusom")
Launch = Callable[[], None]  # has `play_shard` called for every shard, anywhere, and waits


def execute(
    plan: Plan,
    progress: bool = False,
    command: str = "",
    launch: Launch | None = None,
    paths: Mapping[str, str] | None = None,
    pictures: bool = True,
) -> Result:
    """Everything is checked before anything is written. `paths` says where files lie that are not where named.

    A result that nobody will draw can do without the `pictures` and maps of its first points.
    """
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
    inputs = Inputs.of(plan.points, paths)
    record["inputs"] = inputs.to_dict()
    sizing.check_tables(found)
    engine = None
    allowed = 0
    if not launch:
        engine = choose_engine(base.device, base.engine, workload.workload_of(found.points))
        allowed = sizing.budget(base, engine)
        sizing.check_runs(found, engine)
        record |= {"engine": engine.name, "device": str(engine.device)}
    with folder.claimed(plan, record) if folder else nullcontext(record) as record:
        if folder and folder.finished:
            log.info("%s is finished already.", folder.path)
            return Result.load(folder.path)
        order = Order.of(found, record)
        _announce(found, record, folder)
        if folder:
            check_unfinished(folder, order, inputs)
            prepare_sums(folder, order)
        watch = _watcher(inputs, folder, 0)
        doer = Worker(order, engine, folder, watch=watch, pictures=pictures) if engine else launch
        with Gatherer(order, folder, progress) as gatherer:
            _complete(gatherer, doer, allowed)
            picture_moved_points(gatherer.collector, engine)
            result = gatherer.result(record)
        for key in result.idle_keys():
            log.warning("Sweeping %s changed no result. It may not apply under these settings.", key)
        if folder and not result.failures:
            folder.finish()
        return result


def _announce(plan: Plan, record: Mapping[str, Any], folder: Folder | None) -> None:
    games = sum(point.repetitions * game_of(point).games_of(point) for point in plan.points)
    counts = {"point": len(plan.points), "run": plan.runs, "game": games}
    size = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)
    log.info("Plan: %s. Engine: %s on %s.", size, record["engine"], record["device"])
    for warning in warnings_for(plan.points):
        log.info(warning)
    if folder:
        log.info(how_to_watch(folder.path))


def play_shard(out: str, execution: dict[str, Any], shard: int, shards: int, ticket: str | None = None) -> None:
    """Play one shard's part of the plan in a folder. With several GPUs in sight, shards take one each in turn."""
    folder = Folder(out)
    with folder.locks.as_shard(shard, ticket):
        plan, record = folder.read()
        if change := change_since(record["revision"], plan.points):
            raise GpusomError(f"shard {shard} has a release of gpusom that gives other results: {change}")
        inputs = folder.inputs(record)
        plan = plan.with_execution(execution)
        order = Order.of(replace(plan, points=with_paths(plan.points, inputs.find(plan.points))), record)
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


def _complete(gatherer: Gatherer, doer: Worker | Launch | None, allowed: int) -> None:
    order = gatherer.order
    folder = gatherer.folder
    collector = gatherer.collector
    if folder:
        for span in folder.spans("failed"):
            folder.file("failed", span).unlink()
    with gatherer.bar:
        gatherer.start_from_sums()
        gatherer.count_stored()
        gatherer.catch_up()
        if isinstance(doer, Worker):
            _play_here(gatherer, doer, allowed)
        elif doer:
            _play_elsewhere(gatherer, doer)
    if collector.reached < order.plan.runs and folder:
        left = sum(map(len, gaps(range(order.plan.runs), folder.done())))
        raise GpusomError(f"{left:,} runs did not come back: run the command again with out={folder.path} to go on")
    if len(collector.failures) == len(order.plan.points):
        raise GpusomError(f"{'every point' if order.plan.swept else 'the run'} failed: {collector.failures[0]}")
    for point, cause in collector.failures.items():
        log.warning("Point %d failed (%s): %s", point, order.plan.label(point), cause)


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
