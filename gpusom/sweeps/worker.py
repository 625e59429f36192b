"""Play ranges of runs, batch by batch."""

import logging
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch

from gpusom.errors import ModelError, describe
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine
from gpusom.settings.runs import Runs
from gpusom.simulation import workload
from gpusom.simulation.simulation import Simulation, cap_of
from gpusom.simulation.state import load_state
from gpusom.sweeps import sizing
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.footprint import batch_need, loading_bytes
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.part import Part, map_snapshot
from gpusom.sweeps.pictures import pictures_of

log = logging.getLogger("gpusom")
SAVING_SHARE = 0.1  # of the time, at most, however large the state
PLACES_PER_GAME = 8  # in a lexicon's pool: a generous guess, until some games have shown better
TOO_LARGE = (MemoryError, torch.OutOfMemoryError)


class Checkpoints:
    """Those of one batch. Without a path, there are none."""

    def __init__(self, path: Path | None, seconds: float) -> None:
        self._path = path
        self._seconds = seconds
        self._next = time.monotonic() + seconds
        self._played = -1  # in the one that is stored

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, simulation: Simulation) -> None:
        if self._path and simulation.played != self._played:
            began = time.monotonic()
            simulation.save(self._path)
            self._played = simulation.played
            self._next = began + max(self._seconds, (time.monotonic() - began) / SAVING_SHARE)

    def resume(self, engine: Engine) -> Simulation | None:
        if not (self._path and self._path.exists()):
            return None
        cap.require(loading_bytes(self._path), cap.HOST, "reading the checkpoint")
        simulation = Simulation.restore(load_state(self._path), str(engine.device), engine.name)
        self._played = simulation.played
        return simulation


@dataclass
class Worker:
    order: Order
    engine: Engine
    folder: Folder | None
    progress: Callable[[float], None] = lambda _: None  # told of each further amount of `workload.work`
    watch: Callable[[Simulation], None] = lambda _: None  # shown the batch in play, now and then
    pictures: bool = True  # whether the first points' pictures and maps are kept
    _too_large: dict[int, str] = field(default_factory=dict)  # points of which one run alone did not fit, and why

    def batches(self, spans: Iterable[range], allowed: int) -> list[range]:
        """What is left to do of these spans, each of one shape. A batch with a checkpoint stays as it was."""
        done = self.folder.done() if self.folder else []
        begun = self.folder.spans("checkpoint") if self.folder else []
        allowed = sizing.left_for_batches(self.order.plan, allowed, self.engine)
        batches = []
        for gap in (gap for span in spans for gap in gaps(span, done)):
            resumed = _outermost([span for span in begun if span.start >= gap.start and span.stop <= gap.stop])
            size = sizing.batch_size(self.order.runs(gap[:1]).points[0], allowed, self.engine)
            batches += resumed
            batches += [rest[k : k + size] for rest in gaps(gap, resumed) for k in range(0, len(rest), size)]
        return sorted(batches, key=lambda span: span.start)

    def parts(self, batches: Iterable[range]) -> Iterator[Part]:
        """A batch that does not fit is halved, and each half has checkpoints of its own."""
        for span in batches:
            with cap.capped(cap_of(self.order.plan.base, self.engine.device.type == "cuda")):
                part = self._part(span)
            if part is None:
                cap.release()
                yield from self.parts([span[: len(span) // 2], span[len(span) // 2 :]])
                continue
            if self.folder:
                part.save(self.folder.file("failed" if part.failures else "part", span), self.order.ids)
                if self._too_large.keys().isdisjoint(part.failures):
                    self.folder.file("checkpoint", span).unlink(missing_ok=True)
            yield part

    def _part(self, span: range) -> Part | None:
        """None if there is no room for these runs together."""
        point, repetition = self.order.locate(span)
        hopeless = torch.isin(point, point.new_tensor(list(self._too_large)))
        part = Part(span, failures={number: self._too_large[number] for number in point[hopeless].tolist()})
        try:
            if not hopeless.all():
                self._attempt(part, (~hopeless).nonzero()[:, 0], point, repetition)
        except TOO_LARGE as error:
            log.debug("A batch did not fit.", exc_info=True)
            if len(span) > 1:
                return None
            cause = f"{describe(error)}. {self._advice(span)}"
            part.failures[int(point)] = cause
            self._too_large[int(point)] = cause
        return part

    def _advice(self, span: range) -> str:
        if self.folder and self.folder.file("checkpoint", span).exists():
            return f"Run it again with more memory and out={self.folder.path}, to go on from its checkpoint"
        return "It needs more memory"

    def _attempt(self, part: Part, places: torch.Tensor, point: torch.Tensor, repetition: torch.Tensor) -> None:
        """Play the runs at these places. If that fails, halve them until the points at fault are found."""
        try:
            self._play(part, places, Runs(self.order.plan.points, point, repetition)[places])
            return
        except (OSError, *TOO_LARGE):
            raise  # a full disk is no point's fault, and nor need a full memory be
        except Exception as error:
            log.debug("A batch failed.", exc_info=True)
            cause = describe(error)
            of_all = isinstance(error, ModelError)
        points = point[places].unique()
        if of_all or len(points) == 1:
            part.failures |= dict.fromkeys(points.tolist(), cause)
            return
        for half in points.chunk(2):
            self._attempt(part, places[torch.isin(point[places], half)], point, repetition)

    def _play(self, part: Part, places: torch.Tensor, runs: Runs) -> None:
        settings = runs.points[0]
        need = batch_need(runs, self.engine)
        cap.require(need.size, self.engine.device, need.what)
        whole = self.folder if len(places) == len(part.span) else None
        path = whole.file("checkpoint", part.span) if whole else None
        checkpoints = Checkpoints(path, settings.checkpoint_seconds)
        simulation = self._start(runs, checkpoints)
        self._play_games(simulation, checkpoints)
        try:
            part.record(places, simulation.measure(), simulation.curves)
            if part.span[int(places[0])] == self.order.first_run and simulation.games.game.concepts:
                part.map_snapshot = map_snapshot(simulation)
                part.snapshot_run = self.order.first_run
            if self.pictures:
                part.pictures |= pictures_of(simulation, self.order.locate(part.span)[0][places])
        except TOO_LARGE as error:
            if len(runs) == 1:
                traceback.clear_frames(error.__traceback__)  # they hold the measures' tensors
                checkpoints.save(simulation)
            raise
        if self.folder and any(point.save_state for point in runs.points):
            span = range(part.span[int(places[0])], part.span[int(places[-1])] + 1)
            simulation.save(self.folder.file("state", span))

    def _play_games(self, simulation: Simulation, checkpoints: Checkpoints) -> None:
        """A lexicon runs out of room in the middle of a chunk. So a lone run is saved before that may happen."""
        settings = simulation.runs.points[0]
        lexicon = simulation.lexicon
        growth = PLACES_PER_GAME * min(simulation.chunk, settings.games) // lexicon.lanes
        if simulation.games.game.play is None:
            self.progress(settings.games * lexicon.runs * workload.game_work(settings))
        while simulation.played < simulation.games.game.games_of(settings):
            if checkpoints.due or (lexicon.runs == 1 and lexicon.might_outgrow(growth)):
                checkpoints.save(simulation)
            rest = settings.games - simulation.played
            games = rest if simulation.games.stopped.all() else min(simulation.chunk, rest)
            used = lexicon.used
            self.watch(simulation.advance(games))
            self.progress(games * lexicon.runs * workload.game_work(settings))
            growth = 2 * (lexicon.used - used)

    def _start(self, runs: Runs, checkpoints: Checkpoints) -> Simulation:
        training = float(runs.each(workload.training_work, torch.float64).sum())
        if simulation := checkpoints.resume(self.engine):
            log.info("Going on from game %s.", f"{simulation.played:,}")
            self.progress(training + simulation.played * len(runs) * workload.game_work(runs.points[0]))
            return simulation
        return Simulation(runs, progress=lambda done: self.progress(done * training), engine=self.engine)


def _outermost(spans: list[range]) -> list[range]:
    """A batch that was halved leaves its checkpoint beside those of its halves."""
    kept: list[range] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.stop)):
        if not kept or span.start >= kept[-1].stop:
            kept.append(span)
    return kept
