"""An output folder: who may write to it, and where things lie in it."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from gpusom import __version__
from gpusom.errors import GpusomError
from gpusom.io import files, held_data
from gpusom.settings.fields import Spec
from gpusom.settings.plan import Plan
from gpusom.settings.revisions import FIRST_REVISION, REVISION, change_since
from gpusom.simulation.inputs import Inputs
from gpusom.sweeps.locks import Locks
from gpusom.sweeps.stages import NotGrowth, Stage, check_stages, earlier_stages, stages_before

Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def new_name() -> str:
    return f"results/{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"


class Folder:
    """`unfinished/` exists from the first write until every run is in the tables.

    While a sweep that has tables grows, they and their `config.yaml` stay as they are. The larger plan lies in
    `unfinished/` until it has been played.
    """

    def __init__(self, path: files.AnyPath) -> None:
        self.path = files.as_path(path, "folder")
        self.config = self.path / "config.yaml"
        self.unfinished = self.path / "unfinished"
        self.sums = self.path / "sums.safetensors"  # all that the tables were made from, for a larger sweep
        self._runs_table = self.path / "runs.parquet"  # the last to be written
        self._larger_config = self.unfinished / "config.yaml"
        self.locks = Locks(self.path)

    @property
    def finished(self) -> bool:
        return self._runs_table.exists() and not self.unfinished.exists()

    @property
    def is_growing(self) -> bool:
        """Whether the tables are those of a smaller plan."""
        return self._runs_table.exists() and self._larger_config.exists()

    def read(self, of_tables: bool = False) -> tuple[Plan, dict[str, Any]]:
        """The latest plan, or that of the tables, with its files named as they were typed; and how it was run."""
        if not self.config.is_file():
            inner = list(self.path.glob("*/config.yaml"))  # as in a fit's folder
            hint = f", though {inner[0].parent} does" if len(inner) == 1 else ""
            raise GpusomError(f"{self.path} holds no gpusom result: it has no config.yaml{hint}")
        is_larger = self._larger_config.exists() and not (of_tables and self.is_growing)
        config = self._larger_config if is_larger else self.config
        with files.reading(config):
            stored = yaml.load(config.read_bytes(), Loader)
            files.check_format(stored.pop("format", None) if isinstance(stored, dict) else None, config)
            record = dict(stored.pop("record"))
            held_data.remember_stored(self.path / "data")
            plan = Plan.from_dict(stored)
            check_stages(earlier_stages(record), plan)
            revision = record.get("revision", FIRST_REVISION)
            record["revision"] = Spec(int, 0, "", FIRST_REVISION).check("record.revision", revision)
            if "inputs" not in record:
                record["inputs"] = Inputs.from_digests(record["data"], plan.points, self.config).to_dict()
            record["inputs"] = self.inputs(record).to_dict()
            return plan, record

    def inputs(self, record: Mapping[str, Any]) -> Inputs:
        return Inputs.from_dict(record["inputs"], self.config)

    def locked(self) -> AbstractContextManager[None]:
        return self.locks.as_owner()

    @contextmanager
    def claimed(self, plan: Plan, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Hold the folder, which must be empty or hold this plan or a part of it. Adds the stages to the record."""
        self._stages_before(plan, record)  # a folder that is refused is not even locked
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            stages, is_stored = self._stages_before(plan, record)
            record = {**record, "stages": [stage._asdict() for stage in stages]} if stages else dict(record)
            if not is_stored:
                self._store_plan(plan, record)
            self._store_held_arrays(plan)
            if not self.finished:
                self.unfinished.mkdir(exist_ok=True)
            for leftover in list(self.path.rglob(f"{files.PARTIAL}*")):
                leftover.unlink(missing_ok=True)
            yield record

    def file(self, kind: str, span: range) -> Path:
        """A "part", a "failed" part, a "checkpoint" or a final "state"."""
        return self._home(kind) / f"{kind}-{span.start:09}-{span.stop:09}.safetensors"

    def spans(self, kind: str) -> list[range]:
        names = sorted(path.name for path in self._home(kind).glob(f"{kind}-*"))
        found = (re.fullmatch(rf"{kind}-([0-9]{{9}})-([0-9]{{9}})\.safetensors", name) for name in names)
        return [range(int(match[1]), int(match[2])) for match in found if match]

    def done(self) -> list[range]:
        """The runs that need not be played again."""
        summed = [range(*files.load_notes(self.sums, "part")["span"])] if self.sums.exists() else []
        return summed + self.spans("part")

    def retire_tables(self) -> None:
        """Make way for those of the larger plan. Until they are written, the sums and the parts hold everything."""
        if self._larger_config.exists():
            self._runs_table.unlink(missing_ok=True)
            self._larger_config.replace(self.config)

    def finish(self) -> None:
        shutil.rmtree(self.unfinished)

    def _store_plan(self, plan: Plan, record: Mapping[str, Any]) -> None:
        if self.finished:  # a growth that was given up may have left states
            earlier_runs = sum(earlier_stages(record)[-1].repetitions)
            for span in (span for span in self.spans("state") if span.start >= earlier_runs):
                self.file("state", span).unlink()
        packages = {"gpusom": __version__} | {name: version(name) for name in ("torch", "numba", "numpy")}
        made_by = {"revision": REVISION, "versions": packages}
        stored = {"format": files.FORMAT, **plan.to_dict(), "record": {**record, **made_by}}
        config = self._larger_config if self._runs_table.exists() or self._larger_config.exists() else self.config
        files.write(config, yaml.dump(stored, Dumper=_Writer, sort_keys=False, allow_unicode=True))

    def _store_held_arrays(self, plan: Plan) -> None:
        """Stimuli, graphs and lexicons that were given in Python, under the names that the settings have for them."""
        keys = [key for key, spec in plan.base.specs().items() if spec.kind is str]
        texts = {text for key in keys for text in plan.varied.get(key, [plan.base[key]])}
        for name in filter(held_data.is_held, texts):
            copy = self.path / "data" / f"{name}.parquet"
            if not copy.exists():
                with files.replacing(copy) as partial:
                    held_data.held(name).to_parquet(partial, write_page_checksum=True)

    def _home(self, kind: str) -> Path:
        return self.path / "states" if kind == "state" else self.unfinished

    def _stages_before(self, plan: Plan, record: Mapping[str, Any]) -> tuple[list[Stage], bool]:
        """The smaller plans that the folder has held, and whether it holds this one already. Any other is refused."""
        if not self.config.exists():
            if self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
                raise GpusomError(f"out={self.path} is not an empty folder, and holds no gpusom experiment")
            return [], False
        has_results = self._runs_table.exists() or self.sums.exists()
        if self.spans("failed") and not (has_results or any(map(self.spans, ("part", "checkpoint", "state")))):
            return [], False  # all of it failed, so there is nothing to lose or to mix up
        old_plan, old_record = self.read()
        try:
            stages = stages_before(plan, old_plan, old_record)
        except NotGrowth as difference:
            advice = "" if self.finished else f"; `gpusom repeat {self.path} out={self.path}` goes on with it"
            raise GpusomError(
                f"out={self.path} holds another experiment, which differs in {difference}{advice}"
            ) from None
        is_stored = len(stages) == len(earlier_stages(old_record))
        if not (self.finished and is_stored) and (change := change_since(old_record["revision"], old_plan.points)):
            raise GpusomError(
                f"out={self.path} cannot go on under this release, which gives other results: {change}. "
                "Use a new out folder; gpusom.load still opens what is finished"
            )
        now = self.inputs(record)
        if not is_stored:  # new points may read other things from the same files
            now = Inputs.of(old_plan.points, now.elsewhere())
        if name := self.inputs(old_record).changed_in(now):
            raise GpusomError(
                f"out={self.path} holds another experiment, which differs in the content of its data files: {name}. "
                "Use a new out folder"
            )
        return stages, is_stored


class _Writer(Dumper):  # type: ignore[misc, valid-type]
    """Writes lists of values on one line."""


for _kind in (list, tuple):
    _Writer.add_representer(_kind, lambda dumper, data: dumper.represent_sequence("tag:yaml.org,2002:seq", data, True))
