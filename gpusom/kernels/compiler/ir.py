"""What a model is translated into: typed operations on single numbers, within branches and loops.

An *operand* is a `Variable` or a Python number. A variable is set once, unless it is declared with `Declare`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch


@dataclass(frozen=True, slots=True)
class Variable:
    number: int
    type: type  # bool, int or float, of 64 bits


@dataclass(frozen=True, slots=True)
class Buffer:
    """A tensor that the kernel is given, indexed as if it were flat. No two that are written may overlap."""

    number: int
    dtype: torch.dtype
    local: int = 0  # if above 0, it is no tensor, but so many elements on the stack of a CPU's thread


type Operand = Variable | bool | int | float


class Place(NamedTuple):
    buffer: Buffer
    offset: Operand  # of a part that many accesses share, such as a run's
    element: Operand


@dataclass(slots=True)
class Compute:
    target: Variable
    operation: str  # a key of `builder.OPERATIONS`, or on a CPU one of the operations on `pairs`
    operands: tuple[Operand, ...]


@dataclass(slots=True)
class Declare:
    target: Variable
    value: Operand


@dataclass(slots=True)
class Assign:
    target: Variable
    value: Operand


@dataclass(slots=True)
class Load:
    target: Variable
    place: Place
    choices: int = 0  # the number of elements at the place's offset, if that is known beforehand


@dataclass(slots=True)
class Find:
    """The primitive `find`, for an engine that has its own."""

    target: Variable
    place: Place  # of the first pair
    count: Operand
    value: Operand


@dataclass(slots=True)
class Store:
    place: Place
    value: Operand


@dataclass(slots=True)
class Prefetch:
    place: Place


@dataclass(slots=True)
class Call:
    """Of a batched torch function, which stands for a plain one."""

    targets: tuple[Variable, ...]
    function: Callable[..., Any]
    operands: tuple[Operand | Buffer, ...]


@dataclass(slots=True)
class If:
    test: Operand
    body: "Body"
    otherwise: "Body"
    rare: bool = False


@dataclass(slots=True)
class While:
    test: Variable  # the body assigns it anew
    body: "Body"


@dataclass(slots=True)
class Repeat:
    turn: Variable  # counts from 0
    turns: Operand
    body: "Body"


@dataclass(slots=True)
class Parallel(Repeat):
    """Its turns may run at once. An engine that has no use for that sees a `Repeat`."""

    gathered: dict[Variable, str]  # the only variables from outside that it assigns, each by "min", "max" or "+"


@dataclass(slots=True)
class Block:
    label: int
    body: "Body"


@dataclass(slots=True)
class Leave:
    """Go to the end of the block with this label: a return, a break or a continue."""

    label: int


type Statement = (
    Compute | Declare | Assign | Load | Find | Store | Prefetch | Call | If | While | Repeat | Block | Leave
)
type Body = list[Statement]


def type_of(operand: Operand) -> type:
    if isinstance(operand, Variable):
        return operand.type
    return bool if isinstance(operand, bool) else int if isinstance(operand, int) else float


def bodies_of(statement: Statement) -> list[Body]:
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, While | Repeat | Block) else []


def walk(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield statement
        for inner in bodies_of(statement):
            yield from walk(inner)


def inputs_of(statement: Statement) -> list[Variable | Buffer]:
    """What the statement itself reads, apart from its bodies."""
    read: tuple[Any, ...]
    match statement:
        case Compute(operands=operands) | Call(operands=operands):
            read = operands
        case Declare(value=value) | Assign(value=value) | If(test=value) | While(test=value) | Repeat(turns=value):
            read = (value,)
        case Load(place=place) | Prefetch(place=place):
            read = place
        case Find(_, place, count, value):
            read = (*place, count, value)
        case Store(place, value):
            read = (*place, value)
        case _:
            read = ()
    return [each for each in read if isinstance(each, Variable | Buffer)]
