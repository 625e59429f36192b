"""Translate loops. A name that a loop assigns is *carried* from turn to turn in variables of its own, its cells."""

import ast
from collections.abc import Callable
from typing import Any

from gpusom.kernels.compiler.builder import UnsupportedError, widest
from gpusom.kernels.compiler.context import Context, LoopExits
from gpusom.kernels.compiler.expressions import Expressions
from gpusom.kernels.compiler.ir import Assign, Block, Body, Leave, Parallel, Repeat, Variable, While, type_of
from gpusom.kernels.compiler.iteration import Items, items_of
from gpusom.kernels.compiler.parallel import gathered_by
from gpusom.kernels.compiler.values import Arrival, Unusable, combine, common_type, is_number, join, merge_names

MOST_TURNS = 10**8
ENDLESS = f"this loop has not ended after {MOST_TURNS:,} turns. Within a game, a draw changes only with its number"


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
        turns = self.builder.declare(0)

        def begin_turn(_: Any) -> None:
            if self.context.in_users_code:  # Ctrl-C cannot reach a kernel
                count = self.builder.compute("+", turns, 1)
                self.builder.body.append(Assign(turns, count))
                self.context.at(node)
                self.context.check(self.builder.compute("<=", count, MOST_TURNS), ENDLESS)

        def end_turn() -> None:
            test = self.expressions.truth(node.test)
            self.builder.body.append(Assign(going, test))

        endless = isinstance(node.test, ast.Constant)
        self._loop(node, lambda _: While(going, []), begin_turn, end_turn, endless)

    def for_loop(self, node: ast.For) -> None:
        items = items_of(self.expressions, node.iter)
        if items.is_unrolled:
            self._unroll(node, items)
            return

        def begin_turn(loop: Any) -> None:
            self.assign(node.target, items.at(loop.turn))

        def new_loop(cells: dict[str, Any]) -> Repeat:
            turn = self.builder.variable(int)
            if items.is_parallel:
                return Parallel(turn, items.count, [], gathered_by(node, cells))
            return Repeat(turn, items.count, [])

        self._loop(node, new_loop, begin_turn, lambda: None)

    def _unroll(self, node: ast.For, items: Items) -> None:
        frame = self.context.frame
        label = self.builder.number()
        breaks: list[Arrival] = []
        with self.builder.writing([], always_runs=True) as body:
            for k in range(items.count):  # type: ignore[arg-type]
                if frame.reachable:
                    self.assign(node.target, items.at(k))
                    self._turn(node.body, breaks)
        self._end_block(label, body, breaks)

    def _loop(
        self,
        node: ast.While | ast.For,
        new_loop: Callable[[dict[str, Any]], While | Repeat],
        begin_turn: Callable[[Any], None],
        end_turn: Callable[[], None],
        endless: bool = False,
    ) -> None:
        """Each turn works on copies of the cells, and writes them back where it ends."""
        frame = self.context.frame
        builder = self.builder
        before = frame.names
        assigned = [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        starts = {name: before[name] for name in assigned if not isinstance(before.get(name, Unusable("")), Unusable)}
        untouched = {name: value for name, value in before.items() if name not in assigned}
        returns = len(frame.returns)
        while True:  # again if a name that began as an int turns out to take floats
            cells = {name: combine(self._cell, value) for name, value in starts.items()}
            label = builder.number()
            loop = new_loop(cells)
            breaks: list[Arrival] = []
            frame.reachable = True
            builder.forget_memory()
            with builder.writing(loop.body):
                frame.names = untouched | {name: combine(self._cell, value) for name, value in cells.items()}
                begin_turn(loop)
                self._turn(node.body, breaks)
                if frame.reachable:
                    end_turn()
            ends = self._with_end_of(loop.body, breaks)
            self.context.at(node)
            wider = {name: self._widened(name, value, ends) for name, value in starts.items()}
            if repr(wider) == repr(starts):
                break
            starts = wider
            del frame.returns[returns:]
        for end in ends:
            self._carry(cells, end)
        if endless:  # then only a break leads on, and brings the names that the turn has set
            inner = [Arrival(end.body, {n: v for n, v in end.value.items() if n not in cells}) for end in breaks]
            frame.names = self.join_names(inner, label) | cells
            if not breaks and len(frame.returns) == returns:
                raise UnsupportedError("this loop never ends")
        else:
            unset = Unusable("is first set in a loop: give it a value beforehand")
            frame.names = untouched | dict.fromkeys(assigned, unset) | cells
        frame.reachable = bool(breaks) or not endless
        for arrival in breaks:
            arrival.body.append(Leave(label))
        builder.body.append(Block(label, [loop]) if breaks else loop)

    def _turn(self, nodes: list[ast.stmt], breaks: list[Arrival]) -> None:
        """Its breaks are appended."""
        label = self.builder.number()
        exits = LoopExits(breaks)
        self.context.frame.loops.append(exits)
        with self.builder.writing([], always_runs=True) as body:
            self.steps(nodes)
        self.context.frame.loops.pop()
        self._end_block(label, body, exits.continues)

    def _end_block(self, label: int, body: Body, jumps: list[Arrival]) -> None:
        """Write a body to whose end these paths jump."""
        frame = self.context.frame
        if frame.reachable and not jumps:
            self.builder.body += body
            return
        self.builder.forget_since(label)
        arrivals = self._with_end_of(body, jumps)
        frame.names = self.join_names(arrivals, label)
        frame.reachable = bool(arrivals)
        for arrival in jumps:
            arrival.body.append(Leave(label))
        self.builder.body.append(Block(label, body))

    def _with_end_of(self, body: Body, jumps: list[Arrival]) -> list[Arrival]:
        frame = self.context.frame
        return [*jumps, Arrival(body, frame.names)] if frame.reachable else jumps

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
