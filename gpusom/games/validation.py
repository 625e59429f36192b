"""Refuse the mistakes in a user's rule that an engine would compile into a wrong result."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from gpusom.errors import GpusomError
from gpusom.games.rule import HOOKS, Rule
from gpusom.games.world import Knob, happens, setting
from gpusom.kernels.link import Function, Program

KNOB_PLACE: dict[object, int] = {setting: 1, happens: 2}  # among their arguments


@cache
def vet(rule: Rule) -> None:
    for hook in HOOKS:
        for function in Program(getattr(rule, hook.__name__)).functions():
            for line, fault in _faults(function) if _is_users(function) else ():
                raise GpusomError(f"{inspect.getfile(function)}, line {line}: {fault}")


def _is_users(value: object) -> bool:
    return inspect.isfunction(value) and not value.__module__.startswith("gpusom.")


def _faults(function: Function) -> Iterator[tuple[int, str]]:
    nodes, scope = ast.walk(ast.parse(Path(inspect.getfile(function)).read_bytes())), Program(function).uses(function)
    line = function.__code__.co_firstlineno
    trees = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda) and node.lineno == line]

    def value_of(node: ast.AST) -> object:
        return scope.get(node.id) if isinstance(node, ast.Name) else getattr(node, "value", None)

    for parent in chain.from_iterable(map(ast.walk, trees)):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Div) or isinstance(value_of(node), float):
                line = getattr(node, "lineno", None) or getattr(parent, "lineno", line)
                yield line, "a rule has only whole numbers: scale them up, and divide with //"
            if isinstance(node, ast.Name) and isinstance(value_of(node), Knob) and _is_misused(node, parent, scope):
                yield node.lineno, f"{node.id} is no number: write setting(world, {node.id}, live)"


def _is_misused(knob: ast.Name, parent: ast.AST, scope: dict[str, object]) -> bool:
    """It may be handed on to the user's own functions."""
    if not isinstance(parent, ast.Call):
        return isinstance(parent, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign)
    called = scope.get(getattr(parent.func, "id", ""))
    return not _is_users(called) and knob not in parent.args[KNOB_PLACE.get(called, len(parent.args)) :][:1]
