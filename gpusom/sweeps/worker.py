"""Play ranges of runs, batch by batch."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from gpusom.errors import describe
from gpusom.kernels.engine import Engine
from gpusom.runs import Runs
from gpusom.simulation import Simulation
from gpusom.snapshot import Snapshot
from gpusom.sweeps import sizing
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.part import Part, portrait
from gpusom.tasks import TASKS, perform

log = logging.getLogger("gpusom")
SAVING_SHARE = 0.1  # of the time, at most, however large the state


@dataclass
class Worker:
    order: Order
    engine: Engine
    folder: Folder | None
    progress: Callable[[float], None] = lambda _: None  # told of each further amount of `sizing.work`
    watch: Callable[[Simulation], None] = lambda _: None  # shown the batch in play, now and then

    def batches(self, spans: Iterable[range], allowed: int) -> list[range]:
        """What is left to do of these spans, each of one shape. A batch with a checkpoint stays as it was."""
        done = self.folder.spans("part") if self.folder else []
        begun = self.folder.spans("checkpoint") if self.folder else []
        batches = []
        for gap in (gap for span in spans for gap in gaps(span, done)):
            resumed = [span for span in begun if span.start >= gap.start and span.stop <= gap.stop]
            size = sizing.batch_size(self.order.runs(gap[:1]).points[0], allowed, self.engine)
            batches += resumed
            batches += [rest[k : k + size] for rest in gaps(gap, resumed) for k in range(0, len(rest), size)]
        return sorted(batches, key=lambda span: span.start)

    def parts(self, batches: Iterable[range]) -> Iterator[Part]:
        for span in batches:
            part = Part(span)
            self._attempt(part, torch.arange(len(span)), *self.order.locate(span))
            if self.folder:
                part.save(self.folder.file("failed" if part.failures else "part", span))
                self.folder.file("checkpoint", span).unlink(missing_ok=True)
            yield part

    def _attempt(self, part: Part, places: torch.Tensor, point: torch.Tensor, repetition: torch.Tensor) -> None:
        """Play the runs at these places. If that fails, halve them until they fit or the points at fault are found."""
        try:
            self._play(part, places, Runs(self.order.plan.points, point, repetition)[places])
            return
        except OSError:
            raise  # a full disk is no point's fault
        except Exception as error:
            log.debug("A batch failed.", exc_info=True)
            cause, too_large = describe(error), isinstance(error, MemoryError | torch.OutOfMemoryError)
        points = point[places].unique()
        if len(points) > 1:
            halves = [places[torch.isin(point[places], half)] for half in points.chunk(2)]
        elif too_large and len(places) > 1:
            halves = list(places.chunk(2))
        else:
            halves, part.failures[int(points)] = [], cause
        for half in halves:
            self._attempt(part, half, point, repetition)

    def _play(self, part: Part, places: torch.Tensor, runs: Runs) -> None:
        settings = runs.points[0]
        if settings.task in TASKS:
            part.record(places, perform(runs, self.engine), {})
            self.progress(float(runs.each(sizing.work, torch.float64).sum()))
            return
        whole = self.folder if len(places) == len(part.span) else None
        checkpoint = whole.file("checkpoint", part.span) if whole else None
        simulation, due = self._start(runs, checkpoint)
        while simulation.played < settings.games:
            if checkpoint and time.monotonic() >= due:
                began = time.monotonic()
                simulation.save(checkpoint)
                due = began + max(settings.checkpoint_seconds, (time.monotonic() - began) / SAVING_SHARE)
            rest = settings.games - simulation.played
            games = rest if simulation.games.stopped.all() else min(simulation.stretch, rest)
            self.watch(simulation.advance(games))
            self.progress(games * len(runs) * sizing.game_work(settings))
        part.record(places, simulation.measure(), simulation.curves)
        if part.span[int(places[0])] == 0:
            part.portrait = portrait(simulation)
        if self.folder and settings.save_state:
            span = range(part.span[int(places[0])], part.span[int(places[-1])] + 1)
            simulation.save(self.folder.file("state", span))

    def _start(self, runs: Runs, checkpoint: Path | None) -> tuple[Simulation, float]:
        """The simulation, and when its next checkpoint is due."""
        due = time.monotonic() + runs.points[0].checkpoint_seconds
        training = float(runs.each(sizing.training_work, torch.float64).sum())
        if checkpoint and checkpoint.exists():
            simulation = Simulation.restore(Snapshot.load(checkpoint), str(self.engine.device), self.engine.name)
            log.info("Going on from game %s.", f"{simulation.played:,}")
            self.progress(training + simulation.played * len(runs) * sizing.game_work(runs.points[0]))
            return simulation, due
        return Simulation(runs, progress=lambda done: self.progress(done * training)), due
