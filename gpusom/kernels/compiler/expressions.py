"""Translate expressions."""

import ast
import builtins
import inspect
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from gpusom.kernels.compiler import arithmetic, built_ins, indexing, primitives
from gpusom.kernels.compiler.builder import OPERATIONS, UnsupportedError, widest
from gpusom.kernels.compiler.context import Context, Follow
from gpusom.kernels.compiler.ir import Compute, If, Operand, Variable, type_of
from gpusom.kernels.compiler.refusals import refusal_of, refuse_if_barred
from gpusom.kernels.compiler.source import is_model, local_names, outer_names
from gpusom.kernels.compiler.values import (
    Arrival,
    Unusable,
    View,
    described,
    is_number,
    is_sequence,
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
ON_FLOATS = {"//": arithmetic.float_floor_divide, "%": arithmetic.float_modulo}
MOST_HOISTED = 12  # operations that are cheaper to do on both sides of a branch than the branch is
SLOW = ("/", "quotient", "square_root")
FLOAT_POWER = "** on floats rounds differently on each machine: write x * x, math.sqrt(x) or math.exp(y * math.log(x))"


class Expressions:
    def __init__(self, context: Context, follow: Follow) -> None:
        self.context = context
        self.builder = context.builder
        self.follow = follow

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
                refuse_if_barred(function)
                given = [self.value(argument) for argument in arguments]
                named = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                self.context.at(node)
                return self._call(function, given, named, callee)
        raise refusal_of(node)

    def truth(self, node: ast.expr) -> Operand:
        return self._truth_of(self.value(node))

    def text(self, node: ast.expr) -> str:
        return f"`{ast.unparse(node)}`" if self.context.in_users_code else "the lexicon"

    def binary(self, operator: ast.operator, left: Any, right: Any) -> Any:
        if (sign := SIGNS.get(type(operator))) is None:
            raise UnsupportedError("@ cannot be compiled")
        kind = widest(type_of(number(left)), type_of(number(right)))
        if sign == "**":
            return self._power(left, right, kind)
        if kind is float and sign in ("&", "|", "^", "<<", ">>"):
            raise UnsupportedError(f"{sign} needs whole numbers, not a float")
        if sign not in ("&", "|", "^"):  # which alone keep bools as they are
            kind = float if sign == "/" else widest(kind, int)
        left = self.builder.convert(left, kind)
        right = self.builder.convert(right, kind)
        if sign in ("//", "%"):
            return self._divide_whole(sign, left, right)
        if not self.context.in_users_code:
            result = self.builder.compute(sign, left, right)
            return primitives.wrapped(result) if kind is int else result
        if sign == "/":
            return self.follow(arithmetic.divide, [left, right], {})
        # Constants are worked out by Python itself, and must fit in 64 bits only once they meet a variable.
        known = not isinstance(left, Variable) and not isinstance(right, Variable) and right >= 0
        if kind is int and sign in CHECKED and not known:
            return self.follow(CHECKED[sign], [left, right], {})
        return self.builder.compute(sign, left, right)

    def _divide_whole(self, sign: str, left: Operand, right: Operand) -> Any:
        if type_of(left) is float:
            return self.follow(ON_FLOATS[sign], [left, right], {})
        if isinstance(right, int) and 0 < right <= 2**63 and right.bit_count() == 1:
            shortcut = (">>", left, right.bit_length() - 1) if sign == "//" else ("&", left, right - 1)
            return self.builder.compute(*shortcut)
        return self.follow(arithmetic.floor_divide if sign == "//" else arithmetic.modulo, [left, right], {})

    def _power(self, base: Operand, exponent: Operand, kind: type) -> Any:
        if isinstance(base, Variable) or isinstance(exponent, Variable):
            if kind is float:
                raise UnsupportedError(FLOAT_POWER)
            return self.follow(arithmetic.power, [self.builder.convert(x, int) for x in (base, exponent)], {})
        try:
            return number(base**exponent)
        except ArithmeticError as error:
            raise UnsupportedError(f"{base} ** {exponent} fails: {error}") from None

    def _name(self, name: str) -> Any:
        frame = self.context.frame
        if name in local_names(frame.function):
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
        if isinstance(owner, View) and name == "shape":
            return owner.lengths
        if is_number(owner) or isinstance(owner, View) or name not in dir(owner):
            advice = ": write a loop, or use sum, min, max or len" if isinstance(owner, View) else ""
            raise UnsupportedError(f"{described(owner)} has no attribute `{name}`{advice}")
        if not isinstance(owner, tuple):
            return self.context.read(partial(getattr, owner, name))
        if isinstance(member := getattr(type(owner), name), property):
            return self.follow(member.fget, [owner], {})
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
        if isinstance(operator, ast.Is | ast.IsNot):
            if (is_number(left) and is_number(right)) or (isinstance(left, tuple) and isinstance(right, tuple)):
                raise UnsupportedError("`is` cannot be compiled for numbers, tuples or arrays: use ==")
            return (left is right) == isinstance(operator, ast.Is)
        if isinstance(operator, ast.In | ast.NotIn):
            found = self._contains(right, left)
            return found if isinstance(operator, ast.In) else self.builder.compute("not", found)
        sign = SIGNS[type(operator)]
        if sign in ("==", "!=") and (isinstance(left, str) or isinstance(right, str)):
            return OPERATIONS[sign][0](left, right)
        kind = widest(type_of(number(left)), type_of(number(right)), bool if sign in ("==", "!=") else int)
        return self.builder.compute(sign, self.builder.convert(left, kind), self.builder.convert(right, kind))

    def _contains(self, items: Any, wanted: Any) -> Operand:
        if not is_sequence(items):
            raise UnsupportedError(f"`in` needs a tuple, not {described(items)}: write a loop")
        found: Operand = False
        for item in self.context.read(lambda: tuple(items)):
            found = self.builder.compute("|", found, self._compare(ast.Eq(), wanted, item))
        return found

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
        is_cheap = all(isinstance(each, Compute) and each.operation not in SLOW for each in statements)
        if not is_cheap or len(statements) > MOST_HOISTED:
            return False
        self.builder.body += statements
        return True

    def _call(self, function: Any, given: list[Any], named: dict[str, Any], node: ast.expr) -> Any:
        if _makes_record(function):
            try:
                return function(*given, **named)
            except (TypeError, ValueError) as error:
                raise UnsupportedError(str(error)) from None
        if inspect.ismethod(function):
            return self._call(function.__func__, [function.__self__, *given], named, node)
        if isinstance(function, FunctionType) and function.__module__ != primitives.__name__ and is_model(function):
            return self.follow(function, given, named)
        if not callable(function):
            raise UnsupportedError(f"`{ast.unparse(node)}` cannot be called, as it is {described(function)}")
        if not named and (result := built_ins.call(self.context, self.follow, function, given)) is not NotImplemented:
            return result
        raise UnsupportedError(f"this call of `{ast.unparse(node)}` cannot be compiled: {built_ins.ALLOWED}")


def _makes_record(function: Any) -> bool:
    if inspect.ismethod(function):
        return isinstance(function.__self__, tuple) and function.__name__ == "_replace"
    return isinstance(function, type) and hasattr(function, "_fields")
