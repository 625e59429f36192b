"""Write statements, leaving out what is known beforehand or has been worked out already."""

import itertools
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpusom.kernels.compiler import primitives
from gpusom.kernels.compiler.ir import (
    Body,
    Buffer,
    Compute,
    Declare,
    Find,
    Load,
    Operand,
    Place,
    Store,
    Variable,
    type_of,
)

# Each operation's meaning, and the type of its result where that is not the type of its last operand.
OPERATIONS: dict[str, tuple[Callable[..., Any], type | None]] = {
    "+": (operator.add, None),
    "-": (operator.sub, None),
    "*": (operator.mul, None),
    "/": (operator.truediv, None),
    "&": (operator.and_, None),
    "|": (operator.or_, None),
    "^": (operator.xor, None),
    "<<": (operator.lshift, None),
    ">>": (operator.rshift, None),
    "<": (operator.lt, bool),
    "<=": (operator.le, bool),
    ">": (operator.gt, bool),
    ">=": (operator.ge, bool),
    "==": (operator.eq, bool),
    "!=": (operator.ne, bool),
    "not": (operator.not_, bool),
    "select": (lambda test, then, otherwise: then if test else otherwise, None),
    "int": (int, int),
    "float": (float, float),
    "shift_right": (primitives.shift_right, int),
    "scaled": (primitives.scaled, int),
    "quotient": (primitives.quotient, int),
    "float32": (primitives.float32, float),
    "int32": (primitives.int32, int),
    "bits_of": (primitives.bits_of, int),
    "from_bits": (primitives.from_bits, float),
    "square_root": (primitives.square_root, float),
}
NEUTRAL = {"+": 0, "-": 0, "*": 1, "|": 0, "^": 0, "<<": 0, ">>": 0}  # second operands that leave an int as it is


class UnsupportedError(Exception):
    """Something that a model cannot do. The translator adds the file and the line."""


def widest(*types: type) -> type:
    return max(types, key=(bool, int, float).index)


class Builder:
    def __init__(self, first_number: int = 0) -> None:
        self.body: Body = []
        self._numbers = itertools.count(first_number)
        self._known: dict[Any, Variable] = {}  # what has been computed on every path to here, oldest first
        self._versions: Counter[Buffer | None] = Counter()  # of each buffer's content, and under None of all

    def number(self) -> int:
        """Higher than that of any variable or label so far."""
        return next(self._numbers)

    def variable(self, kind: type) -> Variable:
        return Variable(self.number(), kind)

    @contextmanager
    def writing(self, body: Body, always_runs: bool = False) -> Iterator[Body]:
        """Write to another body for a while."""
        outer = self.body
        first = self.number()
        self.body = body
        yield body
        self.body = outer
        if not always_runs:
            self.forget_since(first)

    def forget_since(self, number: int) -> None:
        while self._known and next(reversed(self._known.values())).number >= number:
            self._known.popitem()

    def forget_memory(self) -> None:
        self._versions[None] += 1

    def is_new(self, key: Any) -> bool:
        """Whether this is the first time on this path that it is asked."""
        new = key not in self._known
        self._known.setdefault(key, self.variable(bool))
        return new

    def compute(self, operation: str, *operands: Operand) -> Any:
        meaning, kind = OPERATIONS[operation]
        if not any(isinstance(operand, Variable) for operand in operands):
            try:
                return meaning(*operands)
            except (ArithmeticError, ValueError):
                pass  # it may never be reached
        if (simpler := _simplified(operation, operands)) is not None:
            return simpler
        return self.emit(operation, kind or type_of(operands[-1]), *operands)

    def emit(self, operation: str, kind: type, *operands: Operand) -> Variable:
        """As `compute`, but without working anything out beforehand."""
        key = operation, repr(operands)  # as 1, 1.0 and True are equal
        if key not in self._known:
            target = self.variable(kind)
            self.body.append(Compute(target, operation, tuple(map(_fitting, operands))))
            self._known[key] = target
        return self._known[key]

    def convert(self, operand: Operand, kind: type) -> Any:
        if type_of(operand) is kind:
            return operand
        if kind is bool:
            return self.compute("!=", operand, type_of(operand)(0))
        if type_of(operand) is bool:
            return self.compute("select", operand, kind(1), kind(0))
        return self.compute(kind.__name__, operand)

    def declare(self, value: Operand) -> Variable:
        """A variable that can be assigned again."""
        target = self.variable(type_of(value))
        self.body.append(Declare(target, _fitting(value)))
        return target

    def load(self, place: Place, choices: int = 0) -> Variable:
        key = place, self._versions[place.buffer], self._versions[None]
        if key not in self._known:
            self._known[key] = self.variable(float if place.buffer.dtype.is_floating_point else int)
            self.body.append(Load(self._known[key], place, choices))
        return self._known[key]

    def find(self, place: Place, count: Operand, value: Operand) -> Variable:
        key = place, count, value, self._versions[place.buffer], self._versions[None]
        if key not in self._known:
            self._known[key] = self.variable(int)
            self.body.append(Find(self._known[key], place, count, value))
        return self._known[key]

    def store(self, place: Place, value: Operand) -> None:
        self._versions[place.buffer] += 1
        self.body.append(Store(place, _fitting(value)))


def _simplified(operation: str, operands: tuple[Operand, ...]) -> Operand | None:
    if operation == "select":
        test, then, otherwise = operands
        if not isinstance(test, Variable) or repr(then) == repr(otherwise):
            return then if test else otherwise
        return test if then is True and otherwise is False else None
    if operation in ("+", "*", "|", "^", "&") and isinstance(operands[1], Variable):
        operands = operands[::-1]
    if type_of(operands[0]) is int and operation in NEUTRAL and operands[1] == NEUTRAL[operation]:
        return operands[0]
    if operation in ("&", "|") and isinstance(operands[1], bool):
        return operands[0] if operands[1] == (operation == "&") else operands[1]
    return None


def _fitting(operand: Operand) -> Operand:
    if isinstance(operand, int) and not primitives.SMALLEST <= operand <= primitives.LARGEST:
        raise UnsupportedError(f"{operand} does not fit in 64 bits")
    return operand
