"""What a run or a sweep gives, in memory and on disk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import AnyPath
from gpusom.measures.catalogue import LABELS
from gpusom.settings.plan import Plan
from gpusom.settings.revisions import change_since
from gpusom.simulation.inputs import with_paths
from gpusom.simulation.simulation import Simulation
from gpusom.sweeps.audit import check_tables, gathered
from gpusom.sweeps.collector import Collector
from gpusom.sweeps.columns import with_derived_settings, without_means_of_labels
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.order import Order, gaps
from gpusom.sweeps.run_curves import Spool, read_run_curves
from gpusom.sweeps.states import final_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("curves", "summary", "maps", "runs")  # in the order of writing
OPTIONAL_TABLES = ("pictures", "point_maps")  # written before those, unless they are empty


@dataclass(frozen=True, repr=False)
class Result:
    """The tables of a finished experiment or sweep, as `run`, `sweep` and `load` give them."""

    plan: Plan
    record: Mapping[str, Any]  # the engine, device and command
    runs: pd.DataFrame  # a row per run
    curves: pd.DataFrame  # a row per point and time
    summary: pd.DataFrame  # a row per point
    maps: pd.DataFrame  # a row per node of the first run's first two agents
    failures: Mapping[int, str] = field(default_factory=dict)  # by the number of the point
    folder: Path | None = None
    pictures: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row per tile, if the game declares a picture
    point_maps: pd.DataFrame = field(default_factory=pd.DataFrame)  # nodes' words and colours at the first points
    spool: Spool | None = None  # holds `run_curves`, if there is no folder

    @classmethod
    def of(cls, collector: Collector, plan: Plan, record: Mapping[str, Any], folder: Path | None) -> Self:
        tables = with_derived_settings(without_means_of_labels(collector.tables()), plan)
        return cls(plan, record, **tables, failures=collector.failures, folder=folder)

    def __repr__(self) -> str:
        return f"Result of {len(self.runs):,} runs\n{self.summary}"

    def _repr_html_(self) -> str:
        from gpusom.reports.notebook import result_html

        return result_html(self)

    def plot(
        self,
        measure: str | None = None,
        kind: str | None = None,
        x: str | None = None,
        y: str | None = None,
        colour: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> "Figure":
        """A matplotlib figure of a measure: by default, of the first that the study shows, in the kind that suits.

        `kind` is "curves", "lines", "dots", "heat", "scatter" or "maps". `x` and `y` name swept keys. In a scatter
        plot, they and `colour` may name measures too. `where` keeps some points, as `{"game.radius": [0, 1]}` or
        `{"point": 3}` does.
        """
        from gpusom.reports.plotting import plot  # matplotlib is slow to import

        return plot(self, measure, kind, x, y, colour, where)

    def simulation(self, point: int = 0, device: str = "auto", engine: str = "auto") -> Simulation:
        """The final state of all repetitions of a point, to inspect or to play on."""
        if not isinstance(point, int | np.integer) or point not in set(self.summary["point"]):
            raise GpusomError(f"point must be a number in the summary's `point` column, not {point!r}")
        if self.folder is None or not self.plan.points[point].save_state:
            raise GpusomError("this result has no saved state: run it with save_state=true and an out folder")
        state = final_state(Folder(self.folder), self.plan, self.record, point)
        return Simulation.restore(state, device, engine)

    @cached_property
    def run_curves(self) -> pd.DataFrame:
        """With `measures.per_run=true`: a row per point, repetition and game. It is read when first asked for."""
        return read_run_curves(self.spool or self.folder, self.plan, self.record, self.failures)

    @property
    def measures(self) -> list[str]:
        return [name for name in self.summary if f"{name}_sd" in self.summary or name in LABELS]

    def showing(self, measures: Sequence[str]) -> Self:
        """The same, with a report of these measures."""
        if unknown := [name for name in measures if name not in self.measures]:
            raise GpusomError(f"{unknown[0]} was not measured, only {', '.join(self.measures)}")
        study = self.plan.study
        ranked = study.show[:1] if study.rank else ()
        return replace(self, plan=replace(self.plan, study=replace(study, show=(*ranked, *measures))))

    def idle_keys(self) -> list[str]:
        """The swept keys whose values all gave the very same measures."""
        keys = list(self.plan.swept)
        measures = self.measures
        summary = self.summary.drop_duplicates(keys or None)  # a design can have a point twice
        outcome = pd.util.hash_pandas_object(summary[measures], index=False)
        idle = []
        for key in keys if measures else ():
            groups = outcome.groupby(
                [summary[other] for other in keys if other != key] or np.zeros(len(outcome)), dropna=False
            )
            if groups.size().max() > 1 and groups.nunique().max() == 1:
                idle.append(key)
        return idle

    def save(self, folder: Path) -> None:
        write_csv(folder / "summary.csv", self.summary)
        for name in (*(name for name in OPTIONAL_TABLES if len(getattr(self, name))), *TABLES):
            table = getattr(self, name).copy(deep=False)
            table.attrs = {"format": files.FORMAT, "failures": list(self.failures.items())}
            write_table(folder / f"{name}.parquet", table)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        folder = Folder(path)
        plan, record = folder.read(of_tables=True)
        plan = replace(plan, points=with_paths(plan.points, folder.inputs(record).elsewhere()))
        if not (folder.path / "runs.parquet").exists():
            return cls._of_parts(folder, plan, record)
        tables = {name: read_table(folder.path / f"{name}.parquet") for name in TABLES}
        for name in OPTIONAL_TABLES:
            if (folder.path / f"{name}.parquet").exists():
                tables[name] = read_table(folder.path / f"{name}.parquet")
        with files.reading(folder.path):
            failures = dict(tables["runs"].attrs["failures"])
            for table in tables.values():
                table.attrs = {}
            check_tables(tables, plan, failures)
            tables = without_means_of_labels(tables)  # release 0.1.0 stored them
        return cls(plan, record, **tables, failures=failures, folder=folder.path)

    @classmethod
    def _of_parts(cls, folder: Folder, plan: Plan, record: Mapping[str, Any]) -> Self:
        """The points that are complete, in a folder that this release cannot finish, or that lacks only its tables."""
        is_of_another_release = change_since(record["revision"], plan.points)
        if not is_of_another_release and any(gaps(range(plan.runs), folder.done())):
            raise GpusomError(f"{folder.path} is not finished: run its command again with the same out= to go on")
        if not folder.done():
            raise GpusomError(f"{folder.path} was begun by another release, and has no finished runs")
        collector = gathered(folder, Order.of(plan, record), with_maps=not is_of_another_release)
        return cls.of(collector, plan, record, folder.path)


def write_table(path: Path, table: pd.DataFrame) -> None:
    with files.replacing(path) as partial:
        table.to_parquet(partial, index=False, write_page_checksum=True)


def read_table(path: Path) -> pd.DataFrame:
    with files.reading(path):
        return pd.read_parquet(path, page_checksum_verification=True)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    text = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    files.write(path, table.assign(**text).rename(columns=as_text).to_csv(index=False))
