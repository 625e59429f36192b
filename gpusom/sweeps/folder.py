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

from gpusom.errors import GpusomError
from gpusom.io import files, held_data
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.fields import Spec, flatten
from gpusom.settings.plan import Plan
from gpusom.settings.revisions import FIRST_REVISION, REVISION, change_since
from gpusom.simulation.inputs import Inputs
from gpusom.sweeps.locks import Locks

Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def new_name() -> str:
    return f"results/{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"


class Folder:
    """`unfinished/` exists from the first write until every run is in the tables."""

    def __init__(self, path: files.AnyPath) -> None:
        self.path = files.as_path(path, "folder")
        self.config = self.path / "config.yaml"
        self.unfinished = self.path / "unfinished"
        self.locks = Locks(self.path)

    @property
    def finished(self) -> bool:
        return (self.path / "runs.parquet").exists() and not self.unfinished.exists()

    def read(self) -> tuple[Plan, dict[str, Any]]:
        """The plan, with its files named as they were typed, and the record of how it was run."""
        if not self.config.is_file():
            raise GpusomError(f"{self.path} holds no gpusom result: it has no config.yaml")
        with files.reading(self.config):
            stored = yaml.load(self.config.read_bytes(), Loader)
            files.check_format(stored.pop("format", None) if isinstance(stored, dict) else None, self.config)
            record = dict(stored.pop("record"))
            held_data.remember_stored(self.path / "data")
            plan = Plan.from_dict(stored)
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
    def claimed(self, plan: Plan, record: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder, which must be empty or else hold this very plan."""
        self._check_holds(plan, record)
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not self._check_holds(plan, record):
                packages = {name: version(name) for name in ("gpusom", "torch", "numba", "numpy")}
                made_by = {"revision": REVISION, "versions": packages}
                stored = {"format": files.FORMAT, **plan.to_dict(), "record": {**record, **made_by}}
                files.write(self.config, yaml.dump(stored, Dumper=_Writer, sort_keys=False, allow_unicode=True))
            self._store_held_arrays(plan)
            if not self.finished:
                self.unfinished.mkdir(exist_ok=True)
            for leftover in list(self.path.rglob(f"{files.PARTIAL}*")):
                leftover.unlink(missing_ok=True)
            yield

    def file(self, kind: str, span: range) -> Path:
        """A "part", a "failed" part, a "checkpoint" or a final "state"."""
        return self._home(kind) / f"{kind}-{span.start:09}-{span.stop:09}.safetensors"

    def spans(self, kind: str) -> list[range]:
        names = sorted(path.name for path in self._home(kind).glob(f"{kind}-*"))
        found = (re.fullmatch(rf"{kind}-([0-9]{{9}})-([0-9]{{9}})\.safetensors", name) for name in names)
        return [range(int(match[1]), int(match[2])) for match in found if match]

    def finish(self) -> None:
        shutil.rmtree(self.unfinished)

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

    def _check_holds(self, plan: Plan, record: Mapping[str, Any]) -> bool:
        """Whether the folder holds the plan already. Anything else in it is refused."""
        if not self.config.exists():
            if self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
                raise GpusomError(f"out={self.path} is not an empty folder, and holds no gpusom experiment")
            return False
        if self.spans("failed") and not any(map(self.spans, ("part", "checkpoint", "state"))):
            return False  # all of it failed, so there is nothing to lose or to mix up
        old_plan, old_record = self.read()
        if key := _first_difference(old_plan, plan):
            advice = "" if self.finished else f"; `gpusom repeat {self.path} out={self.path}` goes on with it"
            raise GpusomError(f"out={self.path} holds another experiment, which differs in {key}{advice}")
        if not self.finished and (change := change_since(old_record["revision"], plan.points)):
            raise GpusomError(
                f"out={self.path} cannot go on under this release, which gives other results: {change}. "
                "Use a new out folder; gpusom.load still opens what is finished"
            )
        if name := self.inputs(old_record).changed_in(self.inputs(record)):
            raise GpusomError(
                f"out={self.path} holds another experiment, which differs in the content of its data files: {name}. "
                "Use a new out folder"
            )
        return True


class _Writer(Dumper):  # type: ignore[misc, valid-type]
    """Writes lists of values on one line."""


for _kind in (list, tuple):
    _Writer.add_representer(_kind, lambda dumper, data: dumper.represent_sequence("tag:yaml.org,2002:seq", data, True))


def _first_difference(old: Plan, new: Plan) -> str | None:
    before = _identity(old)
    after = _identity(new)
    return next((key for key in before | after if before.get(key) != after.get(key)), None)


def _identity(plan: Plan) -> dict[str, Any]:
    settings = {key: value for key, value in plan.to_dict().items() if key not in (*EXECUTION, "study", "derived")}
    return dict(flatten(settings)) | {"the order of its swept keys": list(plan.swept)}
