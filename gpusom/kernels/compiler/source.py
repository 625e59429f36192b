"""Find the source of a model's functions, and what they reach."""

import ast
import linecache
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from inspect import Signature, signature
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from gpusom.kernels.compiler.builder import UnsupportedError

LIBRARIES = {*sys.stdlib_module_names, "numpy", "torch", "scipy", "pandas"}


def is_users(function: Callable[..., Any]) -> bool:
    return not function.__module__.startswith("gpusom.")


def is_model(function: FunctionType) -> bool:
    """Whether it could be part of a model, as those of Python and its numerical libraries cannot."""
    return function.__module__.partition(".")[0] not in LIBRARIES


def is_users_module(name: str) -> bool:
    return name.partition(".")[0] not in ("gpusom", *LIBRARIES)


@cache
def definition_of(function: FunctionType) -> ast.FunctionDef:
    code = function.__code__
    # A user's file may have been edited since it was run, so its module keeps the text.
    text = function.__globals__.get("__source__") or "".join(linecache.getlines(code.co_filename, function.__globals__))
    if definition := _definitions(text).get((code.co_name, code.co_firstlineno)):
        return definition
    if code.co_name == "<lambda>":
        raise UnsupportedError("a lambda cannot be compiled: write it with def")
    raise UnsupportedError(f"the source of {code.co_name} cannot be found: write it with def, in a file")


@lru_cache(maxsize=128)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    found = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    return {(node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])): node for node in found}


@cache
def signature_of(function: FunctionType) -> Signature:
    """Without its annotations, which may name what only a type checker sees."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return signature(bare)


def local_names(function: FunctionType) -> tuple[str, ...]:
    return function.__code__.co_varnames + function.__code__.co_cellvars


def outer_names(function: FunctionType) -> dict[str, Any]:
    """The variables of enclosing functions that it uses."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def named_by_users(functions: Iterable[Any]) -> list[Any]:
    """As `reached`, without looking into gpusom's own functions."""
    return reached(functions, is_users)


def reached(functions: Iterable[Any], enters: Callable[[FunctionType], bool] = lambda _: True) -> list[Any]:
    """These functions, and all that they name, directly or through functions, modules, collections and objects."""
    found = {id(function): function for function in functions}
    waiting = list(found.values())
    for value in waiting:
        if isinstance(value, FunctionType) and not (is_model(value) and enters(value)):
            continue
        for named in _named_by(value):
            if id(named) not in found:
                found[id(named)] = named
                waiting.append(named)
    return waiting


def _named_by(value: Any) -> Iterator[Any]:
    if not isinstance(value, type) and is_users_module(type(value).__module__):
        yield type(value)
        yield from getattr(value, "__dict__", {}).values()
    if isinstance(value, tuple | list):
        yield from value
    elif isinstance(value, dict):
        yield from value.values()
    elif isinstance(value, SimpleNamespace):
        yield from vars(value).values()
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, staticmethod | classmethod | MethodType):
        yield from (value.__func__, getattr(value, "__self__", None))
    elif isinstance(value, type) and (issubclass(value, tuple) or is_users_module(value.__module__)):
        yield from value.__bases__
        yield from (member for name, member in vars(value).items() if not name.startswith("__"))
    elif isinstance(value, FunctionType):
        names = _names_in(value.__code__)
        spaces = [value.__globals__]
        yield from (*outer_names(value).values(), *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        for space in spaces:
            for named in (space[name] for name in names if name in space):
                if isinstance(named, ModuleType) and not any(vars(named) is other for other in spaces):
                    spaces.append(vars(named))
                yield named


def _names_in(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names_in(part)]
    return [*code.co_names, *inner]
