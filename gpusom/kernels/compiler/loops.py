"""Translate loops. A name that a loop assigns is *carried* from turn to turn in variables of its own, its cells."""

import ast
from collections.abc import Callable
from typing import Any

from gpusom.kernels.compiler.builder import UnsupportedError, widest
from gpusom.kernels.compiler.context import Context, LoopExits
from gpusom.kernels.compiler.expressions import Expressions
from gpusom.kernels.compiler.ir import Assign, Block, Leave, Repeat, Statement, Variable, While, type_of
from gpusom.kernels.compiler.values import (
    Arrival,
    Unusable,
    View,
    combine,
    common_type,
    is_number,
    join,
    merge_names,
    whole_number,
)


class Loops:
    def __init__(
        self,
        context: Context,
        expressions: Expressions,
        steps: Callable[[list[ast.stmt]], None],
        assign: Callable[[ast.expr, Any], None],
    ) -> None:
        self.context = context
        self.builder = context.builder
        self.expressions = expressions
        self.steps = steps
        self.assign = assign

    def while_loop(self, node: ast.While) -> None:
        """The test is made before the loop and at the end of each turn, so that no turn is begun in vain."""
        first_test = self.expressions.truth(node.test)
        if first_test is False:
            return
        going = self.builder.declare(first_test)

        def end_turn() -> None:
            test = self.expressions.truth(node.test)
            self.builder.body.append(Assign(going, test))

        endless = isinstance(node.test, ast.Constant)
        self._loop(node, lambda: While(going, []), lambda _: None, end_turn, endless)

    def for_loop(self, node: ast.For) -> None:
        if not (isinstance(node.iter, ast.Call) and self.expressions.value(node.iter.func) is range):
            self._unroll(node, self.expressions.value(node.iter))
            return
        builder = self.builder
        bounds = [builder.convert(whole_number(self.expressions.value(bound)), int) for bound in node.iter.args]
        if not 1 <= len(bounds) <= 3 or node.iter.keywords:
            raise UnsupportedError("range takes a stop, or a start, a stop and perhaps a step")
        start, stop, step = (*([0] if len(bounds) == 1 else []), *bounds, 1)[:3]
        if isinstance(step, Variable) or step == 0:
            raise UnsupportedError("the step of a range must be a constant, and not 0")
        span = builder.compute("-", stop, start) if step > 0 else builder.compute("-", start, stop)
        turns = (
            span
            if abs(step) == 1
            else builder.compute("quotient", builder.compute("+", span, abs(step) - 1), abs(step))
        )

        def begin_turn(loop: Any) -> None:
            self.assign(node.target, builder.compute("+", start, builder.compute("*", loop.turn, step)))

        self._loop(node, lambda: Repeat(builder.variable(int), turns, []), begin_turn, lambda: None)

    def _unroll(self, node: ast.For, items: Any) -> None:
        if not isinstance(items, tuple) or isinstance(items, View):
            raise UnsupportedError("a for loop goes over a range or a tuple")
        if any(isinstance(inner, ast.Break | ast.Continue) for inner in ast.walk(node)):
            raise UnsupportedError("break and continue need a loop over a range")
        for item in items:
            if self.context.frame.reachable:
                self.assign(node.target, item)
                self.steps(node.body)

    def _loop(
        self,
        node: ast.While | ast.For,
        new_loop: Callable[[], While | Repeat],
        begin_turn: Callable[[Any], None],
        end_turn: Callable[[], None],
        endless: bool = False,
    ) -> None:
        frame = self.context.frame
        builder = self.builder
        before = frame.names
        assigned = [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        starts = {name: before[name] for name in assigned if not isinstance(before.get(name, Unusable("")), Unusable)}
        returns = len(frame.returns)
        while True:  # again if a name that began as an int turns out to take floats
            cells = {name: combine(self._cell, value) for name, value in starts.items()}
            label = builder.number()
            loop = new_loop()
            exits = LoopExits()
            frame.loops.append(exits)
            frame.reachable = True
            frame.names = {name: value for name, value in before.items() if name not in assigned}
            builder.forget_memory()
            with builder.writing(loop.body):
                frame.names |= {name: combine(self._cell, value) for name, value in cells.items()}
                begin_turn(loop)
                self._turn(node.body, exits)
                if frame.reachable:
                    end_turn()
            frame.loops.pop()
            ends = [*exits.breaks, *([Arrival(loop.body, frame.names)] if frame.reachable else [])]
            self.context.at(node)
            wider = {name: self._widened(name, value, ends) for name, value in starts.items()}
            if repr(wider) == repr(starts):
                break
            starts = wider
            del frame.returns[returns:]
        for end in ends:
            self._carry(cells, end)
        frame.names = {name: value for name, value in before.items() if name not in assigned}
        if endless:
            inner = [Arrival(end.body, {n: v for n, v in end.value.items() if n not in cells}) for end in exits.breaks]
            frame.names = self.join_names(inner, label)
            if not exits.breaks and len(frame.returns) == returns:
                raise UnsupportedError("this loop never ends")
        else:
            frame.names |= dict.fromkeys(assigned, Unusable("is first set in a loop: give it a value beforehand"))
        frame.names |= cells
        frame.reachable = bool(exits.breaks) or not endless
        for arrival in exits.breaks:
            arrival.body.append(Leave(label))
        statement: Statement = Block(label, [loop]) if exits.breaks else loop
        builder.body.append(statement)

    def _turn(self, nodes: list[ast.stmt], exits: LoopExits) -> None:
        frame = self.context.frame
        label = self.builder.number()
        with self.builder.writing([], always_runs=True) as body:
            self.steps(nodes)
        if frame.reachable and not exits.continues:
            self.builder.body += body
            return
        self.builder.forget_since(label)
        arrivals = [*exits.continues, *([Arrival(body, frame.names)] if frame.reachable else [])]
        frame.names = self.join_names(arrivals, label)
        frame.reachable = bool(arrivals)
        for arrival in exits.continues:
            arrival.body.append(Leave(label))
        self.builder.body.append(Block(label, body))

    def join_names(self, arrivals: list[Arrival], first_inner: int) -> dict[str, Any]:
        def joined(values: list[Any]) -> Any:
            paths = [Arrival(arrival.body, value) for arrival, value in zip(arrivals, values, strict=True)]
            return join(self.builder, paths, first_inner)

        return merge_names([arrival.value for arrival in arrivals], joined)

    def _cell(self, value: Any) -> Any:
        return self.builder.declare(value) if is_number(value) else value

    def _widened(self, name: str, start: Any, ends: list[Arrival]) -> Any:
        def widened(first: Any, *later: Any) -> Any:
            kind = common_type((first, *later))
            return self.builder.convert(first, widest(kind, type_of(first))) if kind else first

        values = [end.value[name] for end in ends]
        for value in values:
            if isinstance(value, Unusable):
                raise UnsupportedError(f"`{name}` {value.reason}")
        try:
            return combine(widened, start, *values)
        except UnsupportedError as error:
            raise UnsupportedError(f"`{name}` cannot be changed in this loop, as {error}") from None

    def _carry(self, cells: dict[str, Any], end: Arrival) -> None:
        def carry(cell: Any, value: Any) -> None:
            if isinstance(cell, Variable):
                end.body.append(Assign(cell, self.builder.convert(value, cell.type)))

        with self.builder.writing(end.body):
            for name, value in cells.items():
                combine(carry, value, end.value[name])
