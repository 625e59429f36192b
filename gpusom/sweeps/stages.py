"""A sweep grows in stages. Each adds points or repetitions to the one before, or puts them in another order."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from gpusom.errors import GpusomError
from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.fields import flatten
from gpusom.settings.plan import Plan, show

# The settings that make a point what it is, however often and wherever it runs.
DEFINING = [key for key in Experiment.specs() if key not in (*EXECUTION, "repetitions")]
_definition: Callable[[Experiment], Hashable] = attrgetter(*DEFINING)


class Stage(NamedTuple):
    points: list[int]  # [point as it was numbered then]: its number in the latest plan
    repetitions: list[int]  # [point as it was numbered then]
    shaping: list[str]  # the settings under `game.own` that sized arrays

    @classmethod
    def of(cls, plan: Plan, shaping: Sequence[str]) -> Self:
        return cls(list(range(len(plan.points))), [point.repetitions for point in plan.points], list(shaping))


class NotGrowth(GpusomError):
    """A plan is neither the stored one nor a larger one. The message says in what they differ."""


def earlier_stages(record: Mapping[str, Any]) -> list[Stage]:
    return [Stage(**stage) for stage in record.get("stages", ())]


def check_stages(stages: Sequence[Stage], plan: Plan) -> None:
    before = np.zeros(len(plan.points), np.int64)
    for stage in (*stages, Stage.of(plan, ())):
        counts = np.zeros_like(before)
        counts[stage.points] = stage.repetitions
        is_sound = sorted(stage.points) == np.flatnonzero(counts).tolist() and (counts >= before).all()
        if not is_sound or counts[stage.points].tolist() != stage.repetitions:
            raise GpusomError("each of record.stages must keep the runs of the one before")
        before = counts


def stages_before(new: Plan, old: Plan, old_record: Mapping[str, Any]) -> list[Stage]:
    """Those of a folder that holds `old`, once it holds `new`. A plan that lacks any run of `old` is refused."""
    stages = earlier_stages(old_record)
    if _identity(old) == _identity(new):
        return stages
    places = _places(old, new)
    stages.append(Stage.of(old, old_record.get("shaping", ())))
    return [stage._replace(points=[places[point] for point in stage.points]) for stage in stages]


def _places(old: Plan, new: Plan) -> dict[int, int]:
    """The new number of each old point. Of several equal points, it takes the first that gains the fewest runs."""
    free = defaultdict(list)
    for place in reversed(_by_repetitions(new)):
        free[_definition(new.points[place])].append(place)
    places = {}
    for number in _by_repetitions(old):
        point = old.points[number]
        same = free[_definition(point)]
        while same and new.points[same[-1]].repetitions < point.repetitions:
            same.pop()
        if not same:
            raise NotGrowth(_why_missing(old, number, new))
        places[number] = same.pop()
    return places


def _by_repetitions(plan: Plan) -> list[int]:
    return sorted(range(len(plan.points)), key=lambda number: plan.points[number].repetitions)


def _why_missing(old: Plan, number: int, new: Plan) -> str:
    point = old.points[number]
    stored = f"its point {number} ({old.label(number)})" if old.swept else "it"
    same = [other.repetitions for other in new.points if _definition(other) == _definition(point)]
    if same and max(same) < point.repetitions:
        return f"repetitions: {stored} has {point.repetitions:,}, and would keep only {max(same):,}"
    if same:
        return f"its points: it has {stored} more often than this one, with those repetitions"
    own = [f"game.own.{name}" for name in sorted({*point.game.own, *new.base.game.own})]
    for key in [*filter(Experiment.knows, DEFINING), *own]:
        if point[key] not in new.varied.get(key, [new.base[key]]):
            return f"{key}: {stored} has {show(point[key])}, and no point of this one does"
    return f"its points: this one lacks {stored}"


def _identity(plan: Plan) -> dict[str, Any]:
    settings = {key: value for key, value in plan.to_dict().items() if key not in (*EXECUTION, "study", "derived")}
    return dict(flatten(settings)) | {"its swept keys": list(plan.swept)}
