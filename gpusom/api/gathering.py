"""Take in a plan's parts as they are played, and write its outputs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gpusom.io import files
from gpusom.maps.waiting import Bar
from gpusom.reports.tensorboard import replace_points, write_points
from gpusom.simulation import workload
from gpusom.sweeps import growth, run_curves
from gpusom.sweeps.audit import load_part, load_sums
from gpusom.sweeps.collector import Collector
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.part import Part
from gpusom.sweeps.result import OPTIONAL_TABLES, Result
from gpusom.sweeps.traces import trace_file, write_traces


class Gatherer(ExitStack):
    """Feeds parts to the collector in order, and shows each point in TensorBoard once it is complete.

    A sweep that grows leaves the earlier points there until its end, as it does the tables.
    """

    def __init__(self, order: Order, folder: Folder | None, progress: bool) -> None:
        super().__init__()
        self.order = order
        self.folder = folder
        self.collector = Collector(order)
        self._run_curves = None
        if order.plan.base.measures.per_run:
            writer = run_curves.RunCurveWriter(order, folder.unfinished if folder else None)
            self._run_curves = self.enter_context(writer)
        work = sum(point.repetitions * workload.work(point) for point in order.plan.points)
        layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} to go"
        self.bar = Bar(total=work * (1 + 1e-9), disable=not progress, bar_format=layout, leave=False, delay=0.2)
        self._counted: set[range] = set()

    def advance(self, work: float) -> None:
        self.bar.update(min(work, self.bar.total - self.bar.n))

    def add(self, part: Part) -> None:
        points = self.collector.add(part)
        if self._run_curves:
            self._run_curves.add(part)
        if self.folder and points and not self.order.has_grown:
            shown = np.array(points)
            write_points(self.folder.path, self.order.plan, shown, self.collector.summary, self.collector.curves)

    def start_from_sums(self) -> None:
        """The bar then shows only the work that is left."""
        if not (self.folder and self.folder.sums.exists()):
            return
        sums = load_sums(self.folder, self.order)
        self.add(sums)
        growth.keep_earlier_maps(self.collector, self.folder, sums)
        if self._run_curves:
            self._run_curves.add_earlier(self.folder.path / run_curves.FILE)
        left = gaps(range(self.order.plan.runs), [sums.span])
        self.bar.total = sum(map(self._work_of, left)) * (1 + 1e-9)

    def catch_up(self) -> None:
        """Take the stored parts that come next in order."""
        for span, kind in self._stored():
            if span.start <= self.collector.reached < span.stop and self.folder:
                self.add(load_part(self.folder, self.order, kind, span))

    def count_stored(self) -> None:
        for span in {span for span, _ in self._stored()} - self._counted:
            self._counted.add(span)
            self.advance(self._work_of(span))

    def result(self, record: Mapping[str, Any]) -> Result:
        """With a folder, it is written there too."""
        result = Result.of(self.collector, self.order.plan, record, self.folder.path if self.folder else None)
        if self.folder:
            self._write(result, self.folder)
        elif self._run_curves:
            spool = run_curves.Spool()
            self._run_curves.write(spool.file, self.collector)
            return replace(result, spool=spool)
        return result

    def _write(self, result: Result, folder: Folder) -> None:
        from gpusom.reports.page import write_report, write_run_plots  # matplotlib is slow to import

        growth.refuse_to_lose_points(folder, self.collector)
        folder.retire_tables()
        if self._run_curves:  # before the sums, which vouch for it
            with files.replacing(folder.path / run_curves.FILE) as partial:
                self._run_curves.write(partial, self.collector)
        if not result.failures:
            self.collector.as_part().save(folder.sums, self.order.ids)
        for name in OPTIONAL_TABLES:  # the larger sweep may have none
            (folder.path / f"{name}.parquet").unlink(missing_ok=True)
        result.save(folder.path)
        if self.order.has_grown:
            points = result.summary["point"].to_numpy()
            replace_points(folder.path, self.order.plan, points, self.collector.summary, self.collector.curves)
            _remove_outputs_of_study(folder.path)
        write_traces(result, folder.path)
        write_run_plots(result, folder.path)
        write_report(result, folder.path)

    def _work_of(self, span: range) -> float:
        return float(self.order.runs(span).each(workload.work, torch.float64).sum())

    def _stored(self) -> Iterator[tuple[range, str]]:
        found = [(span, kind) for kind in ("part", "failed") if self.folder for span in self.folder.spans(kind)]
        return iter(sorted(found, key=lambda pair: pair[0].start))


def _remove_outputs_of_study(out: Path) -> None:
    """They show the smaller sweep. The larger one writes those again that its own study asks for."""
    from gpusom.reports.run_plots import RUN_PLOTS

    (out / "ranking.csv").unlink(missing_ok=True)
    for name, plot in RUN_PLOTS.items():
        if (drawn := out / "figures" / plot.file).exists():
            for path in (trace_file(out, name), drawn.with_suffix(".pdf"), drawn.with_suffix(".svg"), drawn):
                path.unlink(missing_ok=True)
