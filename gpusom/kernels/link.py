"""Copy a map kernel, and all that it calls, onto one engine."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from gpusom.kernels import lanes

Function = Callable[..., Any]


class CompileTime(int):
    """A number that a `Program` can fix at another value. This one holds where none does."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        """Two of them are different parameters, whatever their usual values."""
        return self is other if isinstance(other, CompileTime) else int(self) == other


@dataclass(frozen=True)
class Program:
    """An entry function, and pairs (old, new): a `CompileTime` and its value, or two forms of an operation."""

    entry: Function
    swaps: tuple[tuple[Any, Any], ...] = ()

    def uses(self, function: Function) -> dict[str, Any]:
        """The globals that `function` names, after swaps."""
        scope = function.__globals__
        found = {}
        for name in function.__code__.co_names:
            if name in scope:
                value = scope[name]
                usual = int(value) if isinstance(value, CompileTime) else value
                found[name] = next((new for old, new in self.swaps if old is value), usual)
        return found

    def functions(self) -> list[Function]:
        """Every Python function that the entry reaches, short of the engine's own operations."""
        reached = [self.entry]
        for function in reached:
            for value in self.uses(function).values():
                if _is_copied(value) and value not in reached:
                    reached.append(value)
        return reached

    def fingerprint(self) -> str:
        """Changes whenever the compiled code would."""
        digest = hashlib.sha256()
        for function in self.functions():
            uses = self.uses(function)
            numbers = {name: value for name, value in uses.items() if isinstance(value, int | float | tuple)}
            calls = {name: value.__module__ for name, value in uses.items() if _is_copied(value)}
            records = {name: value._fields for name, value in uses.items() if hasattr(value, "_fields")}
            digest.update(f"{inspect.getsource(function)}{numbers}{calls}{records}".encode())
        return digest.hexdigest()[:16]


def link(program: Program, operations: Mapping[str, Any], jit: Function, constant: Function = lambda x: x) -> Any:
    """The program's entry, with each function passed through `jit` and each number through `constant`."""
    linked: dict[Function, Any] = {each: operations[each.__name__] for each in lanes.OPERATIONS}
    scopes = {function: dict(function.__globals__) for function in program.functions()}
    for function, scope in scopes.items():
        copy = FunctionType(function.__code__, scope, function.__name__, None, function.__closure__)
        copy.__annotations__ = function.__annotations__
        linked[function] = jit(copy)
    for function, scope in scopes.items():
        for name, value in program.uses(function).items():
            if isinstance(value, FunctionType):
                value = linked.get(value, value)
            scope[name] = constant(value) if isinstance(value, int) else value
    return linked[program.entry]


def _is_copied(value: object) -> bool:
    """Decorated functions are an engine's own, as are the operations."""
    return isinstance(value, FunctionType) and value not in lanes.OPERATIONS and not hasattr(value, "__wrapped__")
