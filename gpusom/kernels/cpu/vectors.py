"""Write a parallel loop of a model as LLVM code on vectors, with a turn in each lane.

With AVX-512, a mask switches off the lanes past the last turn. Other CPUs mask slowly. There the last vector overlaps
the one before if that does no harm, and otherwise the last few turns are taken singly.
"""

import math
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.parallel import Spread, spread_of, step_of
from gpusom.kernels.cpu import simd
from gpusom.kernels.cpu.emitter import Emitter
from gpusom.kernels.cpu.operations import (
    BOOL,
    FLOAT32,
    INT,
    INT32,
    TYPES,
    call,
    compute,
    element_type,
    narrowed,
    widened,
)

LONGEST_STEP = 8  # between elements, for which loading all that lies between them is faster than a gather
TABLE_SIZES = (4, 8, 16)  # that are looked up in a register
FEW_TURNS = 4  # for which a vector does not pay
SHORT_LOOP = 16  # turns, which a CPU overlaps with what follows
REDUCTIONS = {"min": "smin", "max": "smax", "+": "add"}
NARROW_TYPES = {int: INT32, float: FLOAT32}


def emit_parallel(outer: Emitter, loop: ir.Parallel) -> Any:
    """Gives the first turn that is still to be done, or None."""
    most = loop.turns if isinstance(loop.turns, int) else math.inf
    if most <= FEW_TURNS or (spread := spread_of(loop)) is None:
        return INT(0)
    builder = outer.builder
    masks = simd.widest() > simd.WIDTH
    lanes = int(simd.widest())
    if most > lanes and any(map(_is_long_chain, ir.walk(loop.body))):
        lanes *= 2
    emitter = _VectorEmitter(outer, spread, lanes)
    gathered = {cell: way for cell, way in loop.gathered.items() if cell in outer.cells}
    for cell, way in gathered.items():
        start = outer.value(cell)
        emitter.declare(cell, emitter.first_lane(start) if way == "+" else emitter.splat(start))
    emitter.gathered = set(gathered)
    turns = outer.value(loop.turns)
    overlaps = not masks and _can_repeat_turns(loop)
    if masks:
        end = turns
    elif overlaps:
        end = builder.select(builder.icmp_signed(">=", turns, INT(lanes)), turns, INT(0))
    else:
        end = builder.and_(call(builder, "smax", [INT], INT, turns, INT(0)), INT(-lanes))
    with cgutils.for_range_slice(builder, INT(0), end, INT(lanes)) as (first, _):
        if overlaps:
            first = call(builder, "smin", [INT], INT, first, builder.sub(turns, INT(lanes)))
        emitter.values[loop.turn] = first
        if masks:
            emitter.keep_first(builder.sub(turns, first))
        emitter.body(loop.body)
    for cell, way in gathered.items():
        parts = emitter.vector(cell)
        builder.store(call(builder, f"vector.reduce.{REDUCTIONS[way]}", [parts.type], INT, parts), outer.cells[cell])
    return None if masks else end


def _is_long_chain(statement: ir.Statement) -> bool:
    """Whether it is a loop in which each turn waits for the one before. A second register's work fills that time."""
    if not isinstance(statement, ir.Repeat) or (isinstance(statement.turns, int) and statement.turns <= SHORT_LOOP):
        return False
    return any(isinstance(each, ir.Assign) for each in ir.walk(statement.body))


def _can_repeat_turns(loop: ir.Parallel) -> bool:
    """Whether a turn that is done twice changes nothing."""
    return "+" not in loop.gathered.values() and not any(isinstance(each, ir.Store) for each in ir.walk(loop.body))


class _VectorEmitter(Emitter):
    """What does not vary is written as ever. So is the first lane's value of a variable with a fixed step."""

    def __init__(self, outer: Emitter, spread: Spread, lanes: int) -> None:
        super().__init__(outer.builder, outer.emit_parallel, outer.unrolls, outer.values, outer.cells, outer.ends)
        self.spread = spread
        self.lanes = lanes
        self.vectors: dict[ir.Variable, Any] = {}
        self.vector_cells: dict[ir.Variable, Any] = {}
        self.gathered: set[ir.Variable] = set()
        self.count = INT32(lanes)  # of the lanes that have a turn
        self.mask = llvm.VectorType(BOOL, lanes)(True)
        self.in_branch = False  # on a test that varies

    def keep_first(self, count: Any) -> None:
        builder = self.builder
        self.count = builder.trunc(call(builder, "smin", [INT], INT, count, INT(self.lanes)), INT32)
        self.mask = self._with_turn(list(range(self.lanes)))

    def statement(self, statement: ir.Statement) -> None:
        steps = self.spread.steps
        match statement:
            case ir.Compute(target, operation, operands) if steps.get(target, 0) is None:
                self.vectors[target] = compute(self.builder, operation, [self.vector(each) for each in operands])
            case ir.Declare(target, value) if target in steps:
                self.declare(target, self.vector(value))
            case ir.Assign(target, value) if target in steps:
                new = self.vector(value)
                if self.in_branch or target in self.gathered:
                    new = self.builder.select(self.mask, new, self.vector(target))
                self._set(target, new)
            case ir.Load(target, place, choices) if target in steps:
                self.vectors[target] = widened(self.builder, self._load(place, choices))
            case ir.Store(place, value):
                self._store(place, narrowed(self.builder, self.vector(value), element_type(place.buffer)))
            case ir.If(test, body, otherwise) if test in steps:
                holds = self.vector(test)
                self._branch(holds, body)
                self._branch(self.builder.not_(holds), otherwise)
            case _:
                super().statement(statement)

    def vector(self, operand: Any) -> Any:
        if operand in self.vector_cells:
            held = self.builder.load(self.vector_cells[operand])
            return widened(self.builder, held) if operand in self.spread.narrow else held
        if (step := self.spread.steps.get(operand, 0)) is None:
            return self.vectors[operand]
        first = self.splat(self.value(operand))
        if step == 0:
            return first
        return self.builder.add(first, self.builder.mul(first.type(list(range(self.lanes))), first.type(step)))

    def splat(self, value: Any) -> Any:
        if isinstance(value, llvm.Constant):
            return llvm.VectorType(value.type, self.lanes)([value] * self.lanes)
        if getattr(value, "opname", "") in ("fpext", "sext"):  # so that what follows can see that it is narrow
            return widened(self.builder, self.splat(value.operands[0]))
        one = self.first_lane(value)
        return self.builder.shuffle_vector(one, one, self._wholes([0] * self.lanes))

    def first_lane(self, value: Any) -> Any:
        """The others have 0."""
        return self.builder.insert_element(llvm.VectorType(value.type, self.lanes)(None), value, INT32(0))

    def declare(self, cell: ir.Variable, value: Any) -> None:
        element = (NARROW_TYPES if cell in self.spread.narrow else TYPES)[cell.type]
        self.vector_cells[cell] = cgutils.alloca_once(self.builder, llvm.VectorType(element, self.lanes))
        self._set(cell, value)

    def _set(self, cell: ir.Variable, value: Any) -> None:
        if cell in self.spread.narrow:
            value = narrowed(self.builder, value, NARROW_TYPES[cell.type])
        self.builder.store(value, self.vector_cells[cell])

    def _branch(self, holds: Any, body: ir.Body) -> None:
        """It is skipped unless some lane takes it, so what does not vary is safe to load."""
        if not body:
            return
        builder = self.builder
        outer_mask = self.mask
        was_in_branch = self.in_branch
        self.mask = builder.and_(outer_mask, holds)
        self.in_branch = True
        with builder.if_then(call(builder, "vector.reduce.or", [holds.type], BOOL, self.mask)):
            self.body(body)
        self.mask = outer_mask
        self.in_branch = was_in_branch

    def _load(self, place: ir.Place, choices: int) -> Any:
        step = step_of(place, self.spread.steps)
        if step is None and choices in TABLE_SIZES and place.offset not in self.spread.steps:
            return self._look_up(place, choices)
        if step == 1:
            return self._masked_load("load", place, self._start(place), self.mask)
        if step is None or not 1 < step <= LONGEST_STEP or self.in_branch:
            return self._masked_load("gather", place, self._addresses(place), self.mask)
        return self._strided_load(place, step)

    def _look_up(self, place: ir.Place, choices: int) -> Any:
        """In a table that fits in a register or two."""
        builder = self.builder
        kind = llvm.VectorType(element_type(place.buffer), min(choices, int(simd.widest())))
        indices = narrowed(builder, self.vector(place.element), INT32)
        found = None
        for first in range(0, choices, kind.count):
            address = builder.bitcast(self.address(place._replace(element=first)), kind.as_pointer())
            part = self.tagged(builder.load(address, align=place.buffer.dtype.itemsize), place)
            picked = self._permuted(part, builder.and_(indices, indices.type(kind.count - 1)))
            is_here = builder.icmp_signed(">=", indices, indices.type(first))
            found = picked if found is None else builder.select(is_here, picked, found)
        return found

    def _permuted(self, values: Any, indices: Any) -> Any:
        """LLVM makes one instruction of all these picks."""
        builder = self.builder
        picked = llvm.VectorType(values.type.element, self.lanes)(llvm.Undefined)
        for lane in map(INT32, range(self.lanes)):
            value = builder.extract_element(values, builder.extract_element(indices, lane))
            picked = builder.insert_element(picked, value, lane)
        return picked

    def _strided_load(self, place: ir.Place, step: int) -> Any:
        """Load all that lies between, up to the last element that is wanted, and pick from that."""
        builder = self.builder
        lanes = self.lanes
        picked = llvm.VectorType(element_type(place.buffer), lanes)(llvm.Undefined)
        for first in range(0, step * lanes, lanes):
            mask = self._with_turn([-(-k // step) for k in range(first, first + lanes)])
            # A CPU fetches the memory even if no lane wants any of it.
            is_wanted = builder.icmp_signed(">", self.count, INT32(-(-first // step)))
            start = builder.select(is_wanted, self._start(place, first), self._start(place))
            part = self._masked_load("load", place, start, mask)
            sources = [lanes + k * step - first if 0 <= k * step - first < lanes else k for k in range(lanes)]
            picked = builder.shuffle_vector(picked, part, self._wholes(sources))
        return picked

    def _masked_load(self, way: str, place: ir.Place, where: Any, mask: Any) -> Any:
        kind = llvm.VectorType(element_type(place.buffer), self.lanes)
        arguments = where, INT32(place.buffer.dtype.itemsize), mask, kind(None)
        return self.tagged(call(self.builder, f"masked.{way}", [kind, where.type], kind, *arguments), place)

    def _store(self, place: ir.Place, value: Any) -> None:
        in_a_row = step_of(place, self.spread.steps) == 1
        where = self._start(place) if in_a_row else self._addresses(place)
        name = "masked.store" if in_a_row else "masked.scatter"
        arguments = value, where, INT32(place.buffer.dtype.itemsize), self.mask
        self.tagged(call(self.builder, name, [value.type, where.type], llvm.VoidType(), *arguments), place)

    def _start(self, place: ir.Place, skipped: int = 0) -> Any:
        """Of a vector that lies so many elements after the first lane's."""
        address = self.builder.gep(self.address(place), [INT(skipped)])
        return self.builder.bitcast(address, llvm.VectorType(element_type(place.buffer), self.lanes).as_pointer())

    def _addresses(self, place: ir.Place) -> Any:
        index = self.builder.add(self.vector(place.offset), self.vector(place.element))
        addresses = self.builder.gep(self.values[place.buffer], [index], source_etype=element_type(place.buffer))
        addresses.type = llvm.VectorType(addresses.type, self.lanes)  # llvmlite takes any index for a single one
        return addresses

    def _with_turn(self, lanes: list[int]) -> Any:
        """For each of these lanes, whether it has a turn."""
        return self.builder.icmp_signed("<", self._wholes(lanes), self.splat(self.count))

    def _wholes(self, values: list[int]) -> Any:
        return llvm.VectorType(INT32, self.lanes)(values)
