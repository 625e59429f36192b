"""Write a translation as Triton source in which a lane is a whole warp.

All of its threads hold the same numbers and take the same branches, and the first does the stores. Only a parallel loop
sets them apart, with a turn for each. Barriers let each thread see what another has stored.
"""

from typing import Any

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.masking import MaskedSource
from gpusom.kernels.compiler.parallel import Spread, spread_of

THREADS = 32
BARRIER = "tl.debug_barrier()"
REDUCTIONS = {"min": "tl.min", "max": "tl.max", "+": "tl.sum"}
NARROW_TYPES = {int: "tl.int32", float: "tl.float32"}
WIDE_TYPES = {int: "tl.int64", float: "tl.float64"}


class WarpSource(MaskedSource):
    """Its dialect's numbers are scalars. What varies in a parallel loop is a tensor with an element for each thread."""

    _spread = Spread({}, set())  # of the parallel loop that is being written

    def _statement(self, statement: ir.Statement, mask: str) -> str:
        if isinstance(statement, ir.Parallel) and (spread := spread_of(statement)):
            self._spread = spread
            self._in_function(self._parallel_loop, statement, mask)
            self._spread = WarpSource._spread
        elif isinstance(statement, ir.Store):
            self._barrier()
            super()._statement(statement, mask)
            self._barrier()
        else:
            return super()._statement(statement, mask)
        return mask

    def _parallel_loop(self, loop: ir.Parallel, mask: str) -> str:
        stores = any(isinstance(each, ir.Store) for each in ir.walk(loop.body))
        if stores:
            self._barrier()
        gathered = {self._text(cell): way for cell, way in loop.gathered.items() if self._text(cell) in self._defined}
        starts = {name: self._hold(name) for name, way in gathered.items() if way == "+"}
        for name in gathered:
            self._set(name, _for_each_thread(self._text(0) if name in starts else name))
        first = len(self._lines)
        turn = self._text(loop.turn)
        self._set(turn, f"{self._write('turn', 'first')} + tl.arange(0, {THREADS})")
        has_turn = self._hold(f"{turn} < {self._text(loop.turns)}")
        self._turns(loop.body, has_turn, set(loop.gathered))
        self._indent(first, f"for first in range(0, {self._write('own_turns', loop.turns, mask)}, {THREADS}):")
        for name, way in gathered.items():
            result = f"{REDUCTIONS[way]}({name}, 0)"
            self._set(name, f"{starts[name]} + {result}" if name in starts else result)
        if stores:
            self._barrier()
        return mask

    def _turns(self, body: ir.Body, mask: str, guarded: set[ir.Variable] | None) -> None:
        """At least one thread is on. Those that are off keep their `guarded` variables, or with None, all."""
        steps = self._spread.steps
        for statement in body:
            match statement:
                case ir.Declare(target, value) if target in steps:
                    self._set(super()._text(target), _for_each_thread(self._held(target, value)))
                case ir.Assign(target, value) if target in steps:
                    name = super()._text(target)
                    is_guarded = guarded is None or target in guarded
                    new = self._held(target, value)
                    self._set(name, self._write("select", mask, new, name) if is_guarded else _for_each_thread(new))
                case ir.Assign(target, value):
                    self._set(self._text(target), self._text(value))
                case ir.Load(target) if target not in steps:
                    super()._statement(statement, "None")
                case ir.Store(place, value):
                    element = _for_each_thread(self._text(place.element))
                    self._lines.append(self._write("store", place.buffer, place.offset, element, value, mask))
                case ir.If(test, then, otherwise):
                    self._side(self._text(test), test in steps, then, mask, guarded)
                    self._side(self._write("not", test), test in steps, otherwise, mask, guarded)
                case ir.Repeat():
                    self._in_function(self._inner_loop, statement, mask, guarded)
                case ir.Block():
                    self._turns(statement.body, mask, guarded)
                case _:
                    super()._statement(statement, mask)

    def _side(self, test: str, varies: bool, body: ir.Body, mask: str, guarded: set[ir.Variable] | None) -> None:
        if not body:
            return
        if varies:
            mask = self._hold(f"{mask} & {test}")
            test = f"tl.max({mask}.to(tl.int32), 0) > 0"
        first = len(self._lines)
        self._turns(body, mask, None if varies else guarded)
        self._indent(first, f"if {test}:")

    def _inner_loop(self, loop: ir.Repeat, mask: str, guarded: set[ir.Variable] | None) -> str:
        first = len(self._lines)
        self._set(self._text(loop.turn), self._write("turn", "turn"))
        self._turns(loop.body, mask, guarded)
        self._indent(first, f"for turn in range({self._text(loop.turns)}):")
        return mask

    def _is_narrow(self, operand: Any) -> bool:
        return operand in self._spread.narrow and operand in self._spread.steps

    def _text(self, operand: Any) -> str:
        text = super()._text(operand)
        return f"{text}.to({WIDE_TYPES[operand.type]})" if self._is_narrow(operand) else text

    def _held(self, cell: ir.Variable, value: ir.Operand) -> str:
        """The value as that variable holds it."""
        return f"{self._text(value)}.to({NARROW_TYPES[cell.type]})" if self._is_narrow(cell) else self._text(value)

    def _barrier(self) -> None:
        if self._lines[-1:] != [BARRIER]:
            self._lines.append(BARRIER)


def _for_each_thread(value: str) -> str:
    return f"tl.broadcast_to({value}, [{THREADS}])"
