"""Translate calls of Python's built-in functions, of `math`'s, and of gpusom's primitives."""

import math
from collections.abc import Callable
from functools import reduce
from types import FunctionType
from typing import Any

from gpusom.kernels.compiler import arithmetic, elementary, indexing, primitives
from gpusom.kernels.compiler.builder import UnsupportedError
from gpusom.kernels.compiler.context import Context, Follow
from gpusom.kernels.compiler.ir import Operand, Prefetch, Variable, type_of
from gpusom.kernels.compiler.source import is_users
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.compiler.values import View, is_number, is_sequence, number, whole_number

# Functions of one number, and the plain Python that is compiled in their place.
OUR_FORMS: dict[Any, Callable[..., Any]] = {
    abs: arithmetic.absolute,
    round: arithmetic.nearest,
    **{getattr(math, ours.__name__): ours for ours in elementary.OF_MATH},
    math.sqrt: arithmetic.sqrt,
    math.floor: arithmetic.floor,
    math.ceil: arithmetic.ceil,
    math.isnan: arithmetic.is_nan,
    math.isinf: arithmetic.is_infinite,
    math.isfinite: arithmetic.is_finite,
}
# Those that are one operation, and the type of their arguments.
PRIMITIVES = {
    primitives.shift_right: int,
    primitives.scaled: int,
    primitives.quotient: int,
    primitives.from_bits: int,
    primitives.int32: int,
    primitives.float32: float,
    primitives.bits_of: float,
    primitives.square_root: float,
}
ALLOWED = (
    "a model can call its own functions, those of gpusom.rules, min and max, and with one argument abs, round, int, "
    "float, bool, len, sum, and math's exp, log, log2, sqrt, sin, cos, floor, ceil, isnan, isinf and isfinite"
)


def call(context: Context, follow: Follow, function: Any, given: list[Any]) -> Any:
    """Gives NotImplemented for any other function, or other arguments."""
    builder = context.builder
    if function in PRIMITIVES:
        return builder.compute(function.__name__, *(builder.convert(x, PRIMITIVES[function]) for x in given))
    if function is primitives.prefetch:
        if context.on_cpu:
            builder.body.append(Prefetch(indexing.place_in(context, given[0], tuple(given[1:]), "", checked=False)))
        return None
    if function is primitives.find:
        return _find(context, *given) if context.on_cpu else follow(function, given, {})
    if function is primitives.prefer_warp:
        context.prefers_warp = True
        return None
    if function is primitives.restricted:
        return indexing.restricted(*given)
    if function is primitives.with_length:
        return indexing.with_length(*given)
    if function is primitives.require:
        return _require(context, *given)
    if function in (min, max):
        candidates = given[0] if len(given) == 1 else given
        pick = arithmetic.smaller if function is min else arithmetic.larger
        if isinstance(candidates, View):
            return follow(arithmetic.extreme, [candidates, pick], {})
        if not is_sequence(candidates) or not candidates:
            raise UnsupportedError(f"{function.__name__} takes some numbers, a tuple or an array")
        return reduce(lambda a, b: follow(pick, [a, b], {}), map(number, candidates))
    if function is isinstance and len(given) == 2:
        return issubclass(_class_of(given[0]), given[1])
    if function is hasattr and len(given) == 2:
        return not is_number(given[0]) and hasattr(*given)
    return _call_with_one(context, follow, function, given[0]) if len(given) == 1 else NotImplemented


def _call_with_one(context: Context, follow: Follow, function: Any, x: Any) -> Any:
    if function is primitives.wrapped:
        return primitives.wrapped(x)
    if function is primitives.is_constant:
        return not isinstance(x, Variable)
    if function is sum:
        return follow(arithmetic.total, [x], {})
    if function is len and isinstance(x, View):
        return x.lengths[0]
    if function is len and hasattr(x, "__len__"):
        return context.read(lambda: len(x))
    if function is float and x in ("inf", "-inf", "nan"):
        return float(x)
    if function is int and context.in_users_code:
        return follow(arithmetic.truncate, [number(x)], {})
    if function in (int, float, bool):
        return context.builder.convert(number(x), function)
    return follow(OUR_FORMS[function], [number(x)], {}) if function in OUR_FORMS else NotImplemented


def _find(context: Context, pairs: View, start: Operand, count: Operand, value: Any) -> Variable:
    """On a CPU."""
    first = indexing.place_in(context, pairs, (start,), "", checked=False)
    return context.builder.find(first, count, context.builder.convert(whole_number(value), int))


def _class_of(value: Any) -> type:
    if isinstance(value, View):
        return Array
    return type_of(value) if is_number(value) else type(value)


def _require(context: Context, function: FunctionType, holds: Operand, message: str) -> None:
    if holds is False:
        primitives.require(function, holds, message)
    if is_users(function):
        context.check(holds, f"{function.__name__} {message}", place=primitives.place_of(function))
