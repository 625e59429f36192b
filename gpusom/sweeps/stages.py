"""A sweep grows in stages, each of which adds points or repetitions to the one before."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gpusom.errors import GpusomError
from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Plan, show

# The settings that make a point what it is, however often and wherever it runs.
DEFINING = [key for key in Experiment.specs() if key not in (*EXECUTION, "repetitions")]
_definition: Callable[[Experiment], Hashable] = attrgetter(*DEFINING)


class Stage(NamedTuple):
    repetitions: list[int]  # [point] of the latest plan: how many it had by then; 0 if it came later
    shaping: list[str]  # the settings under `game.own` that sized arrays


class NotGrowth(GpusomError):
    """A plan is neither the stored one nor a larger one. The message says in what they differ."""


def earlier_stages(record: Mapping[str, Any]) -> list[Stage]:
    return [Stage(**stage) for stage in record.get("stages", ())]


def check_stages(stages: Sequence[Stage], plan: Plan) -> None:
    counts = [[0] * len(plan.points), *(stage.repetitions for stage in stages), [p.repetitions for p in plan.points]]
    added = np.diff(counts, axis=0)
    if added.dtype.kind != "i" or added.min() < 0 or not added.any(axis=1).all():
        raise GpusomError("each of record.stages must add runs to the one before")


def stages_before(new: Plan, old: Plan, old_record: Mapping[str, Any]) -> list[Stage]:
    """Those of a folder that holds `old`, once it holds `new`. Any plan but the same or a larger one is refused."""
    stages = earlier_stages(old_record)
    if not (difference := _first_difference(old, new)):
        return stages
    places = _places(old, new)
    if new.runs == old.runs:
        raise NotGrowth(difference)
    stages.append(Stage([point.repetitions for point in old.points], list(old_record.get("shaping", ()))))
    counts = np.zeros((len(stages), len(new.points)), np.int64)
    counts[:, places] = [stage.repetitions for stage in stages]
    return [Stage(row, stage.shaping) for row, stage in zip(counts.tolist(), stages, strict=True)]


def _places(old: Plan, new: Plan) -> list[int]:
    """The new number of each old point. They must keep their order, and at least their repetitions."""
    places = []
    candidates = enumerate(new.points)
    for number, point in enumerate(old.points):
        wanted = _definition(point)
        for place, other in candidates:
            if other.repetitions >= point.repetitions and _definition(other) == wanted:
                places.append(place)
                break
        else:
            raise NotGrowth(_why_missing(old, number, new))
    return places


def _why_missing(old: Plan, number: int, new: Plan) -> str:
    point = old.points[number]
    stored = f"its point {number} ({old.label(number)})" if old.swept else "it"
    same = [other.repetitions for other in new.points if _definition(other) == _definition(point)]
    if same and max(same) < point.repetitions:
        return f"repetitions: {stored} has {point.repetitions:,}, and would keep only {max(same):,}"
    if same:
        return f"the order of its points: {stored} must still come after those before it"
    own = [f"game.own.{name}" for name in sorted({*point.game.own, *new.base.game.own})]
    for key in [*filter(Experiment.knows, DEFINING), *own]:
        if point[key] not in new.varied.get(key, [new.base[key]]):
            return f"{key}: {stored} has {show(point[key])}, and no point of this one does"
    return f"its points: this one lacks {stored}"


def _first_difference(old: Plan, new: Plan) -> str | None:
    before = _identity(old)
    after = _identity(new)
    return next((key for key in before | after if before.get(key) != after.get(key)), None)


def _identity(plan: Plan) -> dict[str, Any]:
    settings = {key: value for key, value in plan.to_dict().items() if key not in (*EXECUTION, "study", "derived")}
    return dict(flatten(settings)) | {"its swept keys": list(plan.swept)}
