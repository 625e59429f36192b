"""From composed configs to the points of a plan, without composing again for each point."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig, OmegaConf, open_dict

from gpusom.errors import GpusomError
from gpusom.settings import Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Grid, Plan, Study, check_size, combinations, show
from gpusom.settings.population import default_size

if TYPE_CHECKING:
    from gpusom.settings.design import Design

NOT_SETTINGS = ("hydra", "study", "cases", "points")


def plan_of(configs: Iterable[tuple[DictConfig, Mapping[str, str]]], grid: Grid, typed: Collection[str]) -> Plan:
    """Each config comes with the choices of config groups that gave it.

    It is crossed with its `cases`, the rows of its `points`, and `grid`. The keys in `typed`, and the columns of
    `points`, win over those of a case.
    """
    points: list[Experiment] = []
    labels: list[dict[str, Any]] = []
    derived: list[str] = []
    for config, groups in configs:
        raw: Any = OmegaConf.to_container(config)
        study = Study.of(OmegaConf.to_container(config.study, resolve=True))  # type: ignore[arg-type]
        design = _design_of(config, raw, typed)
        columns = design.keys if design else []
        beside = {key: values for key, values in grid.items() if key not in columns}
        for name, case in (raw["cases"] or {None: {}}).items():
            own = {key: value for key, value in flatten(case or {}) if key not in (*typed, *columns)}
            axes = {key: value for key, value in own.items() if isinstance(value, list)} | beside
            fixed = {key: value for key, value in own.items() if key not in axes}
            per_row = combinations(axes)
            swept = design.crossed_with(per_row) if design else per_row
            check_size(len(points) + len(swept))
            made = _points(config, raw, fixed, swept)
            for number in range(len(swept)):
                with design.naming_row(number // len(per_row)) if design else nullcontext():
                    points.append(next(made))
            derived += [key for each in (raw, fixed) for key, value in flatten(each) if _is_formula(value)]
            named = {**groups, **({} if name is None else {"case": name})}
            labels += [named | {key: _label(value) for key, value in values.items()} for values in swept]
    return replace(Plan.of(points, labels, study), derived=list(dict.fromkeys(derived)))


def _design_of(config: DictConfig, raw: Any, typed: Collection[str]) -> "Design | None":
    if raw.get("points") is None:
        return None
    from gpusom.settings.design import Design  # pandas is slow to import

    formulas = " ".join(value for _, value in flatten(raw) if _is_formula(value))
    variables = [name for name in re.findall(r"\$\{(\w+)\}", formulas) if not Experiment.knows(name)]
    design = Design.of(str(config.points), variables)
    design.refuse_also_set(typed)
    for key in design.keys:
        if Experiment.knows(f"{key}.kind"):
            raise GpusomError(f"{design.source}: {key} is a config group; name the column {key}.kind to set that alone")
    for number, row in enumerate(design.rows):
        for key in (key for key, value in row.items() if _is_formula(value)):
            with design.naming_row(number):
                raise GpusomError(f"{key} must be a value, not the interpolation {row[key]}")
    return design


def _points(
    config: DictConfig, raw: Any, fixed: Mapping[str, Any], swept: list[dict[str, Any]]
) -> Iterator[Experiment]:
    values = dict(flatten({key: value for key, value in raw.items() if key not in NOT_SETTINGS})) | dict(fixed)
    formulas = " ".join(str(v) for each in (values, *swept) for _, v in flatten(each) if _is_formula(v))
    touched = {key for changes in swept for key, _ in flatten(changes)}
    before = {key: value for key, value in values.items() if key in touched}
    config = copy.deepcopy(config) if formulas else config
    first = None
    for changes in swept:
        wanted = (values if first is None else before) | dict(flatten(changes))
        if formulas:
            with open_dict(config):
                for key, value in wanted.items():
                    OmegaConf.update(config, key, value)
                if (values | wanted)["population.size"] is None:
                    config.population.size = default_size(config.population.edges)
            for key, value in (values | wanted).items():
                if _is_formula(value):
                    wanted[key] = OmegaConf.select(config, key)
        # A key that is no setting is a variable if some formula uses it, and otherwise a mistake.
        settings = {key: v for key, v in wanted.items() if Experiment.knows(key) or f"${{{key}}}" not in formulas}
        for key, value in settings.items():
            if value == "???":
                raise GpusomError(f"{key} needs a value")
        point = (first or Experiment()).replace(settings)
        first = first or point
        yield point


def _is_formula(value: Any) -> bool:
    return isinstance(value, str) and "${" in value


def _label(value: Any) -> Any:
    return show(value) if isinstance(value, dict | list) else value
