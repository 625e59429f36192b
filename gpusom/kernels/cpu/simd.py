"""A vector of float32 for Numba, whose loop vectoriser gives up on the map kernels.

LLVM lowers it to AVX, NEON or whatever the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_FLOATS, _INT = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(32)
_WHOLES = ir.VectorType(_INT, WIDTH)


class Vector(types.Type):
    """WIDTH float32 values in a register."""


vector = Vector("gpusom.vector")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_array = types.Array(types.float32, 1, "C")


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function of (builder, *arguments). An array arrives as its pointer."""

    def define(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            if _array in signature.args:
                values[0] = context.make_array(_array)(context, builder, values[0]).data
            return build(builder, *values)

        whole = signature.return_type(types.StarArgTuple.from_types(signature.args))
        return intrinsic(lambda _, *arguments: (whole, generate))

    return define


def _tagged(builder: Any, access: Any, kind: str) -> Any:
    """Accesses of different kinds never overlap, which lets LLVM keep a sample in registers."""
    add, zero = builder.module.add_metadata, ir.IntType(64)(0)
    node = add([kind, add(["gpusom"]), zero])
    access.set_metadata("tbaa", add([node, node, zero]))
    return access


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, **options)


def _splat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_FLOATS(None), value, _INT(0))
    return builder.shuffle_vector(one, one, _WHOLES(None))


splat = _operation(vector(types.float32))(_splat)


@_operation(vector())
def iota(builder: Any) -> Any:
    return _FLOATS([float(k) for k in range(WIDTH)])


@_operation(vector(_array, types.intp))
def read(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_address(builder, data, index), align=4)


@_operation(vector(_array, types.intp))
def broadcast(builder: Any, data: Any, index: Any) -> Any:
    """One value in every lane, from an array that `write` does not touch."""
    return _splat(builder, _tagged(builder, builder.load(builder.gep(data, [index])), "input"))


@_operation(vector(_array, types.intp))
def read_input(builder: Any, data: Any, index: Any) -> Any:
    """From an array that `write` does not touch."""
    return _tagged(builder, builder.load(_address(builder, data, index), align=4), "input")


@_operation(vector(_array, types.intp, types.intp))
def read_halves(builder: Any, data: Any, low: Any, high: Any) -> Any:
    half = ir.VectorType(ir.FloatType(), WIDTH // 2).as_pointer()
    halves = (builder.load(builder.bitcast(builder.gep(data, [index]), half), align=4) for index in (low, high))
    return builder.shuffle_vector(*halves, _WHOLES(list(range(WIDTH))))


def _shuffle(*lanes: int) -> Any:
    """f(a, b), where the lanes of `b` are numbered after those of `a`."""
    return _operation(vector(vector, vector))(lambda builder, a, b: builder.shuffle_vector(a, b, _WHOLES(list(lanes))))


# Each alternates between its arguments, within either half of the lanes.
weave_low, weave_high = _shuffle(0, 8, 1, 9, 4, 12, 5, 13), _shuffle(2, 10, 3, 11, 6, 14, 7, 15)


@_operation(types.none(_array, types.intp, vector))
def write(builder: Any, data: Any, index: Any, value: Any) -> Any:
    _tagged(builder, builder.store(value, _address(builder, data, index), align=4), "output")
    return cgutils.voidptr_t(None)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT(0), _INT(3), _INT(1)])
        return cgutils.voidptr_t(None)

    return types.none(array, types.intp), generate


@_operation(vector(vector, vector, vector))
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c rounded once, as on a GPU."""
    return _call(builder, "fma", _FLOATS, a, b, c)


@_operation(types.float32(vector))
def lowest(builder: Any, values: Any) -> Any:
    return _call(builder, "vector.reduce.fmin", ir.FloatType(), values, fastmath=("nnan", "nsz"))


@_operation(types.int64(vector))
def whole_sum(builder: Any, values: Any) -> Any:
    """Of whole numbers, as an int32."""
    add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_INT, [_WHOLES]), f"llvm.vector.reduce.add.v{WIDTH}i32"
    )
    return builder.sext(builder.call(add, [builder.fptosi(values, _WHOLES)]), ir.IntType(64))


@_operation(vector(vector, types.int64))
def negated_where(builder: Any, values: Any, bits: Any) -> Any:
    """Lane k changes its sign if bit k is set."""
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(mask, builder.fneg(values), values)


@_operation(vector(vector))
def to_exponent(builder: Any, values: Any) -> Any:
    """The float whose exponent field holds the low bits of this one."""
    return builder.bitcast(builder.shl(builder.bitcast(values, _WHOLES), _WHOLES([23] * WIDTH)), _FLOATS)


@_operation(vector(vector, vector, vector))
def add_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Each lane of `a` and `b` holds two int16. Add both products to the int32 in `total`."""
    shorts, wide = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(_INT, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(value, shorts), wide) for value in (a, b)))
    even, odd = (builder.shuffle_vector(products, products, _WHOLES(list(range(k, 2 * WIDTH, 2)))) for k in (0, 1))
    return builder.bitcast(builder.add(builder.bitcast(total, _WHOLES), builder.add(even, odd)), _FLOATS)


@_operation(vector(vector, vector))
def least_whole(builder: Any, a: Any, b: Any) -> Any:
    """Each lane as an int32. Floats from 0 up order the same way, and more of a CPU's units can do this."""
    a, b = builder.bitcast(a, _WHOLES), builder.bitcast(b, _WHOLES)
    return builder.bitcast(builder.select(builder.icmp_signed("<", a, b), a, b), _FLOATS)


@_operation(types.int64(vector, vector))
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane whose int32 in `a` is at most that in `b`."""
    holds = builder.icmp_signed("<=", builder.bitcast(a, _WHOLES), builder.bitcast(b, _WHOLES))
    return builder.zext(builder.bitcast(holds, ir.IntType(WIDTH)), ir.IntType(64))


@_operation(types.int64(types.int64, types.int64))
def high_product(builder: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits, without signs."""
    wide = ir.IntType(128)
    return builder.trunc(builder.lshr(builder.mul(builder.zext(a, wide), builder.zext(b, wide)), wide(64)), a.type)


@_operation(types.int64(types.int64))
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


def _choice(comparison: str) -> Any:
    """f(a, b, then, otherwise). A comparison with NaN is false."""

    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), then, otherwise)

    return _operation(vector(vector, vector, vector, vector))(build)


if_less, if_equal = _choice("<"), _choice("==")


def _arithmetic(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: vector if a == b == vector else None)
    lower_builtin(symbol, Vector, Vector)(lambda _, builder, __, pair: getattr(builder, instruction)(*pair))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
