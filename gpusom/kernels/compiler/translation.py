"""Translate an entry function for one layout of its state, and run the result on an engine."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from inspect import ismethod
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError, ModelError
from gpusom.kernels.compiler.builder import UnsupportedError
from gpusom.kernels.compiler.context import Context
from gpusom.kernels.compiler.ir import Block, Body, Buffer, Place, Variable
from gpusom.kernels.compiler.pruning import prune
from gpusom.kernels.compiler.state import split, stand_in
from gpusom.kernels.compiler.statements import Translator

Entry = Callable[[Any, int], None]  # is given the state and the number of its lane
Kernel = Callable[[list[Any], int, torch.device], None]  # is given the arguments and the number of lanes


@dataclass(frozen=True)
class Translation:
    name: str
    parameters: list[Buffer | Variable]  # those that are read
    lane: Variable
    body: Body
    prefers_warp: bool


@dataclass(frozen=True, eq=False)
class Target:
    """How an engine makes kernels."""

    compile: Callable[[Translation], Kernel]
    forms: Mapping[Any, Any] = field(default_factory=dict)  # its own functions, by the plain ones that they stand for
    on_cpu: bool = False  # only a CPU prefetches, and has its own `find` and pairs


@dataclass(frozen=True)
class _Compiled:
    kernel: Kernel
    used: list[int]  # which of the arguments it takes
    faults: list[str]
    readings: list[tuple[Callable[[], Any], Any]]

    def is_current(self) -> bool:
        """Whether the constants and functions that a user's code names are still the same."""
        try:
            return all(_is_same(reading(), value) for reading, value in self.readings)
        except (AttributeError, LookupError):
            return False


def _is_same(one: Any, other: Any) -> bool:
    """Some things are made anew each time that they are read."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, np.ndarray):
        return one.__array_interface__ == other.__array_interface__  # views of the same memory
    return (
        repr(one) == repr(other) if isinstance(one, int | float | str | np.generic) else ismethod(one) and one == other
    )


_compiled: dict[tuple[Target, Entry, Hashable], _Compiled] = {}


def bind(target: Target, entry: Entry, state: Any, lanes: int, device: torch.device) -> Callable[[], None]:
    """A function that calls `entry(state, lane)` for each lane. A failed check in a user's code raises its line."""
    arguments: list[Any] = []
    key = target, entry, split(state, arguments)
    if key not in _compiled or not _compiled[key].is_current():
        _compiled[key] = _compile(*key)
    compiled = _compiled[key]
    outcomes = torch.zeros(lanes, 2, dtype=torch.int64, device=device) if compiled.faults else None
    arguments.append(outcomes)
    used = [arguments[k] for k in compiled.used]

    def launch() -> None:
        if lanes:
            compiled.kernel(used, lanes, device)
        if outcomes is not None and len(failed := outcomes[outcomes[:, 0] > 0]):
            fault, culprit = failed[0].tolist()
            raise GpusomError(compiled.faults[fault - 1].replace("{culprit}", str(culprit)))

    return launch


def _compile(target: Target, entry: Any, layout: Hashable) -> _Compiled:
    context = Context(target.forms, target.on_cpu)
    builder = context.builder
    parameters: list[Buffer | Variable] = []
    state = stand_in(layout, builder, parameters)
    outcomes = Buffer(builder.number(), torch.int64)  # [lane, 2]: the check that failed, and its culprit
    lane = builder.variable(int)
    try:
        with builder.writing([]) as body:
            Translator(context).follow(entry, [state, lane], {})
    except UnsupportedError as error:
        raise ModelError(f"{context.place()}: {error}" if context.frames else str(error)) from None
    builder.body.append(Block(context.end, body))
    if context.faults:
        for column, value in enumerate((context.fault, context.culprit)):
            builder.store(Place(outcomes, builder.compute("*", lane, 2), column), value)
    read = prune(builder.body)
    used = {k: parameter for k, parameter in enumerate([*parameters, outcomes]) if parameter in read}
    kernel = target.compile(Translation(entry.__name__, list(used.values()), lane, builder.body, context.prefers_warp))
    return _Compiled(kernel, list(used), context.faults, context.readings)
