"""Each run's curves, for `measures.per_run=true`. They are in memory as a whole only when a user asks for them."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.measures.success import times_of
from gpusom.settings.plan import Plan
from gpusom.sweeps.collector import Collector
from gpusom.sweeps.order import Order
from gpusom.sweeps.part import Part
from gpusom.sweeps.stages import earlier_stages

FILE = "run_curves.parquet"
KEYS = ("point", "repetition", "game")
ROWS = 1 << 17  # in memory at a time


class RunCurveWriter(ExitStack):
    """Runs come in the order of play, and the table is in that of the points.

    So each measure has a temporary file, in which every run's curve is written at the place of its rows.
    """

    def __init__(self, order: Order, scratch: Path | None) -> None:
        super().__init__()
        points = order.plan.points
        self._order = order
        self._scratch = scratch
        self._first_repetition = np.array([point.first_repetition for point in points])
        self._lengths = np.array([len(times_of(point)) for point in points])
        self._first_row = np.cumsum([0, *(self._lengths * [point.repetitions for point in points])])
        self._files: dict[str, IO[bytes]] = {}
        self._measured: dict[str, np.ndarray] = {}  # [point]: whether it has this measure

    def add(self, part: Part) -> None:
        """In any order, and a run may come twice."""
        point, repetition = (tensor.numpy() for tensor in self._order.locate(part.span))
        rows = self._row_of(point, repetition)
        for name, curves in part.curves.items():
            self._put(name, point, rows, list(curves.numpy()))

    def add_earlier(self, path: Path) -> None:
        """The table of an earlier stage, which numbered the points in its own way."""
        with files.reading(path), pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as table:
            numbers = self._order.points_of_stage(_stage_of(table.schema_arrow))
            for group in range(table.num_row_groups):
                columns = table.read_row_group(group).to_pandas()
                starts = np.unique(columns["point"], return_index=True)[1]
                point, repetition, game = (columns.pop(key).to_numpy()[starts] for key in KEYS)
                point = numbers[point]
                rows = self._row_of(point, repetition)
                rows[0] += np.searchsorted(times_of(self._order.plan.points[point[0]]), game[0])  # it may be mid-run
                for name, values in columns.items():
                    self._put(name, point, rows, np.split(values.to_numpy(), starts[1:]))

    def write(self, destination: Path | IO[bytes], collector: Collector) -> None:
        names = collector.curve_names
        failed = list(collector.failures)
        fields = [*((key, pa.int64()) for key in KEYS), *((name, pa.float64()) for name in names)]
        schema = pa.schema(fields, {"format": str(files.FORMAT), "stage": str(len(self._order.stages) - 1)})
        with pq.ParquetWriter(destination, schema, write_page_checksum=True) as writer:
            for columns in self._chunks(names):
                if (kept := ~np.isin(columns["point"], failed)).any():
                    writer.write_table(pa.table({name: column[kept] for name, column in columns.items()}, schema))

    def _row_of(self, point: np.ndarray, repetition: np.ndarray) -> np.ndarray:
        return self._first_row[point] + (repetition - self._first_repetition[point]) * self._lengths[point]

    def _put(self, name: str, points: np.ndarray, rows: np.ndarray, pieces: Sequence[np.ndarray]) -> None:
        if name not in self._files:
            self._files[name] = self.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
            self._files[name].truncate(8 * int(self._first_row[-1]))
            self._measured[name] = np.zeros(len(self._lengths), bool)
        self._measured[name][points] = True
        for row, values in zip(rows.tolist(), pieces, strict=True):
            self._files[name].seek(8 * row)
            self._files[name].write(values.tobytes())

    def _chunks(self, names: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, self._first_row[-1], ROWS):
            row = np.arange(start, min(start + ROWS, self._first_row[-1]))
            point = np.searchsorted(self._first_row, row, "right") - 1
            run, time = np.divmod(row - self._first_row[point], self._lengths[point])
            times = [times_of(each) for each in self._order.plan.points[point[0] : point[-1] + 1]]
            first_time = np.cumsum([0, *map(len, times)])
            game = np.concatenate(times)[first_time[point - point[0]] + time]
            columns = {"point": point, "repetition": run + self._first_repetition[point], "game": game}
            for name in names:
                self._files[name].seek(8 * start)
                values = np.frombuffer(self._files[name].read(8 * len(row)))
                columns[name] = np.where(self._measured[name][point], values, np.nan)
            yield columns


class Spool:
    """The table of a result that has no folder, in a temporary file that goes when the result does."""

    def __init__(self, content: bytes = b"") -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.file.write(content)

    def __del__(self) -> None:
        self.file.close()

    def content(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self.content(),)


def read_run_curves(
    source: Spool | Path | None, plan: Plan, record: Mapping[str, Any], failures: Mapping[int, str]
) -> pd.DataFrame:
    """From a spool or an output folder."""
    if source is None or not plan.base.measures.per_run:
        raise GpusomError("this result has no curves of single runs: run it with measures.per_run=true")
    if isinstance(source, Spool):
        return pd.read_parquet(io.BytesIO(source.content()))
    with files.reading(source / FILE):
        table = pd.read_parquet(source / FILE, page_checksum_verification=True)
        rows = {k: point.repetitions * len(times_of(point)) for k, point in enumerate(plan.points) if k not in failures}
        stage = _stage_of(pq.read_schema(source / FILE))
        if stage != len(earlier_stages(record)) or table["point"].value_counts().to_dict() != rows:
            raise GpusomError("it has other runs than this result; if the sweep has grown, load it again")
    return table


def _stage_of(schema: pa.Schema) -> int:
    return int(schema.metadata[b"stage"])
