"""Work out what a `for` loop goes over."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from gpusom.kernels.compiler import arithmetic, indexing, primitives
from gpusom.kernels.compiler.builder import UnsupportedError
from gpusom.kernels.compiler.expressions import Expressions
from gpusom.kernels.compiler.ir import Operand
from gpusom.kernels.compiler.values import View, described, is_sequence, whole_number


@dataclass(frozen=True)
class Items:
    count: Operand  # below 0, there are none
    at: Callable[[Any], Any]  # translates the reading of the item with this number
    is_unrolled: bool = False  # whether the loop's body is written out for each, as they may differ in kind
    is_parallel: bool = False


def items_of(expressions: Expressions, node: ast.expr) -> Items:
    """enumerate, zip and reversed are known only here, as what they give can be gone over just once."""
    if isinstance(node, ast.Call) and not node.keywords:
        function = expressions.value(node.func)
        if function is range or function is primitives.parallel_range:
            items = _range(expressions, [whole_number(expressions.value(bound)) for bound in node.args])
            return replace(items, is_parallel=function is not range)
        if function is zip and node.args:
            return _zipped(expressions, [items_of(expressions, argument) for argument in node.args])
        if function is enumerate and len(node.args) == 1:
            inner = items_of(expressions, node.args[0])
            return Items(inner.count, lambda k: (k, inner.at(k)), inner.is_unrolled)
        if function is reversed and len(node.args) == 1:
            inner = items_of(expressions, node.args[0])
            compute = expressions.builder.compute
            last = compute("-", inner.count, 1)
            return Items(inner.count, lambda k: inner.at(compute("-", last, k)), inner.is_unrolled)
    whole = expressions.value(node)
    context = expressions.context

    def item(k: Operand) -> Any:
        return indexing.read_item(context, whole, k, expressions.text(node))

    if isinstance(whole, View):
        return Items(whole.lengths[0], item)
    if is_sequence(whole):
        return Items(context.read(lambda: len(whole)), item, is_unrolled=True)
    raise UnsupportedError(f"a for loop goes over a range, an array or a tuple, not {described(whole)}")


def _range(expressions: Expressions, bounds: list[Operand]) -> Items:
    builder = expressions.builder
    if not 1 <= len(bounds) <= 3:
        raise UnsupportedError("range takes a stop, or a start, a stop and perhaps a step")
    bounds = [builder.convert(bound, int) for bound in bounds]
    start, stop = (0, bounds[0]) if len(bounds) == 1 else bounds[:2]
    step = bounds[2] if len(bounds) == 3 else 1
    count = expressions.follow(arithmetic.range_length, [start, stop, step], {})
    return Items(count, lambda k: builder.compute("+", start, builder.compute("*", k, step)))


def _zipped(expressions: Expressions, parts: list[Items]) -> Items:
    count = reduce(lambda a, b: expressions.follow(arithmetic.smaller, [a, b], {}), (part.count for part in parts))
    is_unrolled = all(part.is_unrolled for part in parts)
    return Items(count, lambda k: tuple(part.at(k) for part in parts), is_unrolled)
