"""What a name stands for during translation.

A number that only a run knows is a `Variable`. Tuples and records are real ones, with variables inside. Anything
else, such as a function or a constant, is itself.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpusom.kernels.compiler.builder import Builder, UnsupportedError, widest
from gpusom.kernels.compiler.ir import Assign, Body, Buffer, Operand, Variable, type_of


class View(NamedTuple):
    """An array, or the part of one that its first indices select."""

    buffer: Buffer
    offset: Operand
    shape: tuple[Operand, ...]
    lengths: tuple[Operand, ...]  # what `len` and `for` see of the shape
    kind: str  # of its elements: "bool", "int" or "float"
    access: str  # "open" if a user's code may write to it
    only: tuple[Operand, ...] | None = None  # the indices on its first axis that a user's code may take


@dataclass(frozen=True)
class Unusable:
    """Stands for a name whose value depends on the path in a way that cannot be compiled."""

    reason: str


class Arrival(NamedTuple):
    """One of several paths that meet."""

    body: Body  # whose end it is
    value: Any


def is_number(value: Any) -> bool:
    return isinstance(value, Variable | int | float)


def is_sequence(value: Any) -> bool:
    """A tuple, a record, or a list from outside the model's functions."""
    return isinstance(value, tuple | list) and not isinstance(value, View)


def number(value: Any) -> Operand:
    if not is_number(value):
        advice = ": only engine=python works with text" if isinstance(value, str) else ""
        advice = ": write a loop over its elements" if isinstance(value, View) else advice
        raise UnsupportedError(f"a number is needed here, not {described(value)}{advice}")
    return value


def whole_number(value: Any) -> Operand:
    if type_of(number(value)) is float:
        raise UnsupportedError("a whole number is needed here, not a float: use int() or //")
    return value


def described(value: Any) -> str:
    if is_number(value):
        return "an int" if type_of(value) is int else f"a {type_of(value).__name__}"
    if isinstance(value, View):
        return "an array"
    if type(value) is tuple:
        return f"a tuple of {len(value)}"
    name = type(value).__name__
    article = "an" if name[0] in "AEIOU" else "a"
    return "None" if value is None else getattr(value, "description", f"{article} {name}")


def _mismatch(one: Any, other: Any) -> UnsupportedError:
    if isinstance(one, Buffer):
        return UnsupportedError("it is one array on one path and another on another: make them one, with an axis more")
    if (first := described(one)) == (second := described(other)):
        second = "a different one"
    return UnsupportedError(f"it is {first} on one path and {second} on another")


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def combine(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """The same nest of tuples, with `function` of the leaves in each place."""
    if not isinstance(first, tuple):
        return function(first, *others)
    for other in others:
        if type(other) is not type(first) or len(other) != len(first):
            raise _mismatch(first, other)
    parts = [combine(function, *parts) for parts in zip(first, *others, strict=True)]
    return first._make(parts) if hasattr(first, "_make") else tuple(parts)


def common_type(values: Sequence[Any]) -> type | None:
    """None if they are one and the same thing that is no number."""
    if all(map(is_number, values)):
        return widest(*map(type_of, values))
    for other in values:
        if other is not values[0] and not (isinstance(other, str) and other == values[0]):
            raise _mismatch(values[0], other)
    return None


def join(builder: Builder, arrivals: Sequence[Arrival], first_inner: int) -> Any:
    """The value where paths meet. Variables from number `first_inner` on were set within them, and are out of reach."""

    def in_reach(value: Operand) -> bool:
        return not isinstance(value, Variable) or value.number < first_inner

    def joined(*values: Any) -> Any:
        if (kind := common_type(values)) is None:
            return values[0]
        texts = [repr(value) for value in values]  # as 0.0 and -0.0 are equal, and no NaN is
        # Paths that bring the usual value need no assignment.
        usual = next(filter(in_reach, values), kind(0))
        if set(texts) == {repr(usual)}:
            return usual
        cell = builder.declare(builder.convert(usual, kind))
        for arrival, value, text in zip(arrivals, values, texts, strict=True):
            if text != repr(usual):
                with builder.writing(arrival.body):
                    arrival.body.append(Assign(cell, builder.convert(value, kind)))
        return cell

    values = [arrival.value for arrival in arrivals]
    if all(value is values[0] for value in values) and all(map(in_reach, leaves(values[0]))):
        return values[0]
    return combine(joined, *values)


def select(builder: Builder, test: Operand, then: Any, otherwise: Any) -> Any:
    """As `join`, for two values that are both at hand."""

    def selected(one: Any, other: Any) -> Any:
        if (kind := common_type((one, other))) is None:
            return one
        if kind is bool and other is False:
            return builder.compute("&", test, one)
        if kind is bool and one is True:
            return builder.compute("|", test, other)
        return builder.compute("select", test, builder.convert(one, kind), builder.convert(other, kind))

    return then if then is otherwise else combine(selected, then, otherwise)


def merge_names(scopes: Sequence[dict[str, Any]], merge: Callable[[list[Any]], Any]) -> dict[str, Any]:
    """The names where paths meet. One that cannot be merged is refused only if it is then read."""
    merged = {}
    for name in dict.fromkeys(name for scope in scopes for name in scope):
        values = [scope.get(name, Unusable("may not have a value yet: give it one beforehand")) for scope in scopes]
        try:
            merged[name] = next((value for value in values if isinstance(value, Unusable)), None) or merge(values)
        except UnsupportedError as error:
            merged[name] = Unusable(f"cannot be used, as {error}")
    return merged
