"""A fit's output folder: what is being fitted, and the trials of each finished round."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from gpusom.api.fitting.space import Values
from gpusom.api.fitting.trials import Score
from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.settings import Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.revisions import REVISION, change_since
from gpusom.simulation.inputs import Inputs
from gpusom.sweeps.locks import Locks

Round = list[tuple[Values, Score]]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config = path / "fit.yaml"

    @contextmanager
    def claimed(self, identity: Mapping[str, Any], points: Sequence[Experiment], inputs: Inputs) -> Iterator[None]:
        """Hold the folder, which must be empty or else hold this very fit. `points` are typical of its trials."""
        self._check_holds(identity, points, inputs)
        self.path.mkdir(parents=True, exist_ok=True)
        with Locks(self.path).as_owner():
            if not self._check_holds(identity, points, inputs):
                stored = {"format": files.FORMAT, "fit": identity, "revision": REVISION, "inputs": inputs.to_dict()}
                files.write(self._config, yaml.safe_dump(stored, sort_keys=False, allow_unicode=True))
            yield

    def read(self, number: int) -> Round:
        """The trials that are stored of this round."""
        path = self._file(number)
        return _read(path) if path.exists() else []

    def read_all(self) -> Round:
        return [trial for path in sorted(self.path.glob("rounds/*.json")) for trial in _read(path)]

    def write(self, number: int, trials: Round) -> None:
        files.write(self._file(number), json.dumps([{"values": values, **score._asdict()} for values, score in trials]))

    def refusal(self, difference: str) -> GpusomError:
        return GpusomError(f"out={self.path} holds another fit, which differs in {difference}. Use a new out folder")

    def _file(self, number: int) -> Path:
        return self.path / "rounds" / f"{number:06}.json"

    def _check_holds(self, identity: Mapping[str, Any], points: Sequence[Experiment], inputs: Inputs) -> bool:
        """Whether the folder holds the fit already. Anything else in it is refused."""
        if not self._config.exists():
            if self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
                raise GpusomError(f"out={self.path} is not an empty folder, and holds no gpusom fit")
            return False
        if not any(self.path.glob("rounds/*.json")):
            return False  # there is nothing to lose or to mix up
        with files.reading(self._config):
            stored = yaml.safe_load(self._config.read_bytes())
            files.check_format(stored.get("format"), self._config)
            before = dict(flatten(stored["fit"]))
            change = change_since(stored["revision"], points)
            changed_file = Inputs.from_dict(stored["inputs"], self._config).changed_in(inputs)
        now = dict(flatten(identity))
        for key in before | now:
            if before.get(key) != now.get(key):
                raise self.refusal(key)
        if change:
            raise self.refusal(f"its release, as {change}")
        if changed_file:
            raise self.refusal(f"the content of {changed_file}")
        return True


def _read(path: Path) -> Round:
    with files.reading(path):
        rows = json.loads(path.read_bytes())
        scores = [Score(float(row["loss"]), row["failure"], dict(row["means"]), int(row["course"])) for row in rows]
        return [(dict(row["values"]), score) for row, score in zip(rows, scores, strict=True)]
