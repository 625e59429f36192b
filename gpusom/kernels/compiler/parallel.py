"""Work out how the turns of a `parallel_range` loop can run at once, each in a lane of a vector.

A variable *varies* if it may differ between turns. The others are worked out once for all lanes.
"""

import ast
from typing import Any, NamedTuple

import torch

from gpusom.kernels.compiler import ir, primitives
from gpusom.kernels.compiler.builder import UnsupportedError

NARROW_DTYPES = (torch.float32, torch.int32, torch.int16)
ONE_AT_A_TIME = ir.While | ir.Leave | ir.Find | ir.Prefetch | ir.Call | ir.Parallel
NOT_GATHERED = "passes from turn to turn of a parallel_range, and so must be an int that only min, max or += gathers"

Steps = dict[ir.Variable, int | None]


class Spread(NamedTuple):
    steps: Steps  # for each variable that varies: how much it rises from turn to turn, if that is fixed
    narrow: set[ir.Variable]  # the loop's own declared variables whose every value fits in 32 bits


def gathered_by(loop: ast.For, cells: dict[str, Any]) -> dict[ir.Variable, str]:
    """For the cell of each name that the loop carries. Any use whose result could depend on the order is refused."""
    nodes = list(ast.walk(loop))
    gathered = {}
    for name, cell in cells.items():
        ways = [way for node in nodes if (way := _way_of_gathering(node, name))]
        mentions = sum(isinstance(node, ast.Name) and node.id == name for node in nodes)
        is_int = isinstance(cell, ir.Variable) and cell.type is int
        if not is_int or len(set(ways)) != 1 or mentions != len(ways) * (1 if ways[0] == "+" else 2):
            raise UnsupportedError(f"`{name}` {NOT_GATHERED}")
        gathered[cell] = ways[0]
    return gathered


def _way_of_gathering(node: ast.AST, name: str) -> str | None:
    match node:
        case ast.AugAssign(ast.Name(target), ast.Add()) if target == name:
            return "+"
        case ast.Assign([ast.Name(target)], ast.Call(ast.Name("min" | "max" as way), [ast.Name(first), _])):
            return way if target == first == name else None
    return None


def spread_of(loop: ir.Parallel) -> Spread | None:
    """None if its turns may take different ways through a loop or jump, in which case they run one after another."""
    statements = list(ir.walk(loop.body))
    if any(isinstance(each, ONE_AT_A_TIME) for each in statements):
        return None
    steps: Steps = {loop.turn: 1} | dict.fromkeys(loop.gathered)
    before = None
    while steps != before:
        before = dict(steps)
        _find_varying(loop.body, steps, False)
    if any(isinstance(each, ir.Repeat) and each.turns in steps for each in statements):
        return None
    return Spread(steps, _narrow(statements))


def step_of(place: ir.Place, steps: Steps) -> int | None:
    """How many elements lie between those of two neighbouring turns, if that is fixed."""
    return _step("+", (place.offset, place.element), steps)


def _find_varying(body: ir.Body, steps: Steps, only_some: bool) -> None:
    """`only_some` turns get here, if the body is under a test that varies."""
    for statement in body:
        varies = any(each in steps for each in ir.inputs_of(statement))
        match statement:
            case ir.Compute(target, operation, operands) if varies:
                steps[target] = _step(operation, operands, steps) if target.type is int else None
            case ir.Load(target) | ir.Declare(target) if varies:
                steps[target] = None
            case ir.Assign(target) if varies or only_some:
                steps[target] = None
        for inner in ir.bodies_of(statement):
            _find_varying(inner, steps, only_some or varies)


def _step(operation: str, operands: tuple[Any, ...], steps: Steps) -> int | None:
    if operation not in ("+", "-", "*"):
        return None
    left, right = (steps.get(operand, 0) for operand in operands)
    if left is None or right is None:
        return None
    if operation != "*":
        return primitives.wrapped(left + right if operation == "+" else left - right)
    factor = next((operand for operand in operands if isinstance(operand, int)), None)
    return None if factor is None else primitives.wrapped((left + right) * factor)


def _narrow(statements: ir.Body) -> set[ir.Variable]:
    sources: dict[ir.Variable, list[ir.Operand]] = {}  # of each variable that may be narrow: what must be so too
    for statement in statements:
        match statement:
            case ir.Compute(target, "float32" | "int32"):
                sources[target] = []
            case ir.Load(target, place) if place.buffer.dtype in NARROW_DTYPES:
                sources[target] = []
            case ir.Compute(target, "select", (_, then, otherwise)):
                sources[target] = [then, otherwise]
            case ir.Declare(target, value) if target.type is not bool:
                sources[target] = [value]
            case ir.Assign(target, value) if target in sources:
                sources[target].append(value)

    def fits(value: ir.Operand) -> bool:
        if isinstance(value, ir.Variable):
            return value in sources
        return value == (primitives.int32(value) if isinstance(value, int) else primitives.float32(value))

    while wide := [variable for variable, values in sources.items() if not all(map(fits, values))]:
        for variable in wide:
            del sources[variable]
    return {each.target for each in statements if isinstance(each, ir.Declare) and each.target in sources}
