"""The operations of a model as LLVM instructions, on single numbers and on vectors alike."""

from collections.abc import Callable
from typing import Any

import torch
from llvmlite import ir as llvm
from numba.core import cgutils

from gpusom.kernels.compiler import ir
from gpusom.kernels.cpu.simd import emit_high_product

BOOL = llvm.IntType(1)
INT = llvm.IntType(64)
INT32 = llvm.IntType(32)
FLOAT = llvm.DoubleType()
FLOAT32 = llvm.FloatType()
TYPES = {bool: BOOL, int: INT, float: FLOAT}
ON_INTS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "^": "xor", "not": "not_"}
KEEP_32_BITS = ("&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "select")
ON_FLOATS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


def compute(builder: Any, operation: str, operands: list[Any]) -> Any:
    on_floats = _element_of(operands[-1].type) == FLOAT
    keeps_32_bits = operation in KEEP_32_BITS or (operation == ">>" and _is_constant_within(operands[1], range(32)))
    if keeps_32_bits and (halves := _as_int32_vectors(operands)):
        result = compute(builder, operation, halves)
        return result if result.type.element == BOOL else widened(builder, result)
    if operation in OTHERS:
        return OTHERS[operation](builder, *operands)
    if method := (ON_FLOATS if on_floats else ON_INTS).get(operation):
        return getattr(builder, method)(*operands)
    if on_floats:
        return (builder.fcmp_unordered if operation == "!=" else builder.fcmp_ordered)(operation, *operands)
    return builder.icmp_signed(operation, *operands)


def element_type(buffer: ir.Buffer) -> Any:
    floats = {torch.float32: FLOAT32, torch.float64: FLOAT}
    return floats.get(buffer.dtype) or llvm.IntType(8 * buffer.dtype.itemsize)


def widened(builder: Any, value: Any) -> Any:
    """To 64 bits. Only a byte has no sign."""
    element = _element_of(value.type)
    if element in (FLOAT32, FLOAT):
        return builder.fpext(value, _like(value, FLOAT))
    return (builder.zext if element.width == 8 else builder.sext)(value, _like(value, INT))


def narrowed(builder: Any, value: Any, element: Any) -> Any:
    return (builder.fptrunc if element in (FLOAT32, FLOAT) else builder.trunc)(value, _like(value, element))


def call(builder: Any, name: str, overloads: list[Any], result: Any, *arguments: Any) -> Any:
    """One of LLVM's intrinsics, whose full name has the types that it is made for."""
    kind = llvm.FunctionType(result, [argument.type for argument in arguments])
    full_name = ".".join(["llvm", name, *map(_name_of, overloads)])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), arguments)


def _name_of(kind: Any) -> str:
    if isinstance(kind, llvm.VectorType):
        return f"v{kind.count}{_name_of(kind.element)}"
    return "p0" if kind.is_pointer else kind.intrinsic_name


def _element_of(kind: Any) -> Any:
    return kind.element if isinstance(kind, llvm.VectorType) else kind


def _like(value: Any, element: Any) -> Any:
    """The type with as many elements as the value has."""
    return llvm.VectorType(element, value.type.count) if isinstance(value.type, llvm.VectorType) else element


def _as_int32_vectors(operands: list[Any]) -> list[Any]:
    """If they are vectors whose ints all came from 32 bits, and else none. LLVM loses sight of that across loops."""
    kind = operands[-1].type
    if not isinstance(kind, llvm.VectorType) or kind.element != INT:
        return []
    halves = llvm.VectorType(INT32, kind.count)
    found = []
    for operand in operands:
        if operand.type.element == BOOL:
            found.append(operand)
        elif getattr(operand, "opname", "") == "sext" and operand.operands[0].type == halves:
            found.append(operand.operands[0])
        elif _is_constant_within(operand, range(-(2**31), 2**31)):
            found.append(halves([each.constant for each in operand.constant]))
        else:
            return []
    return found


def _is_constant_within(vector: Any, values: range) -> bool:
    is_constant = isinstance(vector, llvm.Constant) and isinstance(vector.type, llvm.VectorType)
    return is_constant and all(each.constant in values for each in vector.constant)


def _quotient(builder: Any, a: Any, b: Any) -> Any:
    """A processor traps on a divisor of 0, and on -1 if the quotient overflows."""
    one = b.type(1)
    trouble = builder.icmp_unsigned("<=", builder.add(b, one), one)
    return builder.select(trouble, builder.sub(a.type(0), a), builder.sdiv(a, builder.select(trouble, one, b)))


def _scaled(builder: Any, bits: Any, n: Any) -> Any:
    """Vectors have no product of 128 bits, so theirs is made of halves."""
    if bits.type == INT:
        return emit_high_product(builder, bits, n)
    half = bits.type(32)
    low_half = bits.type(0xFFFFFFFF)
    n = builder.and_(n, low_half)
    high = builder.mul(builder.lshr(bits, half), n)
    low = builder.mul(builder.and_(bits, low_half), n)
    return builder.lshr(builder.add(high, builder.lshr(low, half)), half)


def _truncate(builder: Any, x: Any) -> Any:
    """Out of range, the result is any number. Unfrozen, it would let LLVM assume that this never happens."""
    whole = builder.fptosi(x, _like(x, INT))
    frozen = llvm.Instruction(builder.block, whole.type, "freeze", [whole])
    builder._insert(frozen)
    return frozen


def _select(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """Left to itself, LLVM makes a branch of one in a loop, which a binary search then mispredicts half the time."""
    chosen = builder.select(test, then, otherwise)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


def _float32(builder: Any, value: Any) -> Any:
    """A sum, difference or product of float32s rounds alike if it is worked out as one. LLVM misses some of these."""
    name = getattr(value, "opname", "")
    if name in ("fadd", "fsub", "fmul") and all(getattr(each, "opname", "") == "fpext" for each in value.operands):
        return widened(builder, getattr(builder, name)(*(each.operands[0] for each in value.operands)))
    return widened(builder, narrowed(builder, value, FLOAT32))


def _pair(builder: Any, first: Any, second: Any) -> Any:
    begun = builder.insert_element(llvm.VectorType(INT, 2)(None), first, INT32(0))
    return builder.insert_element(begun, second, INT32(1))


def _keep_highest(builder: Any, pair: Any, x: Any, flip: Any) -> Any:
    both = builder.xor(_pair(builder, x, x), _pair(builder, INT(0), flip))
    return call(builder, "smax", [pair.type], pair.type, pair, both)


OTHERS: dict[str, Callable[..., Any]] = {
    "<<": lambda builder, a, b: builder.shl(a, builder.and_(b, b.type(63))),
    ">>": lambda builder, a, b: builder.ashr(a, builder.and_(b, b.type(63))),
    "shift_right": lambda builder, a, b: builder.lshr(a, builder.and_(b, b.type(63))),
    "scaled": _scaled,
    "quotient": _quotient,
    "select": _select,
    "int": _truncate,
    "float": lambda builder, x: builder.sitofp(x, _like(x, FLOAT)),
    "float32": _float32,
    "int32": lambda builder, x: widened(builder, narrowed(builder, x, INT32)),
    "bits_of": lambda builder, x: builder.bitcast(x, _like(x, INT)),
    "from_bits": lambda builder, x: builder.bitcast(x, _like(x, FLOAT)),
    "square_root": lambda builder, x: call(builder, "sqrt", [x.type], x.type, x),
    "maxima_from": lambda builder, start: _pair(builder, start, start),
    "keep_highest": _keep_highest,
    "part_of_pair": lambda builder, pair, part: builder.extract_element(pair, part),
}
