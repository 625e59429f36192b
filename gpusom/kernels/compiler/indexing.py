"""Translate `x[i]`, for arrays, tuples and constant tables."""

from typing import Any

from gpusom.kernels.compiler.builder import UnsupportedError
from gpusom.kernels.compiler.context import Context
from gpusom.kernels.compiler.ir import Operand, Place, Variable, type_of
from gpusom.kernels.compiler.values import View, described, is_sequence, leaves, number, select, whole_number

CLOSED = "cannot be written here: only a model's own arrays can, and not while it is being measured"
THIRD_AGENT = "is of an agent who is not playing: a Game with `meet` may touch only the two that it gives"
WRONG_DECLARATION = (
    "setting takes an own_setting, array an own_array and table an own_table, each made outside functions"
)


def read_item(context: Context, owner: Any, index: Any, name: str) -> Any:
    if isinstance(owner, View):
        indices = index if isinstance(index, tuple) else (index,)
        place = place_in(context, owner, indices, name)
        if rest := owner.shape[len(indices) :]:
            offset = context.builder.compute("+", place.offset, place.element)
            return owner._replace(offset=offset, shape=rest, lengths=owner.lengths[len(indices) :], only=None)
        is_fixed_row = len(owner.shape) == 1 and isinstance(owner.shape[0], int)
        value = context.builder.load(place, int(owner.shape[0]) if is_fixed_row else 0)  # type: ignore[arg-type]
        return context.builder.convert(value, bool) if owner.kind == "bool" else value
    if not hasattr(owner, "__getitem__"):
        raise UnsupportedError(f"{name} cannot be indexed, as it is {described(owner)}")
    if isinstance(index, Variable) and is_sequence(owner):
        return _look_up(context, owner, whole_number(index), name)
    if any(isinstance(leaf, Variable) for leaf in leaves(index)) and context.in_users_code:
        raise UnsupportedError(f"{name} cannot be indexed by a value of the run: make it a tuple, or an own_table")
    try:
        return context.read(lambda: owner[index])
    except (LookupError, TypeError):
        if context.in_users_code:
            raise UnsupportedError(f"{name} has no such item") from None
        raise UnsupportedError(WRONG_DECLARATION) from None


def write_item(context: Context, owner: Any, index: Any, value: Any, name: str) -> None:
    if not isinstance(owner, View):
        raise UnsupportedError(f"{name} is {described(owner)}, and only arrays can be written: see own_array")
    indices = index if isinstance(index, tuple) else (index,)
    if len(indices) < len(owner.shape):
        raise UnsupportedError(f"{name} has {len(owner.shape)} axes, and is written an element at a time")
    given = type_of(number(value))
    if given is not bool and owner.kind not in ("float", given.__name__):
        raise UnsupportedError(f"{name} holds {owner.kind}s, and cannot take {described(value)}")
    if context.in_users_code and owner.access != "open":
        raise UnsupportedError(f"{name} {CLOSED}")
    place = place_in(context, owner, indices, name)
    context.builder.store(place, context.builder.convert(value, float if owner.kind == "float" else int))


def place_in(context: Context, array: View, indices: tuple[Any, ...], name: str, checked: bool = True) -> Place:
    builder = context.builder
    if len(indices) > len(array.shape):
        raise UnsupportedError(f"{name} has {len(array.shape)} axes, not {len(indices)}")
    element: Operand = 0
    for axis, size in enumerate(array.shape):
        element = builder.compute("*", element, size) if axis else 0
        if axis < len(indices):
            index = builder.convert(whole_number(indices[axis]), int)
            if checked and context.in_users_code:
                _check_range(context, index, size, f"axis {axis} of {name}")
            if checked and axis == 0 and array.only is not None and context.called_by_user:
                _check_among(context, index, array.only, name)
            element = builder.compute("+", element, index)
    return Place(array.buffer, array.offset, element)


def restricted(array: View, writable: bool, only: tuple[Operand, ...] | None = None) -> View:
    return array._replace(access=array.access if writable else "closed", only=only)


def with_length(array: View, axis: int, length: Operand) -> View:
    return array._replace(lengths=(*array.lengths[:axis], length, *array.lengths[axis + 1 :]))


def _look_up(context: Context, table: Any, index: Operand, name: str) -> Any:
    builder = context.builder
    index = builder.convert(index, int)
    items = [read_item(context, table, k, name) for k in range(context.read(lambda: len(table)))]
    if not items:
        raise UnsupportedError(f"{name} is empty")
    _check_range(context, index, len(items), name)
    found = items[0]
    for k, item in enumerate(items):
        found = select(builder, builder.compute("==", index, k), item, found)
    return found


def _check_among(context: Context, index: Operand, allowed: tuple[Operand, ...], name: str) -> None:
    found: Operand = False
    for each in allowed:
        found = context.builder.compute("|", found, context.builder.compute("==", index, each))
    context.check(found, f"index {{culprit}} of {name} {THIRD_AGENT}", index)


def _check_range(context: Context, index: Operand, size: Operand, what: str) -> None:
    compute = context.builder.compute
    inside = compute("&", compute(">=", index, 0), compute("<", index, size))
    context.check(inside, f"index {{culprit}} is out of range for {what}", index)
