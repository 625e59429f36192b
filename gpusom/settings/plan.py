"""The points of a sweep, and what a study says about them."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

from gpusom.errors import GpusomError
from gpusom.settings.experiment import EXECUTION, Experiment

MOST_POINTS = 1_000_000
MOST_RUNS = 100_000_000
FIGURES = ("shares", "network", "animation", "modes", "plane")
Grid = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class Study:
    """How a result is presented. It changes no run."""

    title: str = ""
    about: str = ""
    show: Sequence[str] = ("cs",)  # the measures to print and draw
    # Values from the literature, each beside the settings that it holds for.
    published: Sequence[Mapping[str, Any]] = ()
    # Any of FIGURES. `sweeps.traces` plays single runs again for their data.
    figures: Sequence[str] = ()
    rank: bool = False  # whether to order the other swept settings by their distance from those

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        if unknown := set(values) - set(cls.__dataclass_fields__):
            raise GpusomError(f"study.{unknown.pop()} is not one of {', '.join(cls.__dataclass_fields__)}")
        study = cls(**values)
        if not (_is_list_of(str, study.show) and _is_list_of(str, study.figures) and {*study.figures} <= {*FIGURES}):
            raise GpusomError(f"study.show must be a list of measures, and study.figures of {FIGURES}")
        if not _is_list_of(Mapping, study.published):
            raise GpusomError("study.published must be a list of entries such as {population.size: 2, cs: 0.95}")
        if study.rank and not study.show:
            raise GpusomError("study.rank needs a measure in study.show")
        return study


@dataclass(frozen=True)
class Plan:
    points: Sequence[Experiment]
    # A value per point for each swept key. A key is a setting, or a label such as a config group.
    swept: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    study: Study = Study()
    derived: Sequence[str] = ()  # settings that interpolations compute from the swept keys

    def __post_init__(self) -> None:
        if self.runs > MOST_RUNS:
            raise GpusomError(f"a sweep can hold {MOST_RUNS:,} runs, and this one has {self.runs:,}")
        for key in EXECUTION:
            if key in self.varied:
                raise GpusomError(f"{key} cannot be swept: it changes no result")
        if self.base.population.edges and not any(p.population.network_kind.reads_edges for p in self.points):
            raise GpusomError("population.edges is read only with population.network=file")
        if any(key in self.swept for key in ("measures.curves", "measures.final")):
            raise GpusomError("measures cannot be swept: list all that you need")
        if "measures.per_run" in self.varied:
            raise GpusomError("measures.per_run cannot be swept: it changes no result")
        if self.base.stimuli.path and all(point.stimuli.source.is_generated for point in self.points):
            raise GpusomError(
                f"stimuli.path is not read by stimuli={self.base.stimuli.kind}: add stimuli=image, table or wcs"
            )

    @property
    def base(self) -> Experiment:
        return self.points[0]

    @cached_property
    def runs(self) -> int:
        return sum(point.repetitions for point in self.points)

    @cached_property
    def varied(self) -> dict[str, list[Any]]:
        """A value per point for each setting that is not the same in all."""
        columns = [
            (key, list(map(attrgetter(key), self.points))) for key in filter(Experiment.knows, Experiment.specs())
        ]
        own = sorted({f"game.own.{name}" for point in self.points for name in point.game.own})
        columns += [(key, [point[key] for point in self.points]) for key in own]
        return {key: column for key, column in columns if column.count(column[0]) < len(column)}

    @cached_property
    def derived_columns(self) -> dict[str, list[Any]]:
        """A value per point for each derived setting that varies. Tables show them, but they are no axes."""
        keys = [key for key in self.derived if key in self.varied and key not in self.swept]
        return {key: list(map(_label, self.varied[key])) for key in keys}

    def label(self, point: int) -> str:
        return " ".join(f"{key}={show(column[point])}" for key, column in self.swept.items()) or "run"

    @classmethod
    def of(cls, points: Sequence[Experiment], labels: Sequence[Mapping[str, Any]], study: Study) -> Self:
        """`labels` holds what was swept to reach each point."""
        keys = dict.fromkeys(key for label in labels for key in label)
        swept = {
            key: [_label(point[key]) for point in points]
            if Experiment.knows(key)
            else [label.get(key) for label in labels]
            for key in keys
        }
        # Curves have a column `game` already, which counts the games.
        kinds = [point.game.kind for point in points]
        renamed = {"game": "game.kind" if swept.get("game") == kinds else "game settings"}
        return cls(points, {renamed.get(key, key): column for key, column in swept.items()}, study)

    @classmethod
    def from_grids(cls, experiment: Experiment, grids: Sequence[Grid]) -> Self:
        changes = combinations(*grids)
        return cls.of_changes([experiment.replace(each) for each in changes], changes)

    @classmethod
    def of_changes(cls, points: Sequence[Experiment], changes: list[dict[str, Any]]) -> Self:
        """`changes` holds the values, given in Python, that led to each point."""
        return cls.of(points, _named(changes), Study())

    def to_dict(self) -> dict[str, Any]:
        """The first point's settings, each swept key's values, and columns for what a full grid leaves out."""
        axes = {key: list(dict.fromkeys(column)) for key, column in self.swept.items()}
        full = _grid_columns(axes, len(self.points))
        columns = {
            key: [list(v) if isinstance(v, tuple) else v for v in column]
            for key, column in {**self.swept, **self.varied}.items()
        }
        listed = {key: column for key, column in columns.items() if full.get(key) != column}
        derived = {"derived": list(self.derived_columns)} if self.derived_columns else {}
        return self.base.to_dict() | {"sweep": axes, "points": listed, **derived, "study": asdict(self.study)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        settings = dict(values)
        axes = settings.pop("sweep")
        listed = settings.pop("points")
        derived = list(map(str, settings.pop("derived", ())))
        study = Study.of(settings.pop("study"))
        count = len(next(iter(listed.values()))) if listed else math.prod(map(len, axes.values()))
        check_size(count)
        columns = _grid_columns(axes, count) | listed
        if count == 0 or not all(isinstance(column, list) and len(column) == count for column in columns.values()):
            raise GpusomError("`sweep` and `points` must give each point a value of each key")
        base = Experiment().replace(settings)
        keys = [key for key in columns if Experiment.knows(key)]
        points = [base.replace({key: columns[key][k] for key in keys}) for k in range(count)]
        swept = {key: [_label(point[key]) for point in points] if key in keys else columns[key] for key in axes}
        return cls(points, swept, study, derived)

    def ordered_by(self, keys: Sequence[str]) -> "Plan":
        """The same points, with these swept keys first, and the last of them varying fastest."""
        keys = [key for key in keys if key in self.swept]
        ranks = {key: {value: k for k, value in enumerate(dict.fromkeys(self.swept[key]))} for key in keys}
        order = sorted(range(len(self.points)), key=lambda k: [ranks[key][self.swept[key][k]] for key in keys])
        swept = {key: [self.swept[key][k] for k in order] for key in (*keys, *self.swept)}
        return replace(self, points=[self.points[k] for k in order], swept=swept)

    def with_execution(self, changes: Mapping[str, Any]) -> "Plan":
        """The same runs, on another device or into another folder."""
        for key in changes:
            if key not in EXECUTION:
                raise GpusomError(f"{key} would change the experiment; only {', '.join(EXECUTION)} can be set here")
        return replace(self, points=[point.replace(changes) for point in self.points])


def as_experiment(given: Any) -> Experiment:
    """An experiment as it is, or the default one with the changes in a mapping."""
    if given is None or isinstance(given, Mapping):
        return Experiment().replace(given or {})
    if not isinstance(given, Experiment):
        raise GpusomError(
            f"experiment must be an Experiment or settings such as {{'games': 500}}, not {type(given).__name__}"
        )
    return given


def as_grids(given: Any) -> list[Grid]:
    grids = list(given) if isinstance(given, Iterable) and not isinstance(given, Mapping | str) else [given]
    for grid in grids:
        if not isinstance(grid, Mapping) or not all(isinstance(key, str) for key in grid):
            raise GpusomError("grid must map settings to values, as {'game.radius': [0, 1]} does, or list such grids")
    return grids


def show(value: Any) -> str:
    """A value as a user would type it."""
    if value is None:
        return "null"
    if isinstance(value, tuple):
        return f"[{','.join(value)}]"
    value = value.item() if hasattr(value, "item") else value
    return (
        str(value).lower() if isinstance(value, bool) else f"{value:.10g}" if isinstance(value, float) else str(value)
    )


def axis(key: str, values: Iterable[Any]) -> list[Any]:
    """The values to sweep a key over, checked."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise GpusomError(f"the sweep over {key} needs a list of values, not {values!r}")
    values = list(itertools.islice(values, MOST_POINTS + 1))
    if not values:
        raise GpusomError(f"the sweep over {key} has no values")
    if len({id(value) if getattr(value, "ndim", 0) else repr(value) for value in values}) < len(values):
        raise GpusomError(f"the sweep over {key} names a value twice")
    return values


def combinations(*grids: Grid) -> list[dict[str, Any]]:
    """Every way to take one value for each key, of one grid after the other. The last key varies fastest."""
    if not grids:
        raise GpusomError("a sweep needs at least one grid")
    found: list[dict[str, Any]] = []
    for grid in grids:
        axes = {key: axis(key, values) for key, values in grid.items()}
        check_size(len(found) + math.prod(map(len, axes.values())))
        found += [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return found


def check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise GpusomError(f"a sweep can hold {MOST_POINTS:,} points, and this one has more")


def _named(changes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Graphs and arrays become labels, such as "graph 2 (34)", under the keys `network` and `stimuli`."""
    names: dict[int, str] = {}

    def name(value: Any) -> Any:
        if isinstance(value, Mapping):
            return show(value)
        kind = "graph" if hasattr(value, "adjacency") else "array" if getattr(value, "ndim", 0) else None
        return names.setdefault(id(value), f"{kind} {len(names) + 1} ({len(value):,})") if kind else value

    graphs = any(hasattr(each.get("population.network"), "adjacency") for each in changes)
    renamed = {"population.network": "network"} if graphs else {}
    return [{renamed.get(key, key): name(value) for key, value in each.items()} for each in changes]


def _is_list_of(kind: Any, values: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, kind) for value in values)


def _label(value: Any) -> Any:
    return show(value) if isinstance(value, tuple) else value


def _grid_columns(axes: Mapping[str, Sequence[Any]], points: int) -> dict[str, list[Any]]:
    if math.prod(map(len, axes.values())) != points:
        return {}
    return dict(zip(axes, map(list, zip(*itertools.product(*axes.values()), strict=True)), strict=True))
