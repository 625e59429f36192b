"""A search space: the values that a fit may give to each setting."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from gpusom.errors import GpusomError
from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.fields import Spec, flatten
from gpusom.settings.plan import axis

DIGITS = 6  # of a trial's values, so that they can be typed, and do not hang on the last bits of a sampler's sums
# All trials have the same, so that they are compared on the same random draws and the same measures.
MEASURED = ("measures.curves", "measures.final", "measures.per_run")
COMMON = ("seed", "repetitions", "first_repetition", "save_state", *MEASURED, *EXECUTION)
Values = dict[str, Any]  # those of one trial


@dataclass(frozen=True)
class Interval:
    """Both ends belong to it."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    whole: bool = False

    def tidy(self, value: float) -> float:
        if self.whole:
            return value
        scale = min(value, self.high - self.low) if self.log else self.high - self.low
        rounded = round(value, DIGITS - 1 - math.floor(math.log10(scale)))
        return float(f"{value:.15g}") if self.step else min(max(rounded, self.low), self.high)


@dataclass(frozen=True)
class Choice:
    values: list[Any]

    def tidy(self, value: Any) -> Any:
        return value


Space = dict[str, Interval | Choice]


def space_of(given: Any, others: Collection[str] = ()) -> Space:
    """Checked, and in the order of its keys. `others` are keys that are allowed, though they are no settings."""
    if not isinstance(given, Mapping) or not given:
        raise GpusomError("space must map settings to what they may be, as {'game.radius': (0, 3)} does")
    space: Space = {}
    for key, allowed in flatten(given):
        name = key if key in others else Experiment.full_name(key)
        if name in COMMON:
            raise GpusomError(f"{name} cannot be fitted: all trials have the same")
        if name in space:
            raise GpusomError(f"the space names {name} twice")
        space[name] = _dimension(name, allowed, Experiment.specs().get(name))
    return dict(sorted(space.items()))


def _dimension(name: str, allowed: Any, spec: Spec | None) -> Interval | Choice:
    if isinstance(allowed, Interval):
        return _interval(name, allowed, spec)
    if isinstance(allowed, tuple):
        if len(allowed) < 2 or allowed[2:] not in ((), ("log",)):
            raise GpusomError(f"{name}: an interval is (low, high) or (low, high, 'log'); put choices in a list")
        return _interval(name, Interval(allowed[0], allowed[1], log=len(allowed) == 3), spec)
    if isinstance(allowed, range) and len(allowed) > 1:
        low, high = sorted((allowed[0], allowed[-1]))
        return _interval(name, Interval(low, high, step=abs(allowed.step), whole=True), spec)
    if hasattr(allowed, "log") and hasattr(allowed, "step"):  # one of Optuna's distributions of numbers
        whole = isinstance(allowed.low, int)
        return _interval(name, Interval(allowed.low, allowed.high, allowed.log, allowed.step, whole), spec)
    return _choice(name, getattr(allowed, "choices", allowed), spec)


def _interval(name: str, given: Interval, spec: Spec | None) -> Interval:
    if spec and spec.kind not in (int, float):
        raise GpusomError(f"{name} is no number, so it has no interval: list its choices")
    spec = spec or Spec(float, 0.0, "", -1e18, 1e18)
    whole = given.whole or spec.kind is int
    if given.low is None or given.high is None:
        raise GpusomError(f"{name}: an interval needs a number at each end")
    low = spec.check(name, given.low)
    high = spec.check(name, given.high)
    if low >= high:
        raise GpusomError(f"{name}: an interval goes from low to high, not from {low} to {high}")
    if given.log and (low <= 0 or given.step not in (None, 1 if whole else None)):
        raise GpusomError(f"{name}: a log interval must start above 0, and can have no step")
    if given.step is not None and not (0 < given.step <= high - low and (not whole or given.step % 1 == 0)):
        raise GpusomError(f"{name} cannot go from {low} to {high} in steps of {given.step}")
    if whole:
        return Interval(int(low), int(high), given.log, int(given.step or 1), whole=True)
    return Interval(low, high, given.log, given.step)


def _choice(name: str, given: Any, spec: Spec | None) -> Choice:
    if isinstance(given, set | frozenset):
        raise GpusomError(f"{name}: put choices in a list, as a set has no fixed order")
    try:
        values = axis(name, given)
    except GpusomError as error:
        raise GpusomError(str(error).replace("the sweep over", "the space of")) from error
    values = [spec.check(name, value) for value in values] if spec else values
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise GpusomError(f"{name} cannot be fitted: a choice must be a number, a name, true, false or null")
    return Choice(values)
