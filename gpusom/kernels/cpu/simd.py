"""A vector of float32 for Numba, whose loop vectoriser gives up on the map kernels.

LLVM lowers it to AVX, NEON or whatever the CPU has. It has 8 lanes, or 16 in a program that asks for them.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gpusom.kernels.link import CompileTime
from gpusom.kernels.memory import LINE

WIDTH = CompileTime(8)  # lanes of a vector
_INT = ir.IntType(32)
_WIDER: list[tuple[Any, Any]] = [(WIDTH, 2 * WIDTH)]


def widest() -> int:
    """The lanes of this CPU's registers, or 8 if it has fewer."""
    return 2 * WIDTH if torch.backends.cpu.get_cpu_capability() == "AVX512" else int(WIDTH)


def with_lanes(width: int) -> tuple[tuple[Any, Any], ...]:
    """The swaps that give a program's vectors this many."""
    return tuple(_WIDER) if width > WIDTH else ()


@numba.njit
def aligned_zeros(count: int) -> Any:
    """float32, where no vector straddles two lines of the cache."""
    values = np.zeros(count + LINE // 4, np.float32)
    first = -np.int64(values.ctypes.data) % LINE // 4
    return values[first : first + count]


class Vector(types.Type):
    """float32 values in a register."""

    def __init__(self, width: int) -> None:
        super().__init__(f"gpusom.vector{width}")
        self.floats = ir.VectorType(ir.FloatType(), width)


vector = Vector(int(WIDTH))
_wide = Vector(2 * WIDTH)
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))
_array = types.Array(types.float32, 1, "C")


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic for each width from a function of (builder, *arguments).

    An array arrives as its pointer. If no argument is a vector but the result is, its LLVM type follows the builder.
    """

    def for_width(build: Callable[..., Any], kind: Vector) -> Any:
        result, *takes = (kind if each == vector else each for each in (signature.return_type, *signature.args))
        floats = [kind.floats] if result == kind and kind not in takes else []

        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            if _array in takes:
                values[0] = context.make_array(_array)(context, builder, values[0]).data
            return build(builder, *floats, *values)

        return intrinsic(lambda _, *arguments: (result(types.StarArgTuple.from_types(takes)), generate))

    def define(build: Callable[..., Any]) -> Any:
        narrow = for_width(build, vector)
        _WIDER.append((narrow, for_width(build, _wide)))
        return narrow

    return define


def tagged(builder: Any, access: Any, kind: str) -> Any:
    """Accesses of different kinds never overlap, which lets LLVM keep a sample in registers."""
    add = builder.module.add_metadata
    zero = ir.IntType(64)(0)
    node = add([kind, add(["gpusom"]), zero])
    access.set_metadata("tbaa", add([node, node, zero]))
    return access


def _address(builder: Any, floats: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), floats.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    first = arguments[0].type
    name = f"llvm.{name}.v{first.count}{first.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _wholes(count: int) -> Any:
    return ir.VectorType(_INT, count)


def _as_wholes(builder: Any, values: Any) -> Any:
    return builder.bitcast(values, _wholes(values.type.count))


def _shuffled(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """The lanes of `b` are numbered after those of `a`."""
    return builder.shuffle_vector(a, b, _wholes(len(lanes))(list(lanes)))


def _splat(builder: Any, floats: Any, value: Any) -> Any:
    one = builder.insert_element(floats(None), value, _INT(0))
    return _shuffled(builder, one, one, [0] * floats.count)


def _read(builder: Any, floats: Any, data: Any, index: Any) -> Any:
    return builder.load(_address(builder, floats, data, index), align=4)


splat = _operation(vector(types.float32))(_splat)
read = _operation(vector(_array, types.intp))(_read)


@_operation(vector())
def iota(builder: Any, floats: Any) -> Any:
    return floats([float(k) for k in range(floats.count)])


@_operation(vector(_array, types.intp))
def broadcast(builder: Any, floats: Any, data: Any, index: Any) -> Any:
    """One value in every lane, from an array that `write` does not touch."""
    return _splat(builder, floats, tagged(builder, builder.load(builder.gep(data, [index])), "input"))


@_operation(vector(_array, types.intp))
def read_input(builder: Any, floats: Any, data: Any, index: Any) -> Any:
    """From an array that `write` does not touch."""
    return tagged(builder, _read(builder, floats, data, index), "input")


@_operation(vector(_array, *[types.intp] * 4))
def read_fours(builder: Any, floats: Any, data: Any, *indices: Any) -> Any:
    """Four values from each of as many indices as fill the lanes."""
    parts = [_read(builder, ir.VectorType(floats.element, 4), data, index) for index in indices[: floats.count // 4]]
    while len(parts) > 1:
        parts = [*parts[2:], _shuffled(builder, parts[0], parts[1], range(2 * parts[0].type.count))]
    return parts[0]


def _weave(first: int) -> Any:
    """f(a, b) alternates between its arguments, within each four lanes."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        width = a.type.count
        return _shuffled(builder, a, b, [k // 4 * 4 + first + k % 4 // 2 + k % 2 * width for k in range(width)])

    return _operation(vector(vector, vector))(build)


weave_low = _weave(0)
weave_high = _weave(2)


@_operation(types.none(_array, types.intp, vector))
def write(builder: Any, data: Any, index: Any, value: Any) -> Any:
    tagged(builder, builder.store(value, _address(builder, value.type, data, index), align=4), "output")
    return cgutils.voidptr_t(None)


def emit_prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        emit_prefetch(builder, builder.gep(data, [values[1]]))
        return cgutils.voidptr_t(None)

    return types.none(array, types.intp), generate


@_operation(vector(vector, vector, vector))
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c rounded once, as on a GPU."""
    return _call(builder, "fma", a.type, a, b, c)


@_operation(types.float32(vector))
def lowest(builder: Any, values: Any) -> Any:
    return _call(builder, "vector.reduce.fmin", ir.FloatType(), values, fastmath=("nnan", "nsz"))


@_operation(vector(vector))
def to_exponent(builder: Any, values: Any) -> Any:
    """The float whose exponent field holds the low bits of this one."""
    wholes = _as_wholes(builder, values)
    return builder.bitcast(builder.shl(wholes, wholes.type(23)), values.type)


@_operation(vector(vector, vector, vector))
def add_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Each lane of `a` and `b` holds two int16. Add both products to the int32 in `total`."""
    shorts = ir.VectorType(ir.IntType(16), 2 * a.type.count)
    products = builder.mul(*(builder.sext(builder.bitcast(value, shorts), _wholes(shorts.count)) for value in (a, b)))
    even, odd = (_shuffled(builder, products, products, range(k, shorts.count, 2)) for k in (0, 1))
    return builder.bitcast(builder.add(_as_wholes(builder, total), builder.add(even, odd)), total.type)


@_operation(vector(vector, vector))
def least_whole(builder: Any, a: Any, b: Any) -> Any:
    """Each lane as an int32. Floats from 0 up order the same way, and more of a CPU's units can do this."""
    one = _as_wholes(builder, a)
    other = _as_wholes(builder, b)
    return builder.bitcast(builder.select(builder.icmp_signed("<", one, other), one, other), a.type)


@_operation(types.int64(vector, vector))
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane whose int32 in `a` is at most that in `b`."""
    holds = builder.icmp_signed("<=", _as_wholes(builder, a), _as_wholes(builder, b))
    return builder.zext(builder.bitcast(holds, ir.IntType(a.type.count)), ir.IntType(64))


def emit_high_product(builder: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits, without signs."""
    wide = ir.IntType(128)
    return builder.trunc(builder.lshr(builder.mul(builder.zext(a, wide), builder.zext(b, wide)), wide(64)), a.type)


high_product = _operation(types.int64(types.int64, types.int64))(emit_high_product)


@_operation(types.int64(types.int64))
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


def _choice(comparison: str) -> Any:
    """f(a, b, then, otherwise). A comparison with NaN is false."""

    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), then, otherwise)

    return _operation(vector(vector, vector, vector, vector))(build)


if_less = _choice("<")
if_equal = _choice("==")


def _arithmetic(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if a == b and isinstance(a, Vector) else None)
    lower_builtin(symbol, Vector, Vector)(lambda _, builder, __, pair: getattr(builder, instruction)(*pair))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
