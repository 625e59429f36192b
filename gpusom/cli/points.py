"""From composed configs to the points of a plan, without composing again for each point."""

import copy
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from gpusom.errors import GpusomError
from gpusom.settings import Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Grid, Plan, Study, check_size, combinations, show
from gpusom.settings.population import default_size

NOT_SETTINGS = ("hydra", "study", "cases")


def plan_of(configs: Iterable[tuple[DictConfig, Mapping[str, str]]], grid: Grid, typed: Collection[str]) -> Plan:
    """Each config comes with the choices of config groups that gave it.

    It is crossed with its `cases`, and then with `grid`. The keys in `typed` win over those of a case.
    """
    points: list[Experiment] = []
    labels: list[dict[str, Any]] = []
    derived: list[str] = []
    for config, groups in configs:
        raw: Any = OmegaConf.to_container(config)
        study = Study.of(OmegaConf.to_container(config.study, resolve=True))  # type: ignore[arg-type]
        for name, case in (raw["cases"] or {None: {}}).items():
            own = {key: value for key, value in flatten(case or {}) if key not in typed}
            axes = {key: value for key, value in own.items() if isinstance(value, list)} | dict(grid)
            fixed = {key: value for key, value in own.items() if key not in axes}
            swept = combinations(axes)
            check_size(len(points) + len(swept))
            points += _points(config, raw, fixed, swept)
            derived += [key for each in (raw, fixed) for key, value in flatten(each) if _is_formula(value)]
            named = {**groups, **({} if name is None else {"case": name})}
            labels += [named | {key: _label(value) for key, value in values.items()} for values in swept]
    return replace(Plan.of(points, labels, study), derived=list(dict.fromkeys(derived)))


def _points(config: DictConfig, raw: Any, fixed: Mapping[str, Any], swept: list[dict[str, Any]]) -> list[Experiment]:
    values = dict(flatten({key: value for key, value in raw.items() if key not in NOT_SETTINGS})) | dict(fixed)
    formulas = " ".join(str(v) for each in (values, *swept) for _, v in flatten(each) if _is_formula(v))
    touched = {key for changes in swept for key, _ in flatten(changes)}
    before = {key: value for key, value in values.items() if key in touched}
    config = copy.deepcopy(config) if formulas else config
    points: list[Experiment] = []
    for changes in swept:
        wanted = (before if points else values) | dict(flatten(changes))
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
        points.append((points[0] if points else Experiment()).replace(settings))
    return points


def _is_formula(value: Any) -> bool:
    return isinstance(value, str) and "${" in value


def _label(value: Any) -> Any:
    return show(value) if isinstance(value, dict | list) else value
