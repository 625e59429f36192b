"""An output folder: who may write to it, and where things lie in it."""

import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import yaml

from gpusom import files, held_data
from gpusom.errors import GpusomError
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Plan

Loader, Dumper = getattr(yaml, "CSafeLoader", yaml.SafeLoader), getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def new_name() -> str:
    return f"results/{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"


class Folder:
    """`unfinished/` exists from the first write until every run is in the tables."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config, self.unfinished = self.path / "config.yaml", self.path / "unfinished"

    @property
    def finished(self) -> bool:
        return (self.path / "runs.parquet").exists() and not self.unfinished.exists()

    def read(self) -> tuple[Plan, dict[str, Any]]:
        """The plan, and the record of how it was run."""
        try:
            stored = yaml.load(self.config.read_bytes(), Loader)
        except (OSError, yaml.YAMLError) as error:
            raise GpusomError(f"{self.path} holds no gpusom result: {' '.join(str(error).split())}") from error
        files.check_format(stored.pop("format", None) if isinstance(stored, dict) else None, self.config)
        record = stored.pop("record")
        held_data.remember_stored(self.path / "data")
        return Plan.from_dict(stored), record

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system frees the lock if its holder is killed."""
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise GpusomError(f"out={self.path} is in use by another process") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def claimed(self, plan: Plan, record: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder, which must be empty or else hold this very plan."""
        self._check_holds(plan, record)
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not self._check_holds(plan, record):
                packages = {name: version(name) for name in ("gpusom", "torch", "numba", "numpy")}
                stored = {"format": files.FORMAT, **plan.to_dict(), "record": {**record, "versions": packages}}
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
        found = sorted(self._home(kind).glob(f"{kind}-*-*.safetensors"))
        return [range(*map(int, path.stem.split("-")[1:])) for path in found]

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
                    held_data.held(name).to_parquet(partial)

    def _home(self, kind: str) -> Path:
        return self.path / "states" if kind == "state" else self.unfinished

    def _check_holds(self, plan: Plan, record: Mapping[str, Any]) -> bool:
        """Whether the folder holds the plan already. Anything else in it is refused."""
        if not self.config.exists():
            if self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
                raise GpusomError(f"out={self.path} is not an empty folder, and holds no gpusom experiment")
            return False
        old, new = _identity(*self.read()), _identity(plan, record)
        for key in old | new:
            if old.get(key) != new.get(key):
                raise GpusomError(f"out={self.path} holds another experiment, which differs in {key}")
        return True


class _Writer(Dumper):  # type: ignore[misc, valid-type]
    """Writes lists of values on one line."""


for _kind in (list, tuple):
    _Writer.add_representer(_kind, lambda dumper, data: dumper.represent_sequence("tag:yaml.org,2002:seq", data, True))


def _identity(plan: Plan, record: Mapping[str, Any]) -> dict[str, Any]:
    settings = {key: value for key, value in plan.to_dict().items() if key not in (*EXECUTION, "study")}
    data = {"the content of its data files": sorted(record["data"])}
    return dict(flatten(settings)) | {"the order of its swept keys": list(plan.swept)} | data
