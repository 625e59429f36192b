"""Write the statements of a model as LLVM code, for one lane."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

from gpusom.kernels.compiler import ir
from gpusom.kernels.cpu.finding import emit_find
from gpusom.kernels.cpu.operations import TYPES, compute, element_type, narrowed, widened
from gpusom.kernels.cpu.simd import emit_prefetch, tagged


@dataclass
class Emitter:
    builder: Any
    emit_parallel: Callable[["Emitter", ir.Parallel], Any]  # gives the first turn that it leaves, if any
    unrolls: bool  # whether LLVM may write out loops of unknown length several times
    values: dict[ir.Variable | ir.Buffer, Any] = field(default_factory=dict)
    cells: dict[ir.Variable, Any] = field(default_factory=dict)
    ends: dict[int, Any] = field(default_factory=dict)  # of the blocks, by label

    def value(self, operand: ir.Operand) -> Any:
        if not isinstance(operand, ir.Variable):
            return TYPES[ir.type_of(operand)](operand)
        return self.builder.load(self.cells[operand]) if operand in self.cells else self.values[operand]

    def address(self, place: ir.Place) -> Any:
        part = self.builder.gep(self.values[place.buffer], [self.value(place.offset)])
        return self.builder.gep(part, [self.value(place.element)])

    def body(self, body: ir.Body) -> None:
        for statement in body:
            self.statement(statement)

    def statement(self, statement: ir.Statement) -> None:
        builder = self.builder
        match statement:
            case ir.Compute(target, operation, operands):
                self.values[target] = compute(builder, operation, [self.value(operand) for operand in operands])
            case ir.Declare(target, value) | ir.Assign(target, value):
                if target not in self.cells:
                    self.cells[target] = cgutils.alloca_once(builder, self.value(value).type)
                builder.store(self.value(value), self.cells[target])
            case ir.Load(target, place):
                self.values[target] = widened(builder, self.tagged(builder.load(self.address(place)), place))
            case ir.Find(target, place, count, value):
                pairs = self.address(place), element_type(place.buffer)
                sought = self.value(count), self.value(value)
                self.values[target] = emit_find(builder, *pairs, *sought, str(place.buffer.number))
            case ir.Store(place, value):
                element = narrowed(builder, self.value(value), element_type(place.buffer))
                self.tagged(builder.store(element, self.address(place)), place)
            case ir.Prefetch(place):
                emit_prefetch(builder, self.address(place))
            case ir.If():
                self._if(statement)
            case ir.While():
                self._while(statement)
            case ir.Parallel():
                if (done := self.emit_parallel(self, statement)) is not None:
                    self.repeat(statement, done)
            case ir.Repeat():
                self.repeat(statement, self.value(0))
            case ir.Block(label, body):
                self.ends[label] = builder.append_basic_block()
                self.body(body)
                builder.branch(self.ends[label])
                builder.position_at_end(self.ends[label])
            case ir.Leave(label):
                builder.branch(self.ends[label])
                builder.position_at_end(builder.append_basic_block())

    def repeat(self, loop: ir.Repeat, first: Any) -> None:
        with cgutils.for_range(self.builder, self.value(loop.turns), start=first) as turns:
            self.values[loop.turn] = turns.index
            self.body(loop.body)
            last = self.builder.block
        if not self.unrolls:
            last.terminator.set_metadata("llvm.loop", _not_unrolled(self.builder.module))

    def tagged(self, access: Any, place: ir.Place) -> Any:
        return tagged(self.builder, access, str(place.buffer.number))

    def _if(self, branch: ir.If) -> None:
        builder = self.builder
        test = self.value(branch.test)
        before = builder.block
        with builder.if_else(test, likely=False if branch.rare else None) as sides:
            for side, statements in zip(sides, (branch.body, branch.otherwise), strict=True):
                with side:
                    self.body(statements)
        if getattr(test, "opname", "") in ("and", "or"):
            # LLVM would make a branch of each side of & or |, and those may be harder to predict than the whole.
            before.terminator.set_metadata("unpredictable", builder.module.add_metadata([]))

    def _while(self, loop: ir.While) -> None:
        builder = self.builder
        start, inside, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(start)
        builder.position_at_end(start)
        builder.cbranch(self.value(loop.test), inside, end)
        builder.position_at_end(inside)
        self.body(loop.body)
        builder.branch(start)
        builder.position_at_end(end)


def _not_unrolled(module: Any) -> Any:
    """LLVM's note on a loop has to start with itself."""
    note = llvm.MDValue(module, [], name=str(len(module.metadata)))
    note.operands = note, module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    return note
