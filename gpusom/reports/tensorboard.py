"""Event files. TensorBoard goes blank beyond 500 folders, so their number is bounded."""

import random
import re
import shlex
import shutil
import struct
import sys
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import pandas as pd
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.custom_scalar import metadata as custom_scalar
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.util.tensor_util import make_tensor_proto

from gpusom.io import files
from gpusom.measures.catalogue import LABELS
from gpusom.reports.labels import short_keys, short_texts
from gpusom.settings.plan import Plan, show
from gpusom.simulation.simulation import Simulation

FOLDERS = 400  # points with a folder, and so with a row in HParams
MORE_POINTS = 1600  # further points, whose curves share one folder
LIVE_SHARDS = 8
Table = Callable[[np.ndarray], pd.DataFrame]


def command_for(out: Path) -> str:
    """What opens the folder in TensorBoard."""
    beside = Path(sys.executable).with_name("tensorboard")
    # After `make run`, the environment is not activated.
    program = str(beside) if beside.exists() and shutil.which("tensorboard") != str(beside) else "tensorboard"
    return shlex.join([program, "--logdir", str(out / "tensorboard")])


def how_to_watch(out: Path) -> str:
    return (
        f"To watch live: {command_for(out)}\n"
        '  Tick "Reload data" under the gear in its top bar. live/cs is the batch in play, cs the finished points.'
    )


def write_points(out: Path, plan: Plan, points: np.ndarray, summary: Table, curves: Table, again: bool = False) -> None:
    """A folder for each of these points that has one: its curves with their bands, and its settings."""
    points = points[np.isin(points, _shown(len(plan.points))[:FOLDERS])]
    if not len(points):
        return
    names = _names(plan)
    table = summary(points).set_index("point")
    finals = {name: table[name].to_dict() for name in measures_in(table)}
    for point, columns in _by_point(curves(points)):
        folder = out / "tensorboard" / names[point]
        if not again and any(folder.glob("events.out.tfevents.*")):
            continue  # an earlier attempt completed it
        bands = _scalars(columns.pop("game"), {_tag(name): values for name, values in columns.items()})
        events = []
        if plan.swept:
            values = {key: _plain(column[point]) for key, column in plan.swept.items()}
            events.append(_event(hparams.hparams_pb(values, trial_id=names[point].split()[0])))
        last = {_tag(name): [values[point]] for name, values in finals.items() if name not in columns}
        events += _scalars([plan.points[point].games], last)
        _write(folder, chain(bands, events))


def replace_points(out: Path, plan: Plan, points: np.ndarray, summary: Table, curves: Table) -> None:
    """For folders that show other numbers or fewer runs, as the sweep has grown, or that an earlier release named."""
    wanted = set(_names(plan).values())
    for folder in filter(Path.is_dir, list(out.glob("tensorboard/*"))):
        is_ours = all(file.name.startswith("events.out.tfevents.gpusom") for file in folder.iterdir())
        if is_ours and folder.name not in wanted and not folder.name.startswith("live-"):
            shutil.rmtree(folder)
    write_points(out, plan, points, summary, curves, again=True)


def write_overview(
    out: Path, plan: Plan, summary: pd.DataFrame, curves: pd.DataFrame, images: Mapping[str, bytes]
) -> None:
    """The figures, the columns of HParams, the layout of the bands, and the points that have no folder."""
    points = summary["point"].to_numpy()
    if not all((out / "tensorboard" / name).is_dir() for point, name in _names(plan).items() if point in points):
        replace_points(out, plan, points, partial(_rows_of, summary), partial(_rows_of, curves))
    events = [
        _event(Summary(value=[Summary.Value(tag=f"figures/{name}", image=_image(png))])) for name, png in images.items()
    ]
    charts = [_band(name) for name in measures_in(curves)]
    layout = layout_pb2.Layout(category=[layout_pb2.Category(title="Means with 95% intervals", chart=charts)])
    value = Summary.Value(
        tag=custom_scalar.CONFIG_SUMMARY_TAG,
        tensor=make_tensor_proto(layout.SerializeToString()),
        metadata=custom_scalar.create_summary_metadata(),
    )
    events.append(_event(Summary(value=[value])))
    if plan.swept:
        declared = [hparams.HParam(key, _domain(column)) for key, column in plan.swept.items()]
        metrics = [hparams.Metric(_tag(name), display_name=name) for name in measures_in(summary)]
        events.append(_event(hparams.hparams_config_pb(declared, metrics)))
    _write(out / "tensorboard", events)
    others = _rows_of(curves, _shown(len(plan.points))[FOLDERS:])
    if "cs" in others and len(others):
        _write(out / "tensorboard" / "more points", _more_points(others))


def _more_points(curves: pd.DataFrame) -> Iterator[Event]:
    for point, columns in _by_point(curves):
        bands = {f"more points/{point}{end}": columns[f"cs{end}"] for end in ("", "_low", "_high")}
        yield from _scalars(columns["game"], bands)


class Live:
    """Logs the mean CS of the batch in play. Each batch's curve takes the place of the one before."""

    def __init__(self, out: Path, shard: int) -> None:
        self._folder = out / "tensorboard" / f"live-{shard}" if shard < LIVE_SHARDS else None
        self._file: Path | None = None
        self._batch: Callable[[], Simulation | None] = lambda: None
        self._shown = 0  # times

    def __call__(self, simulation: Simulation) -> None:
        if self._folder is None:
            return
        events = []
        if self._batch() is not simulation:
            self._batch = weakref.ref(simulation)
            self._shown = 0
            if self._folder.exists():  # TensorBoard drops a curve from the step that comes again
                events += [_restart(), *_scalars([0], {"live/cs": [0.0]})]
        self._file = self._file or _write(self._folder, [])
        times = simulation.times[self._shown :]
        curve = _scalars(times, {"live/cs": simulation.curves["cs"][:, self._shown :].nanmean(0)})
        self._shown += len(times)
        with self._file.open("ab") as file:
            file.write(_records(chain(events, curve)))


def measures_in(table: Any) -> list[str]:
    """Those that have a mean."""
    return [name for name in table if f"{name}_low" in table and name not in LABELS]


def _tag(column: str) -> str:
    """TensorBoard sorts its cards by their tags, and opens on the first. That is to be CS."""
    return column if column in ("cs", "cs_low", "cs_high") else f"measures/{column}"


def _rows_of(table: pd.DataFrame, points: Any) -> pd.DataFrame:
    return table[table["point"].isin(points)]


def _with_bounds(columns: Mapping[str, Any]) -> list[str]:
    return [name + end for name in measures_in(columns) for end in ("", "_low", "_high")]


@lru_cache(maxsize=1)
def _shown(points: int) -> list[int]:
    """A fixed random choice, since every nth point could miss whole values of a key."""
    return random.Random(0).sample(range(points), min(points, FOLDERS + MORE_POINTS))


def _by_point(curves: pd.DataFrame) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
    columns = {name: curves[name].to_numpy() for name in ("game", *_with_bounds(curves))}  # type: ignore[arg-type]
    for point, rows in curves.groupby("point").indices.items():
        yield int(point), {name: column[rows] for name, column in columns.items()}  # type: ignore[call-overload]


def _names(plan: Plan) -> dict[int, str]:
    """The folder of each point that has one, such as "07 size=4 noise=0.1". TensorBoard shows little of a name."""
    points = _shown(len(plan.points))[:FOLDERS]
    columns = {short: [plan.swept[key][point] for point in points] for key, short in short_keys(plan.swept).items()}
    texts = {short: short_texts(column, 20) for short, column in columns.items() if len(set(column)) > 1}
    names = {}
    for place, point in enumerate(points):
        label = " ".join(f"{short}={column[place]}" for short, column in texts.items()) or "run"
        label = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", label)  # which some file system refuses
        label = label.encode(errors="replace")[:200].decode(errors="ignore").rstrip(". ")
        names[point] = f"{point:0{len(str(len(plan.points) - 1))}} {label}"
    return names


def _scalars(steps: Any, columns: Mapping[str, Any]) -> Iterator[Event]:
    now = time.time()
    for step, *values in zip(*(np.asarray(c).tolist() for c in (steps, *columns.values())), strict=True):
        event = Event(wall_time=now, step=step)
        for tag, value in zip(columns, values, strict=True):
            if value == value:
                event.summary.value.add(tag=tag, simple_value=value)
        yield event


def _event(summary: Summary) -> Event:
    return Event(wall_time=time.time(), summary=summary)


def _image(png: bytes) -> Summary.Image:
    width = int.from_bytes(png[16:20])
    height = int.from_bytes(png[20:24])
    return Summary.Image(width=width, height=height, colorspace=4, encoded_image_string=png)


def _band(name: str) -> layout_pb2.Chart:
    tag = _tag(name)
    series = layout_pb2.MarginChartContent.Series(value=tag, lower=f"{tag}_low", upper=f"{tag}_high")
    return layout_pb2.Chart(title=name, margin=layout_pb2.MarginChartContent(series=[series]))


def _plain(value: Any) -> float | str:
    return float(value) if type(value) in (int, float) else show(value)


def _domain(column: Iterable[Any]) -> Any:
    values: Any = list(dict.fromkeys(map(_plain, column)))
    if all(isinstance(value, float) for value in values):
        return hparams.RealInterval(min(values), max(values))
    return hparams.Discrete([str(value) for value in values])


def _write(folder: Path, events: Iterable[Event]) -> Path:
    """In place of the folder's earlier events.

    A running TensorBoard never reads a file of the same name again, and can stall at one that is deleted.
    """
    earlier = list(folder.glob("events.out.tfevents.*"))
    path = folder / f"events.out.tfevents.gpusom.{time.time_ns()}"
    opening = [Event(wall_time=time.time(), file_version="brain.Event:2"), _restart()]
    files.write(path, _records(chain(opening, events)))
    for old in earlier:
        old.write_bytes(b"")
    return path


def _restart() -> Event:
    return Event(wall_time=time.time(), session_log=SessionLog(status=SessionLog.START))


def _records(events: Iterable[Event]) -> bytes:
    """As TFRecords. An event takes many times the memory of its record, so they should come one by one."""
    records = bytearray()
    for event in events:
        data = event.SerializeToString()
        records += _header(len(data)) + _with_checksum(data)
    return bytes(records)


@lru_cache
def _header(length: int) -> bytes:
    return _with_checksum(struct.pack("<Q", length))


def _with_checksum(data: bytes) -> bytes:
    """TensorBoard's own writer works these out in plain Python, which takes longer than a sweep's games."""
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
