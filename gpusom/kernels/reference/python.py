"""`engine=python`: run a model's source as it stands, one lane after another, so that print and pdb work."""

import math
import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError, describe
from gpusom.kernels.compiler import arithmetic, elementary
from gpusom.kernels.compiler.indexing import CLOSED, THIRD_AGENT
from gpusom.kernels.compiler.source import is_users_module, reached
from gpusom.kernels.compiler.state import Array, Fixed
from gpusom.kernels.compiler.translation import Entry

OURS = {function.__name__: function for function in elementary.OF_MATH}
REPLACED = {id(math): SimpleNamespace(**vars(math) | OURS)} | {id(vars(math)[name]): OURS[name] for name in OURS}


class CheckedArray(Array):
    """Its elements are Python's own numbers, and every index is checked."""

    values: np.ndarray
    shape: tuple[int, ...]  # what `len` and `for` see
    only: tuple[int, ...] | None  # the indices that its first axis may be given

    def __init__(self, values: np.ndarray, is_open: bool, shape: Any = None, only: Any = None) -> None:
        vars(self).update(values=values, open=is_open, shape=shape or values.shape, only=only)

    def restricted(self, writable: bool, only: tuple[int, ...] | None) -> "CheckedArray":
        return CheckedArray(self.values, self.open and writable, self.shape, only)

    def with_length(self, axis: int, length: int) -> "CheckedArray":
        return CheckedArray(self.values, self.open, (*self.shape[:axis], length, *self.shape[axis + 1 :]), self.only)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __repr__(self) -> str:
        return repr(self.values[*map(slice, self.shape)])

    def __getitem__(self, index: Any) -> Any:
        part = self.values[self._checked(index)]
        return CheckedArray(part, self.open, self.shape[-part.ndim :]) if part.ndim else part.item()

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.open and not sys._getframe(1).f_globals["__name__"].startswith("gpusom."):
            raise TypeError(f"this array {CLOSED}")
        self.values[self._checked(index)] = value if self.values.dtype.kind == "f" else operator.index(value)

    def _checked(self, index: Any) -> tuple[int, ...]:
        indices = tuple(map(int, map(operator.index, index if isinstance(index, tuple) else (index,))))
        for axis, (each, size) in enumerate(zip(indices, self.values.shape, strict=False)):
            if not 0 <= each < size:
                raise IndexError(f"index {each} is out of range for axis {axis}, of size {size}")
        if self.only is not None and indices[0] not in self.only:
            raise IndexError(f"index {indices[0]} {THIRD_AGENT}")
        return indices


def launch(entry: Entry, state: Any, lanes: int) -> None:
    functions = [entry]
    plain = _plain(state, functions)
    try:
        with _our_math(functions):
            for lane in range(lanes):
                entry(plain, lane)
    except GpusomError:
        raise
    except Exception as error:
        raise GpusomError(describe(error, is_users_module)) from error


def _plain(state: Any, functions: list[Any]) -> Any:
    """The state as a model sees it. The functions in it are appended."""
    if isinstance(state, torch.Tensor):
        return CheckedArray(state.numpy(), False)
    if isinstance(state, Array):
        return CheckedArray(state.tensor.numpy(), state.open)
    if isinstance(state, Fixed):
        return state.value
    if isinstance(state, dict):
        return {key: _plain(part, functions) for key, part in state.items()}
    if isinstance(state, tuple):
        parts = [_plain(part, functions) for part in state]
        return state._make(parts) if hasattr(state, "_make") else tuple(parts)
    if isinstance(state, FunctionType):
        functions.append(state)
    elif is_dataclass(state):
        for field in fields(state):
            _plain(getattr(state, field.name), functions)
    return state


def _holds_models(module: str) -> bool:
    return is_users_module(module) or module.startswith("gpusom.games.")


@contextmanager
def _our_math(functions: list[Any]) -> Iterator[None]:
    """While a model runs, `sum`, `exp` and the like in its modules are those that the other engines compile."""
    found = reached(functions)
    spaces = [each.__globals__ for each in found if isinstance(each, FunctionType)]
    spaces += [vars(each) for each in found if isinstance(each, ModuleType)]
    scopes = {id(space): space for space in spaces if _holds_models(space.get("__name__", ""))}
    replaced = [
        (scope, name, value) for scope in scopes.values() for name, value in scope.items() if id(value) in REPLACED
    ]
    for scope, name, value in replaced:
        scope[name] = REPLACED[id(value)]
    summing = [scope for scope in scopes.values() if "sum" not in scope]
    for scope in summing:
        scope["sum"] = arithmetic.total
    try:
        yield
    finally:
        for scope, name, value in replaced:
            scope[name] = value
        for scope in summing:
            del scope["sum"]
