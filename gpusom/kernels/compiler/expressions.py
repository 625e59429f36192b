"""Translate expressions."""

import ast
import builtins
import inspect
import math
from collections.abc import Callable
from functools import partial, reduce
from types import FunctionType
from typing import Any

from gpusom.kernels.compiler import arithmetic, elementary, indexing, primitives
from gpusom.kernels.compiler.builder import OPERATIONS, UnsupportedError, widest
from gpusom.kernels.compiler.context import Context
from gpusom.kernels.compiler.ir import Compute, If, Operand, Prefetch, Variable, type_of
from gpusom.kernels.compiler.source import is_model, is_users, outer_names
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.compiler.values import (
    Arrival,
    Unusable,
    View,
    described,
    is_number,
    join,
    number,
    select,
    whole_number,
)

SIGNS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
CHECKED = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "<<": arithmetic.shift_left,
    ">>": arithmetic.shift_right,
}
OUR_FORMS: dict[Any, Any] = {
    abs: arithmetic.absolute,
    math.floor: arithmetic.floor,
    math.sqrt: arithmetic.sqrt,
    math.exp: elementary.exp,
    math.log: elementary.log,
}
PRIMITIVES = {
    primitives.shift_right: int,
    primitives.scaled: int,
    primitives.quotient: int,
    primitives.from_bits: int,
    primitives.float32: float,
    primitives.bits_of: float,
    primitives.square_root: float,
}
ALLOWED = (
    "a model can call its own functions, those of gpusom.rules, min, max, abs, int, float, bool and len, "
    "and math's exp, log, sqrt and floor"
)


class Expressions:
    def __init__(self, context: Context, follow: Callable[[Any, list[Any], dict[str, Any]], Any]) -> None:
        self.context = context
        self.builder = context.builder
        self.follow = follow  # translates a call of a plain function

    def value(self, node: ast.expr) -> Any:
        self.context.at(node)
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Tuple(parts):
                return tuple(map(self.value, parts))
            case ast.Subscript(owner, index):
                return indexing.read_item(self.context, self.value(owner), self.value(index), self.text(owner))
            case ast.UnaryOp(sign, operand):
                return self._unary(sign, self.value(operand))
            case ast.BinOp(left, sign, right):
                return self.binary(sign, self.value(left), self.value(right))
            case ast.Compare(left, signs, others):
                return self._chain(self.value(left), list(zip(signs, others, strict=True)))
            case ast.BoolOp(sign, operands):
                return self._and_or(sign, operands)
            case ast.IfExp(test, then, otherwise):
                return self._either(self.truth(test), partial(self.value, then), partial(self.value, otherwise))
            case ast.Call(callee, arguments, keywords) if all(keyword.arg for keyword in keywords):
                function = self.value(callee)
                given = [self.value(argument) for argument in arguments]
                named = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                self.context.at(node)
                return self._call(function, given, named, callee)
        raise UnsupportedError(f"`{ast.unparse(node)}` cannot be compiled")

    def truth(self, node: ast.expr) -> Operand:
        return self._truth_of(self.value(node))

    def text(self, node: ast.expr) -> str:
        return f"`{ast.unparse(node)}`" if self.context.in_users_code else "the lexicon"

    def binary(self, operator: ast.operator, left: Any, right: Any) -> Any:
        if (sign := SIGNS.get(type(operator))) is None:
            raise UnsupportedError("@ cannot be compiled")
        kind = widest(type_of(number(left)), type_of(number(right)))
        known = not isinstance(left, Variable) and not isinstance(right, Variable)
        if sign == "**":
            if not known:
                raise UnsupportedError("** needs constants: write x * x, math.sqrt(x) or math.exp(y * math.log(x))")
            return left**right
        if kind is float and sign not in "+-*" and sign != "/":
            raise UnsupportedError(f"{sign} needs whole numbers, not a float")
        kind = float if sign == "/" else kind if sign in "&|^" else widest(kind, int)
        left = self.builder.convert(left, kind)
        right = self.builder.convert(right, kind)
        if sign in ("//", "%"):
            if not isinstance(right, Variable) and right > 0 and right.bit_count() == 1:
                shortcut = (">>", left, right.bit_length() - 1) if sign == "//" else ("&", left, right - 1)
                return self.builder.compute(*shortcut)
            return self.follow(arithmetic.floor_divide if sign == "//" else arithmetic.modulo, [left, right], {})
        if self.context.in_users_code and sign == "/":
            return self.follow(arithmetic.divide, [left, right], {})
        if self.context.in_users_code and kind is int and sign in CHECKED and not (known and right >= 0):
            return self.follow(CHECKED[sign], [left, right], {})
        result = self.builder.compute(sign, left, right)
        return result if self.context.in_users_code or kind is not int else primitives.wrapped(result)

    def _name(self, name: str) -> Any:
        frame = self.context.frame
        if name in frame.function.__code__.co_varnames:
            value = frame.names.get(name, Unusable("has no value yet"))
            if isinstance(value, Unusable):
                raise UnsupportedError(f"`{name}` {value.reason}")
            return value
        if name in frame.function.__code__.co_freevars:
            return self.context.read(lambda: outer_names(frame.function)[name])
        if name in frame.function.__globals__:
            return self.context.read(partial(frame.function.__globals__.get, name))
        if hasattr(builtins, name):
            return getattr(builtins, name)
        raise UnsupportedError(f"`{name}` is not defined")

    def _attribute(self, owner: Any, name: str) -> Any:
        if is_number(owner) or isinstance(owner, View) or name not in dir(owner):
            raise UnsupportedError(f"{described(owner)} has no attribute `{name}`")
        if not isinstance(owner, tuple):
            return self.context.read(partial(getattr, owner, name))
        if isinstance(member := getattr(type(owner), name), property):
            return self.follow(member.fget, [owner], {})  # type: ignore[arg-type]
        return getattr(owner, name)

    def _truth_of(self, value: Any) -> Operand:
        return False if value is None else self.builder.convert(number(value), bool)

    def _unary(self, sign: ast.unaryop, operand: Any) -> Any:
        if isinstance(sign, ast.Not):
            return self.builder.compute("not", self._truth_of(operand))
        if isinstance(sign, ast.Invert):
            return self.builder.compute("^", self.builder.convert(whole_number(operand), int), -1)
        if isinstance(sign, ast.USub) and type_of(number(operand)) is not float:
            return self.binary(ast.Sub(), 0, operand)
        return self.binary(ast.Mult(), operand, -1 if isinstance(sign, ast.USub) else 1)

    def _chain(self, left: Any, comparisons: list[tuple[ast.cmpop, ast.expr]]) -> Any:
        (operator, node), *rest = comparisons
        right = self.value(node)
        holds = self._compare(operator, left, right)
        return self._either(holds, partial(self._chain, right, rest), lambda: False) if rest else holds

    def _compare(self, operator: ast.cmpop, left: Any, right: Any) -> Operand:
        if isinstance(operator, ast.Is | ast.IsNot) and not (is_number(left) and is_number(right)):
            return (left is right) == isinstance(operator, ast.Is)
        if (sign := SIGNS.get(type(operator))) is None:
            raise UnsupportedError("`in` cannot be compiled, nor `is` between numbers: use ==")
        if isinstance(left, str) and isinstance(right, str):
            return OPERATIONS[sign][0](left, right)
        kind = widest(type_of(number(left)), type_of(number(right)), bool if sign in ("==", "!=") else int)
        return self.builder.compute(sign, self.builder.convert(left, kind), self.builder.convert(right, kind))

    def _and_or(self, sign: ast.boolop, operands: list[ast.expr]) -> Any:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first
        test = self._truth_of(first)
        rest = partial(self._and_or, sign, operands[1:])
        if isinstance(sign, ast.And):
            return self._either(test, rest, lambda: False if first is test else first)
        return self._either(test, lambda: True if first is test else first, rest)

    def _either(self, test: Operand, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        if not isinstance(test, Variable):
            return then() if test else otherwise()
        first_inner = self.builder.number()
        arrivals = []
        for side in (then, otherwise):
            with self.builder.writing([]) as body:
                arrivals.append(Arrival(body, side()))
        if self.hoisted(arrivals):
            return select(self.builder, test, arrivals[0].value, arrivals[1].value)
        value = join(self.builder, arrivals, first_inner)
        self.builder.body.append(If(test, arrivals[0].body, arrivals[1].body))
        return value

    def hoisted(self, sides: list[Arrival]) -> bool:
        """If both sides of a branch are just a little arithmetic, write them without it."""
        statements = [statement for side in sides for statement in side.body]
        slow = ("/", "quotient", "square_root")
        if len(statements) > 12 or not all(isinstance(s, Compute) and s.operation not in slow for s in statements):
            return False
        self.builder.body += statements
        return True

    def _call(self, function: Any, given: list[Any], named: dict[str, Any], node: ast.expr) -> Any:
        if inspect.ismethod(function) and function.__name__ != "_replace":
            return self.follow(function.__func__, [function.__self__, *given], named)  # type: ignore[arg-type]
        try:
            if inspect.ismethod(function) or (isinstance(function, type) and hasattr(function, "_fields")):
                return function(*given, **named)  # a record
        except (TypeError, ValueError) as error:
            raise UnsupportedError(str(error)) from None
        if isinstance(function, FunctionType) and function.__module__ != primitives.__name__ and is_model(function):
            return self.follow(function, given, named)
        if callable(function) and not named and (built_in := self._built_in(function, given)) is not NotImplemented:
            return built_in
        if function in (print, breakpoint):
            raise UnsupportedError(f"{function.__name__} needs engine=python")
        raise UnsupportedError(f"this call of `{ast.unparse(node)}` cannot be compiled: {ALLOWED}")

    def _require(self, function: FunctionType, holds: Operand, message: str) -> None:
        if holds is False:
            primitives.require(function, holds, message)
        if is_users(function):
            self.context.check(holds, f"{function.__name__} {message}", place=primitives.place_of(function))

    def _built_in(self, function: Any, given: list[Any]) -> Any:
        builder = self.builder
        if function in PRIMITIVES:
            return builder.compute(function.__name__, *(builder.convert(x, PRIMITIVES[function]) for x in given))
        if function is primitives.prefetch:
            if self.context.prefetches:
                builder.body.append(Prefetch(indexing.place_in(self.context, given[0], tuple(given[1:]), "", False)))
            return None
        if function in (min, max) and len(given) > 1:
            pick: Any = arithmetic.smaller if function is min else arithmetic.larger
            return reduce(lambda a, b: self.follow(pick, [a, b], {}), map(number, given))
        if function is primitives.require:
            return self._require(*given)
        if function is isinstance and len(given) == 2:
            kind = type_of(given[0]) if is_number(given[0]) else Array if isinstance(given[0], View) else type(given[0])
            return issubclass(kind, given[1])
        if function is hasattr and len(given) == 2:
            return not is_number(given[0]) and hasattr(*given)
        if len(given) != 1:
            return NotImplemented
        (x,) = given
        if function is primitives.wrapped:
            return primitives.wrapped(x)
        if function is len and isinstance(x, tuple):
            return x.shape[0] if isinstance(x, View) else len(x)
        if function is int and self.context.in_users_code:
            return self.follow(arithmetic.truncate, [number(x)], {})
        if function in (int, float, bool):
            return builder.convert(number(x), function)
        return self.follow(OUR_FORMS[function], [number(x)], {}) if function in OUR_FORMS else NotImplemented
