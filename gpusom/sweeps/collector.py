"""Gather parts into tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from gpusom.agents.population.start import speller
from gpusom.maps.training import lattice_of
from gpusom.measures.success import times_of
from gpusom.settings import Experiment
from gpusom.stimuli import stimulus_set_of
from gpusom.sweeps.order import Order
from gpusom.sweeps.part import Measured, Part
from gpusom.sweeps.pictures import Columns, picture_tables

# These start the names of a part's sums, which are [cell, 3].
RUNNING = "running."  # the count, the sum, and the sum of squares
FIXED = "fixed."  # the mean and its bounds, for points whose sums release 0.1.0 did not keep


class Moments:
    """Running sums for means and 95% intervals, which leave NaNs out.

    Values are added one by one in the order of the runs, so no bit depends on the batches.
    """

    def __init__(self, cells: int) -> None:
        self.count = np.zeros(cells, np.int32)
        self.sum = np.zeros(cells)
        self.squares = np.zeros(cells)
        self.fixed = np.zeros((0, 3))  # of the first cells

    def add(self, cells: np.ndarray, values: np.ndarray) -> None:
        known = ~np.isnan(values)
        cells = cells[known]
        values = values[known]
        np.add.at(self.count, cells, np.int32(1))
        np.add.at(self.sum, cells, values)
        np.add.at(self.squares, cells, values**2)

    def columns(self, name: str, cells: np.ndarray, spread: bool = False) -> dict[str, np.ndarray]:
        count = self.count[cells]
        counts, which = np.unique(count, return_inverse=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = self.sum[cells] / count
            deviation = np.sqrt(np.maximum(self.squares[cells] - count * mean**2, 0) / (count - 1))
            deviation[count < 2] = np.nan
            margin = (stdtrit(counts - 1, 0.975) / np.sqrt(counts))[which] * deviation
        columns = {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}
        is_fixed = cells < len(self.fixed)
        for column, fixed in zip(columns.values(), self.fixed.T, strict=True):
            column[is_fixed] = fixed[cells[is_fixed]]
        return columns | {f"{name}_sd": deviation} if spread else columns

    def to_sums(self, name: str) -> dict[str, torch.Tensor]:
        sums = {RUNNING + name: np.stack([self.count, self.sum, self.squares], 1), FIXED + name: self.fixed}
        return {key: torch.from_numpy(values) for key, values in sums.items() if len(values)}

    def start_from(self, key: str, sums: np.ndarray) -> None:
        """One of the tensors of `to_sums`, from when there were fewer cells."""
        if key.startswith(FIXED):
            self.fixed = sums
            return
        cells = len(sums)
        self.count[:cells] = sums[:, 0]
        self.sum[:cells] = sums[:, 1]
        self.squares[:cells] = sums[:, 2]


class Collector:
    """Takes parts in the order of their spans."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.plan = order.plan
        self.reached = 0
        self.failures: dict[int, str] = {}
        self._waiting = np.array([point.repetitions for point in self.plan.points])
        self.earlier_maps: pd.DataFrame | None = None  # in place of a snapshot
        self._lengths = np.array([len(times_of(point)) for point in self.plan.points])
        # A cell is a point at a time. They lie in the order of the points' ids, so growth adds them at the end.
        self._first_cell = np.cumsum([0, *self._lengths[order.numbers]])[order.ids]
        self._measured: list[Measured] = []
        self._ranks: dict[str, tuple[int, int]] = {}
        self._labels = pd.DataFrame({"point": range(len(self.plan.points)), **self.plan.swept})
        self._rows: list[pd.DataFrame] = []
        self._finals: dict[str, Moments] = {}
        self._curves: dict[str, Moments] = {}
        self.map_snapshot: Mapping[str, Any] = {}
        self.pictures: dict[int, Columns] = {}

    def add(self, part: Part) -> list[int]:
        """Returns the points that this part completes. Runs that an earlier part held are passed over."""
        fresh = slice(max(0, self.reached - part.span.start), None)
        if not part.span[fresh]:
            return []
        point, repetition = (t.numpy() for t in self.order.locate(part.span[fresh]))
        self.reached = part.span.stop
        if part.snapshot_run == self.order.first_run:
            self.map_snapshot = self.map_snapshot or part.map_snapshot
        for measured in part.measured or [Measured(part.span.start, part.span.stop, [*part.finals], [*part.curves])]:
            self._rank(measured)
        self.pictures |= part.pictures
        self.failures |= part.failures
        finals = {name: values[fresh].numpy() for name, values in part.finals.items()}
        self._rows.append(pd.DataFrame({"point": point, "repetition": repetition, **finals}))
        for name, values in finals.items():
            _moments(self._finals, name, len(self.plan.points)).add(point, values)
        for name, curves in part.curves.items():
            cells = self._first_cell[point, None] + np.arange(curves.shape[1])
            _moments(self._curves, name, self._lengths.sum()).add(cells.ravel(), curves[fresh].numpy().ravel())
        for key, sums in part.sums.items():
            _moments(self._curves, key.partition(".")[2], self._lengths.sum()).start_from(key, sums.numpy())
        np.subtract.at(self._waiting, point, 1)
        return [k for k in np.unique(point).tolist() if self._waiting[k] == 0 and k not in self.failures]

    def _rank(self, measured: Measured) -> None:
        """Columns are ordered by the first point that has the measure, whenever it was played, and by its place."""
        self._measured.append(measured)
        point = int(self.order.locate(range(measured.start, measured.stop))[0].min())
        names = [*(f"final.{name}" for name in measured.finals), *(f"curve.{name}" for name in measured.curves)]
        for place, name in enumerate(names):
            self._ranks[name] = min((point, place), self._ranks.get(name, (point, place)))

    def as_part(self) -> Part:
        """All that was added. Another collector that starts with it goes on to the same bits."""
        rows = pd.concat(self._rows)
        finals = {name: torch.tensor(rows[name].to_numpy()) for name in self.final_names}
        sums = {key: values for name in self.curve_names for key, values in self._curves[name].to_sums(name).items()}
        return Part(
            range(self.reached),
            finals,
            map_snapshot=dict(self.map_snapshot),
            failures=self.failures,
            pictures=self.pictures,
            sums=sums,
            measured=self._measured,
            snapshot_run=self.order.first_run,
        )

    @property
    def final_names(self) -> list[str]:
        return sorted(self._finals, key=lambda name: self._ranks[f"final.{name}"])

    @property
    def curve_names(self) -> list[str]:
        return sorted(self._curves, key=lambda name: self._ranks[f"curve.{name}"])

    def curves(self, points: np.ndarray) -> pd.DataFrame:
        sizes = self._lengths[points]
        cells = np.arange(sizes.sum()) + np.repeat(self._first_cell[points] - (sizes.cumsum() - sizes), sizes)
        columns = {"game": np.concatenate([np.zeros(0, np.int64), *(times_of(self.plan.points[k]) for k in points)])}
        for name in self.curve_names:
            columns |= self._curves[name].columns(name, cells)
        return self._labelled(np.repeat(points, sizes), columns)

    def summary(self, points: np.ndarray) -> pd.DataFrame:
        columns = {"runs": np.array([self.plan.points[k].repetitions for k in points], np.int64)}
        for name in self.final_names:
            columns |= self._finals[name].columns(name, points, spread=True)
        return self._labelled(points, columns)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Points that failed, or that are not complete, are left out."""
        points = np.setdiff1d(np.flatnonzero(self._waiting == 0), list(self.failures)).astype(np.int64)
        rows = pd.concat(self._rows).sort_values(["point", "repetition"])
        rows = rows[rows["point"].isin(points)]
        runs = self._labelled(
            rows["point"].to_numpy(), {name: rows[name].to_numpy() for name in ("repetition", *self.final_names)}
        )
        maps = maps_table(self.map_snapshot, self.plan.base) if self.earlier_maps is None else self.earlier_maps
        pictures = picture_tables({point: columns for point, columns in self.pictures.items() if point in points})
        measured = {"runs": runs, "curves": self.curves(points), "summary": self.summary(points)}
        return measured | {"maps": maps} | pictures

    def _labelled(self, point: np.ndarray, columns: Mapping[Any, np.ndarray]) -> pd.DataFrame:
        labels = self._labels.take(point).reset_index(drop=True)
        return pd.concat([labels, pd.DataFrame(columns, copy=False)], axis=1)


def maps_table(map_snapshot: Mapping[str, Any], point: Experiment) -> pd.DataFrame:
    if not map_snapshot:
        return pd.DataFrame(columns=["agent", "node", "x", "y", "word", "red", "green", "blue"])
    weights = map_snapshot["weights"].numpy()
    words = map_snapshot["words"].numpy()
    stimulus_set = stimulus_set_of(point.stimuli)
    names = stimulus_set.features or range(weights.shape[2])
    agent, node = np.indices(words.shape).reshape(2, -1)
    x, y = lattice_of(point.map).positions()[node].T
    features = {
        f"weight_{name}": column
        for name, column in zip(names, stimulus_set.in_own_units(weights[agent, node]).T, strict=True)
    }
    features |= zip(("red", "green", "blue"), stimulus_set.shown(weights[agent, node]).T, strict=True)
    spelt = list(map(speller(point), words.ravel()))
    return pd.DataFrame({"agent": agent, "node": node, "x": x, "y": y, "word": spelt, **features})


def _moments(kept: dict[str, Moments], name: str, cells: int) -> Moments:
    if name not in kept:
        kept[name] = Moments(cells)
    return kept[name]
