"""What a kernel is given: a nest of records, which is split into a layout that fixes the code, and its arguments.

Tensors and ints are arguments. So is an `Array`. Anything else is fixed when the kernel is compiled, and so is a
number within `Fixed`.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from gpusom.kernels.compiler.builder import Builder
from gpusom.kernels.compiler.ir import Buffer, Variable
from gpusom.kernels.compiler.values import View


@dataclass(frozen=True)
class Fixed:
    """A number that is compiled in."""

    value: bool | int | float


@dataclass(frozen=True)
class Array:
    """A contiguous tensor. In a model, `array[i, j]` is an element, and `array[i]` a part with one axis less."""

    tensor: torch.Tensor
    fixed_axes: int = 0  # the sizes of the last so many are compiled in
    open: bool = False  # whether a user's code may write to it

    def __getitem__(self, index: Any) -> Any: ...

    def __setitem__(self, index: Any, value: Any) -> None: ...

    def __len__(self) -> int:
        return len(self.tensor)


@dataclass(frozen=True)
class Local:
    """An array of ints on the stack of a CPU's thread, so that it stays in the cache. A lane writes it, then reads."""

    shape: tuple[int, ...]


class _ArrayLayout(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int | None, ...]
    open: bool


class _NestLayout(NamedTuple):
    kind: type
    keys: tuple[Hashable, ...]  # of a dictionary
    parts: tuple[Hashable, ...]


class _FixedLayout(NamedTuple):
    kind: type  # as 1, 1.0 and True are equal
    value: Hashable


def split(state: Any, arguments: list[torch.Tensor | int]) -> Hashable:
    """The layout. The arguments are appended."""
    if isinstance(state, torch.Tensor):
        state = Array(state)
    if isinstance(state, Array):
        tensor = state.tensor
        free = tensor.ndim - state.fixed_axes
        assert tensor.is_contiguous()
        arguments += [tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor, *tensor.shape[:free]]
        return _ArrayLayout(tensor.dtype, (*[None] * free, *tensor.shape[free:]), state.open)
    if isinstance(state, tuple):
        return _NestLayout(type(state), (), tuple(split(part, arguments) for part in state))
    if isinstance(state, dict):
        return _NestLayout(dict, tuple(state), tuple(split(part, arguments) for part in state.values()))
    if isinstance(state, Local):
        arguments.append(0)  # in place of an address
        return state
    if type(state) is int:
        arguments.append(state)
        return int
    value = state.value if isinstance(state, Fixed) else state
    return _FixedLayout(type(value), value)


def stand_in(layout: Any, builder: Builder, parameters: list[Buffer | Variable]) -> Any:
    """The state as translation sees it. A parameter is appended for each argument."""
    if layout is int:
        parameters.append(builder.variable(int))
        return parameters[-1]
    if isinstance(layout, _FixedLayout):
        return layout.value
    if isinstance(layout, Local):
        buffer = Buffer(builder.number(), torch.int64, torch.Size(layout.shape).numel())
        parameters.append(buffer)
        return View(buffer, 0, layout.shape, layout.shape, "int", "closed")
    if isinstance(layout, _ArrayLayout):
        kind = "bool" if layout.dtype == torch.bool else "float" if layout.dtype.is_floating_point else "int"
        buffer = Buffer(builder.number(), torch.uint8 if kind == "bool" else layout.dtype)
        parameters.append(buffer)
        shape = tuple(stand_in(int, builder, parameters) if size is None else size for size in layout.shape)
        return View(buffer, 0, shape, shape, kind, "open" if layout.open else "closed")
    parts = [stand_in(part, builder, parameters) for part in layout.parts]
    if layout.kind is dict:
        return dict(zip(layout.keys, parts, strict=True))
    return tuple(parts) if layout.kind is tuple else layout.kind(*parts)
