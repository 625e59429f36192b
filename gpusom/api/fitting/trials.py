"""Play trials as one sweep, and take the loss of each."""

import logging
import math
import numbers
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpusom.api.execution import execute
from gpusom.errors import GpusomError
from gpusom.measures.catalogue import column_of
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan
from gpusom.sweeps.result import Result


@dataclass(frozen=True)
class Trial:
    """What a fit's loss is given: the settings of one trial, and its rows of a `Result`'s tables."""

    _result: Result = field(repr=False)
    _point: int = field(repr=False)

    @property
    def settings(self) -> Experiment:
        """All of them, as in `trial.settings["game.radius"]`."""
        return self._result.plan.points[self._point]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its final measures."""
        return self._rows_of(self._result.runs)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each time, with the `game` and the means over the runs."""
        return self._rows_of(self._result.curves)

    @cached_property
    def run_curves(self) -> pd.DataFrame:
        """A row for each run and time. It needs `measures.per_run=true`."""
        table = self._result.run_curves
        return table[table["point"] == self._point].reset_index(drop=True)

    @cached_property
    def summary(self) -> pd.Series:
        """Each final measure's mean, interval and deviation."""
        return self._rows_of(self._result.summary).iloc[0]

    def _rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[_span_of(self._point, table["point"].to_numpy())].reset_index(drop=True)


Loss = Callable[[Trial], float]


class Score(NamedTuple):
    loss: float  # NaN if the trial failed
    failure: str | None = None
    means: Mapping[str, float] = {}
    course: int = 0  # a checksum of its CS curve


def mean_of(measure: str, target: float | None = None) -> Loss:
    """The mean over all runs, or its distance from a target. A run without a value is never left out to its gain."""

    def loss(trial: Trial) -> float:
        mean = float(trial.runs[column_of(measure)].to_numpy().mean())
        return mean if target is None else abs(mean - target)

    return loss


def scores_of(points: Sequence[Experiment], loss: Loss) -> list[Score]:
    """If the sweep is refused, it is halved until the points at fault are found."""
    if not points:
        return []
    try:
        with _without_log():
            result = execute(Plan(points), pictures=False)
    except GpusomError as error:
        if len(points) == 1:
            return [Score(math.nan, str(error))]
        half = len(points) // 2
        return scores_of(points[:half], loss) + scores_of(points[half:], loss)
    return scores_in(result, loss)


def scores_in(result: Result, loss: Loss) -> list[Score]:
    """For each point of its plan."""
    scores = {point: Score(math.nan, cause) for point, cause in result.failures.items()}
    all_means: Any = result.summary[result.measures].to_dict("records")
    curve_points = result.curves["point"].to_numpy()
    cs = result.curves["cs"].to_numpy()
    for point, means in zip(result.summary["point"], all_means, strict=True):
        value = _as_number(loss(Trial(result, point)))
        if math.isfinite(value):
            scores[point] = Score(value, None, means, zlib.crc32(cs[_span_of(point, curve_points)].tobytes()))
        else:
            scores[point] = Score(math.nan, f"the loss is {value}", means)
    return [scores[point] for point in range(len(result.plan.points))]


def _span_of(point: int, points: np.ndarray) -> slice:
    """Its rows in a table whose `point` column this is."""
    return slice(*np.searchsorted(points, [point, point + 1]))


def _as_number(value: object) -> float:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise GpusomError(f"the loss must give one number, not a {type(value).__name__}")
    return float(value)


@contextmanager
def _without_log() -> Iterator[None]:
    """Each round would announce its plan, and its failures under numbers that are not those of the trials."""
    log = logging.getLogger("gpusom")

    def is_for_debugging(record: logging.LogRecord) -> bool:
        return record.levelno < logging.INFO

    log.addFilter(is_for_debugging)
    try:
        yield
    finally:
        log.removeFilter(is_for_debugging)
