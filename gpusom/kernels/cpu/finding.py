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
    before = builder.block
    loop = builder.append_basic_block()
    end = builder.append_basic_block()
    builder.branch(loop)

    builder.position_at_end(loop)
    done = builder.phi(INT)
    left = builder.sub(count, done)
    is_last = builder.icmp_signed("<=", left, INT(PAIRS))
    numbers = builder.shl(builder.select(is_last, left, INT(PAIRS)), INT(1))
    beyond = builder.shl(INT(1), numbers)  # the bit after the last that counts
    present = builder.and_(builder.trunc(builder.sub(beyond, INT(1)), _BITS), _FIRSTS)
    loaded = tagged(builder, _load(builder, vector, builder.gep(pairs, [builder.shl(done, INT(1))]), present), tag)
    equal = builder.and_(builder.bitcast(builder.icmp_signed("==", loaded, wanted), _BITS), present)
    first = builder.cttz(builder.or_(builder.zext(equal, INT), beyond), llvm.IntType(1)(1))
    reached = builder.add(done, builder.lshr(first, INT(1)))
    following = builder.add(done, INT(PAIRS))
    done.add_incoming(INT(0), before)
    done.add_incoming(following, loop)
    # One test, of which LLVM cannot make two branches: whether the search has ended here, or this was the last turn.
    limit = builder.select(is_last, count, builder.sub(following, INT(1)))
    builder.cbranch(builder.icmp_signed("<=", reached, limit), end, loop)

    builder.position_at_end(end)
    fits = builder.icmp_signed("==", builder.sext(narrowed, INT), value)
    return builder.select(fits, reached, count)


def _load(builder: Any, vector: Any, address: Any, present: Any) -> Any:
    """No memory is touched for a number that is not present."""
    pointer = builder.bitcast(address, vector.as_pointer())
    kind = llvm.FunctionType(vector, [pointer.type, _SMALL, _MASK, vector])
    load = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.load.v{vector.count}{vector.element}.p0")
    return builder.call(load, [pointer, _SMALL(1), builder.bitcast(present, _MASK), vector(None)])
