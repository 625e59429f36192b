"""What a run or a sweep gives, in memory and on disk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom import files
from gpusom.errors import GpusomError
from gpusom.files import Place
from gpusom.settings import Experiment
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.plan import Plan
from gpusom.simulation import Simulation
from gpusom.snapshot import Snapshot
from gpusom.sweeps.folder import Folder

TABLES = ("curves", "summary", "maps", "runs")  # in the order of writing


@dataclass(frozen=True, repr=False)
class Result:
    plan: Plan
    record: Mapping[str, Any]  # the engine, device and command
    runs: pd.DataFrame  # a row per run
    curves: pd.DataFrame  # a row per point and time
    summary: pd.DataFrame  # a row per point
    maps: pd.DataFrame  # a row per node of the first run's first two agents
    failures: Mapping[int, str] = field(default_factory=dict)  # by the number of the point
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"Result of {len(self.runs):,} runs\n{self.summary}"

    def simulation(self, point: int = 0, device: str = "auto", engine: str = "auto") -> Simulation:
        """The final state of all repetitions of a point, to inspect or to play on."""
        if self.folder is None or not self.plan.base.save_state:
            raise GpusomError("this result has no saved state: run it with save_state=true and an out folder")
        if point not in set(self.summary["point"]):
            raise GpusomError(f"point must be a number in the summary's `point` column, not {point!r}")
        folder, wanted, parts = Folder(self.folder), _content(self.plan.points[point]), []
        seen = torch.zeros(0, dtype=torch.int64)
        for span in folder.spans("state"):
            snapshot = Snapshot.load(folder.file("state", span))
            keep = snapshot.runs.each(lambda p: _content(p) == wanted, torch.bool)
            if (keep := keep & ~torch.isin(snapshot.runs.repetition, seen)).any():
                parts.append(snapshot.select(keep))
                seen = torch.cat([seen, parts[-1].runs.repetition])
        if len(seen) != self.plan.points[point].repetitions:
            raise GpusomError(f"{self.folder / 'states'} lacks some of the runs of point {point}")
        return Simulation.restore(Snapshot.join(parts), device, engine)

    @property
    def measures(self) -> list[str]:
        return [name for name in self.summary if f"{name}_sd" in self.summary]

    def showing(self, measures: Sequence[str]) -> Self:
        """The same, with a report of these measures."""
        if unknown := [name for name in measures if name not in self.measures]:
            raise GpusomError(f"{unknown[0]} was not measured, only {', '.join(self.measures)}")
        study = self.plan.study
        ranked = study.show[:1] if study.rank else ()
        return replace(self, plan=replace(self.plan, study=replace(study, show=(*ranked, *measures))))

    def idle_keys(self) -> list[str]:
        """The swept keys whose values all gave the very same measures."""
        keys, measures = list(self.plan.swept), self.measures
        outcome, idle = pd.util.hash_pandas_object(self.summary[measures], index=False), []
        for key in keys if measures else ():
            groups = outcome.groupby(
                [self.summary[other] for other in keys if other != key] or np.zeros(len(outcome)), dropna=False
            )
            if groups.size().max() > 1 and groups.nunique().max() == 1:
                idle.append(key)
        return idle

    def save(self, folder: Path) -> None:
        write_csv(folder / "summary.csv", self.summary)
        for name in TABLES:
            table = getattr(self, name).copy(deep=False)
            table.attrs = {"format": files.FORMAT, "failures": list(self.failures.items())}
            with files.replacing(folder / f"{name}.parquet") as partial:
                table.to_parquet(partial, index=False)

    @classmethod
    def load(cls, path: Place) -> Self:
        folder = Folder(Path(path))
        plan, record = folder.read()
        if not (folder.path / "runs.parquet").exists():
            raise GpusomError(f"{folder.path} is not finished: run its command again with the same out= to go on")
        tables = {name: pd.read_parquet(folder.path / f"{name}.parquet") for name in TABLES}
        failures = dict(tables["runs"].attrs["failures"])
        for table in tables.values():
            table.attrs = {}
        return cls(plan, record, **tables, failures=failures, folder=folder.path)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    text = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    files.write(path, table.assign(**text).rename(columns=as_text).to_csv(index=False))


def _content(point: Experiment) -> Experiment:
    return point.replace({key: point.specs()[key].default for key in EXECUTION})
