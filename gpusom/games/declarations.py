"""What a model can ask the runtime for: settings, arrays and tables. It is given those that its functions name."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar

import torch

from gpusom.errors import GpusomError
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec

AXES = ("agent", "node", "topic", "feature")
DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}
TAKEN_NAMES = ("weights", "views", "categories", "recent", "status", "point", "repetition", "entries")  # in a snapshot


@dataclass(frozen=True, eq=False)
class Parameter:
    """A number that each run takes from its settings. A model reads it with `setting`."""

    read: Callable[[Experiment], Any]
    kind: type = int
    is_option: bool = False  # options are usually off, and a batch that has none on is compiled without them
    is_bulky: bool = False  # an option that is much code, and so is compiled only for a batch that has it on
    is_derived: bool = False  # from a file and other sizes, so that it need not be compared between runs
    own: str = ""  # its name, if it is under `game.own`
    description: ClassVar[str] = "a setting (write setting(world, NAME) for its value)"


@dataclass(frozen=True, eq=False)
class GrowingAxis:
    """An axis that is as long as the runs need. See `growing_axis`."""

    name: str
    spare: int
    used: "OwnArray"


@dataclass(frozen=True, eq=False)
class OwnArray:
    """Each run has one. A model gets it with `array`."""

    name: str
    dtype: torch.dtype
    axes: tuple["Axis", ...]
    initial: float = 0
    is_scratch: bool = False  # whether it holds nothing between one call and the next
    description: ClassVar[str] = "a declaration (write array(world, NAME) for the array)"


@dataclass(frozen=True, eq=False)
class Table:
    """An array that never changes, which `make` works out from a run's settings. A model gets it with `table`."""

    make: Callable[[Experiment], Any]
    memory: Callable[[Experiment], int] = lambda point: 0  # bytes that making it takes, if that is much
    description: ClassVar[str] = "a declaration (write table(world, NAME) for the table)"


Axis = str | int | Parameter | GrowingAxis


def parameter(key: str) -> Parameter:
    """For one of gpusom's own settings that is a number, such as `game.beta`."""
    return Parameter(itemgetter(key), Experiment.specs()[key].kind)


def from_settings(read: Callable[[Experiment], Any], kind: type = int) -> Parameter:
    """A number that ordinary Python works out from a run's settings. If it is an int, it can size an array."""
    return Parameter(read, kind)


def is_chosen(key: str, choice: str) -> Parameter:
    """Whether one of gpusom's own settings has this value."""
    assert choice in Experiment.specs()[key].choices
    return Parameter(lambda point: point[key] == choice, bool)


def own_setting(
    name: str, default: float, is_probability: bool = False, low: float = -1e15, high: float = 1e15
) -> Parameter:
    """A number that users set and sweep as `game.own.NAME`. It is a float if the default is one, and else an int."""
    if not isinstance(name, str) or not name.isidentifier() or type(default) is bool:
        raise GpusomError(
            "an own_setting needs a name such as 'rate', and a number as its default: 0 or 1 for a switch"
        )
    kind = float if is_probability or isinstance(default, float) else int
    spec = Spec(kind, default, "", 0, 1) if is_probability else Spec(kind, default, "", low, high)
    label = f"game.own.{name}{', whose default is an int,' if kind is int else ''}"
    return Parameter(lambda point: spec.check(label, point.game.own.get(name, default)), kind, own=name)


def own_array(name: str, kind: type, *axes: Axis, initial: float = 0, scratch: bool = False) -> OwnArray:
    """An array of bool, int or float for each run, which is saved with the run.

    An axis is "agent", "node", "topic" or "feature", a number, a whole-number `own_setting`, or a `growing_axis`.
    All along each "agent" axis, a newcomer's part is set back to `initial`.
    A `scratch` array is working space: measures may write to it too, and it is not saved.
    """
    if not isinstance(name, str) or not name.isidentifier() or name in TAKEN_NAMES:
        raise GpusomError(f"an array needs a name such as 'scores', and none of {', '.join(TAKEN_NAMES)}")
    if kind not in DTYPES:
        raise GpusomError(f"the array {name} must hold bool, int or float, not {kind!r}")
    if not axes:
        raise GpusomError(f"the array {name} needs an axis; for a single number, give it one of size 1")
    for axis in axes:
        is_size = (type(axis) is int and axis > 0) or (isinstance(axis, Parameter) and axis.kind is int)
        if not (is_size or axis in AXES or isinstance(axis, GrowingAxis)):
            allowed = f"{', '.join(map(repr, AXES))}, a number, a whole-number own_setting or a growing_axis"
            raise GpusomError(f"an axis of the array {name} must be {allowed}, not {axis!r}")
    if not isinstance(initial, int | float) or (kind is not float and initial % 1 != 0):
        raise GpusomError(f"the array {name} holds {kind.__name__}s, and cannot start at {initial!r}")
    if initial != 0 and any(isinstance(axis, GrowingAxis) for axis in axes):
        raise GpusomError(f"the array {name} grows, and so must start at 0")
    return OwnArray(name, DTYPES[kind], axes, initial, scratch)


def own_table(make: Callable[[Experiment], Any]) -> Table:
    """A constant array. `make` is ordinary Python, NumPy and all, from a run's `Experiment` to the array."""
    return Table(make)


def growing_axis(name: str, spare: int = 4) -> GrowingAxis:
    """An axis without a fixed limit. Tell `grow` how many places are in use: each game starts with `spare` more.

    `len` and `for` see the places that were in use when `array` was called.
    """
    return GrowingAxis(name, Spec(int, 4, "", 1, 10**6).check("spare", spare), own_array(f"{name}_used", int, 1))
