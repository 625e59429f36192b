"""The primitive `find` in vector instructions. A short row takes no branch that its length or content decides."""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

from gpusom.kernels.cpu.simd import tagged

PAIRS = 8  # that are compared at once
INT = llvm.IntType(64)
_SMALL = llvm.IntType(32)
_BITS = llvm.IntType(2 * PAIRS)  # one for each number that is loaded
_MASK = llvm.VectorType(llvm.IntType(1), 2 * PAIRS)
_FIRSTS = _BITS(int("01" * PAIRS, 2))


def emit_find(builder: Any, pairs: Any, element: Any, count: Any, value: Any, tag: str) -> Any:
    """The first of `count` pairs at this address that begins with the value, or else `count`."""
    vector = llvm.VectorType(element, 2 * PAIRS)
    narrowed = builder.trunc(value, element)
    wanted = builder.insert_element(vector(llvm.Undefined), narrowed, _SMALL(0))
    wanted = builder.shuffle_vector(wanted, wanted, llvm.VectorType(_SMALL, 2 * PAIRS)(None))
    done = cgutils.alloca_once_value(builder, INT(0))
    place = cgutils.alloca_once(builder, INT)
    loop, whole, found, rest, end = (builder.append_basic_block() for _ in range(5))

    def matches(present: Any) -> Any:
        address = builder.gep(pairs, [builder.shl(first, INT(1))])
        loaded = tagged(builder, _load(builder, vector, address, present), tag)
        equal = builder.bitcast(builder.icmp_signed("==", loaded, wanted), _BITS)
        return builder.zext(builder.and_(equal, builder.and_(present, _FIRSTS)), INT)

    def finish(bits: Any) -> None:
        lowest = builder.cttz(bits, llvm.IntType(1)(1))
        builder.store(builder.add(first, builder.lshr(lowest, INT(1))), place)
        builder.branch(end)

    builder.branch(loop)
    builder.position_at_end(loop)
    first = builder.load(done)
    left = builder.sub(count, first)
    builder.cbranch(builder.icmp_signed(">", left, INT(PAIRS)), whole, rest).set_weights([1, 3])

    builder.position_at_end(whole)
    equal = matches(_BITS(-1))
    builder.store(builder.add(first, INT(PAIRS)), done)
    builder.cbranch(builder.icmp_signed("==", equal, INT(0)), loop, found)
    builder.position_at_end(found)
    finish(equal)

    builder.position_at_end(rest)
    beyond = builder.shl(INT(1), builder.shl(left, INT(1)))  # the bit after the last that counts
    finish(builder.or_(matches(builder.trunc(builder.sub(beyond, INT(1)), _BITS)), beyond))

    builder.position_at_end(end)
    fits = builder.icmp_signed("==", builder.sext(narrowed, INT), value)
    return builder.select(fits, builder.load(place), count)


def _load(builder: Any, vector: Any, address: Any, present: Any) -> Any:
    """No memory is touched for a number that is not present."""
    pointer = builder.bitcast(address, vector.as_pointer())
    kind = llvm.FunctionType(vector, [pointer.type, _SMALL, _MASK, vector])
    load = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.load.v{vector.count}{vector.element}.p0")
    return builder.call(load, [pointer, _SMALL(1), builder.bitcast(present, _MASK), vector(None)])
