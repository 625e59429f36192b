"""Compile a model for the CPU: its translation becomes LLVM code within a Numba kernel, and lanes go to threads."""

import hashlib
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
import torch
from llvmlite import ir as llvm
from numba.core import cgutils, types
from numba.extending import intrinsic

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.translation import Kernel, Target, Translation
from gpusom.kernels.cpu.compiler import cached_kernel
from gpusom.kernels.cpu.finding import emit_find
from gpusom.kernels.cpu.simd import emit_high_product, emit_prefetch, tagged
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.memory import LINE

INT = llvm.IntType(64)
FLOAT = llvm.DoubleType()
TYPES = {bool: llvm.IntType(1), int: INT, float: FLOAT}
ON_INTS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "^": "xor", "not": "not_"}
ON_FLOATS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


def _quotient(builder: Any, a: Any, b: Any) -> Any:
    """A processor traps on a divisor of 0, and on -1 if the quotient overflows."""
    trouble = builder.icmp_unsigned("<=", builder.add(b, INT(1)), INT(1))
    return builder.select(trouble, builder.neg(a), builder.sdiv(a, builder.select(trouble, INT(1), b)))


def _truncate(builder: Any, x: Any) -> Any:
    """Out of range, the result is any number. Unfrozen, it would let LLVM assume that this never happens."""
    frozen = llvm.Instruction(builder.block, INT, "freeze", [builder.fptosi(x, INT)])
    builder._insert(frozen)
    return frozen


def _select(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """Left to itself, LLVM makes a branch of one in a loop, which a binary search then mispredicts half the time."""
    chosen = builder.select(test, then, otherwise)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


OTHERS: dict[str, Callable[..., Any]] = {
    "<<": lambda builder, a, b: builder.shl(a, builder.and_(b, INT(63))),
    ">>": lambda builder, a, b: builder.ashr(a, builder.and_(b, INT(63))),
    "shift_right": lambda builder, a, b: builder.lshr(a, builder.and_(b, INT(63))),
    "scaled": emit_high_product,
    "quotient": _quotient,
    "select": _select,
    "int": _truncate,
    "float": lambda builder, x: builder.sitofp(x, FLOAT),
    "float32": lambda builder, x: builder.fpext(builder.fptrunc(x, llvm.FloatType()), FLOAT),
    "bits_of": lambda builder, x: builder.bitcast(x, INT),
    "from_bits": lambda builder, x: builder.bitcast(x, FLOAT),
    "square_root": lambda builder, x: builder.call(builder.module.declare_intrinsic("llvm.sqrt", [FLOAT]), [x]),
}


def _in_single_precision(builder: Any, value: Any) -> Any:
    """A sum, difference or product of float32s rounds alike if it is worked out as one. LLVM misses some of these."""
    name = getattr(value, "opname", "")
    if name in ("fadd", "fsub", "fmul") and all(getattr(each, "opname", "") == "fpext" for each in value.operands):
        return getattr(builder, name)(*(each.operands[0] for each in value.operands))
    return None


class _Emitter:
    def __init__(self, builder: Any) -> None:
        self.builder = builder
        self.values: dict[ir.Variable | ir.Buffer, Any] = {}
        self.cells: dict[ir.Variable, Any] = {}
        self.ends: dict[int, Any] = {}  # of the blocks, by label

    def value(self, operand: ir.Operand) -> Any:
        if not isinstance(operand, ir.Variable):
            return TYPES[ir.type_of(operand)](operand)
        return self.builder.load(self.cells[operand]) if operand in self.cells else self.values[operand]

    def body(self, body: ir.Body) -> None:
        for statement in body:
            self.statement(statement)

    def statement(self, statement: ir.Statement) -> None:
        builder = self.builder
        match statement:
            case ir.Compute(target, operation, operands):
                self.values[target] = self.compute(operation, [self.value(operand) for operand in operands])
            case ir.Declare(target, value) | ir.Assign(target, value):
                if target not in self.cells:
                    self.cells[target] = cgutils.alloca_once(builder, TYPES[target.type])
                builder.store(self.value(value), self.cells[target])
            case ir.Load(target, place):
                element = tagged(builder, builder.load(self.address(place)), str(place.buffer.number))
                widen = builder.fpext if target.type is float else builder.sext
                widen = builder.zext if place.buffer.dtype == torch.uint8 else widen
                self.values[target] = widen(element, TYPES[target.type])
            case ir.Find(target, place, count, value):
                pairs = self.address(place), _element_type(place.buffer)
                sought = self.value(count), self.value(value)
                self.values[target] = emit_find(builder, *pairs, *sought, str(place.buffer.number))
            case ir.Store(place, value):
                narrow = builder.fptrunc if place.buffer.dtype.is_floating_point else builder.trunc
                element = narrow(self.value(value), _element_type(place.buffer))
                tagged(builder, builder.store(element, self.address(place)), str(place.buffer.number))
            case ir.Prefetch(place):
                emit_prefetch(builder, self.address(place))
            case ir.If(test, body, otherwise, rare):
                with builder.if_else(self.value(test), likely=False if rare else None) as sides:
                    for side, statements in zip(sides, (body, otherwise), strict=True):
                        with side:
                            self.body(statements)
            case ir.While(test, body):
                start, inside, end = (builder.append_basic_block() for _ in range(3))
                builder.branch(start)
                builder.position_at_end(start)
                builder.cbranch(self.value(test), inside, end)
                builder.position_at_end(inside)
                self.body(body)
                builder.branch(start)
                builder.position_at_end(end)
            case ir.Repeat(turn, turns, body):
                with cgutils.for_range(builder, self.value(turns)) as loop:
                    self.values[turn] = loop.index
                    self.body(body)
            case ir.Block(label, body):
                self.ends[label] = builder.append_basic_block()
                self.body(body)
                builder.branch(self.ends[label])
                builder.position_at_end(self.ends[label])
            case ir.Leave(label):
                builder.branch(self.ends[label])
                builder.position_at_end(builder.append_basic_block())

    def compute(self, operation: str, operands: list[Any]) -> Any:
        builder = self.builder
        on_floats = operands[-1].type == FLOAT
        if operation == "float32" and (single := _in_single_precision(builder, operands[0])):
            return builder.fpext(single, FLOAT)
        if operation in OTHERS:
            return OTHERS[operation](builder, *operands)
        if method := (ON_FLOATS if on_floats else ON_INTS).get(operation):
            return getattr(builder, method)(*operands)
        if on_floats:
            return (builder.fcmp_unordered if operation == "!=" else builder.fcmp_ordered)(operation, *operands)
        return builder.icmp_signed(operation, *operands)

    def address(self, place: ir.Place) -> Any:
        part = self.builder.gep(self.values[place.buffer], [self.value(place.offset)])
        return self.builder.gep(part, [self.value(place.element)])


def _element_type(buffer: ir.Buffer) -> Any:
    floats = {torch.float32: llvm.FloatType(), torch.float64: FLOAT}
    return floats.get(buffer.dtype) or llvm.IntType(8 * buffer.dtype.itemsize)


def _compile(translation: Translation) -> Kernel:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        arguments = context.make_array(signature.args[0])(context, builder, given[0]).data
        emitter = _Emitter(builder)
        for k, parameter in enumerate(translation.parameters):
            value = builder.load(builder.gep(arguments, [INT(k)]))
            if isinstance(parameter, ir.Buffer) and parameter.local:
                value = cgutils.alloca_once(builder, _element_type(parameter), parameter.local)
                value.align = LINE
            elif isinstance(parameter, ir.Buffer):
                value = builder.inttoptr(value, _element_type(parameter).as_pointer())
            emitter.values[parameter] = value
        with cgutils.for_range(builder, given[2], start=given[1]) as lanes:
            emitter.values[translation.lane] = lanes.index
            emitter.body(translation.body)
        return context.get_dummy_value()

    scope = {"__name__": __name__, "translated": intrinsic(lambda _, a, b, c: (types.none(a, b, c), generate))}
    digest = hashlib.sha256(repr(translation).encode()).hexdigest()[:16]
    kernel = cached_kernel(FunctionType(_lanes.__code__, scope), f"{translation.name}_{digest}")

    def run(arguments: list[Any], lanes: int, device: torch.device) -> None:
        numbers = [each.data_ptr() if isinstance(each, torch.Tensor) else each for each in arguments]
        spread(partial(kernel, np.array(numbers, np.int64)), lanes)

    return run


def _lanes(arguments: np.ndarray, start: int, stop: int) -> None:
    """Numba compiles a copy of this, in whose scope `translated` writes the code."""
    translated(arguments, start, stop)  # type: ignore[name-defined]  # noqa: F821


TARGET = Target(_compile, prefetches=True)
