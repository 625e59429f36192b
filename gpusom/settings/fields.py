"""Declare a setting once, and get its checks, its help and its reference entry from that."""

import dataclasses
import difflib
import math
import numbers
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, cast

from gpusom.errors import GpusomError
from gpusom.settings.tags import Affects, Tag


class Own(Mapping[str, float]):
    """Numbers under names that a user's own code chooses."""

    def __init__(self, values: Mapping[str, float] | None = None) -> None:
        self._values = dict(sorted((values or {}).items()))

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(tuple(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)

    def replace(self, changes: Mapping[str, Any]) -> "Own":
        spec = Spec(float, None, "", -1e18, 1e18)
        values = self._values | {name: spec.check(f"game.own.{name}", value) for name, value in changes.items()}
        return Own({name: value for name, value in values.items() if value is not None})


@dataclass(frozen=True)
class Spec:
    kind: type
    default: Any
    meaning: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    affects: tuple[Tag, ...] = ()  # empty for a number that is no setting, and is only checked

    @property
    def allows(self) -> str:
        if self.choices:
            allowed = ", ".join(self.choices[:-1]) + f" or {self.choices[-1]}"
        elif self.kind in (int, float):
            allowed = f"{'a whole' if self.kind is int else 'a'} number from {_plain(self.low)} to {_plain(self.high)}"
        else:
            allowed = {bool: "true or false", str: "text", tuple: "a list of names", Own: "numbers by name"}[self.kind]
        return allowed + (", or null" if self.default is None else "")

    def check(self, name: str, value: Any) -> Any:
        """The value as this setting's type: 1e4 is a whole number, and 1.5 is not."""
        if value is None and self.default is None:
            return None
        if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
            value = value.item()
        if self.kind is str and not self.choices and (isinstance(value, os.PathLike) or type(value) is int):
            value = str(value)
        if self.kind is tuple and isinstance(value, str | list | tuple):
            value = (value,) if isinstance(value, str) else tuple(map(str, value))
        if self.kind is Own and isinstance(value, Mapping) and not isinstance(value, Own):
            value = Own().replace(value)
        if self.kind in (int, float):
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            valid = is_number and self.low <= value <= self.high and (self.kind is float or value % 1 == 0)
        else:
            valid = isinstance(value, self.kind) and (not self.choices or value in self.choices)
        if not valid:
            raise GpusomError(f"{name} must be {self.allows}, not {_brief(value)}")
        return self.kind(value)


def setting(
    default: Any, meaning: str, low: float = -math.inf, high: float = math.inf, kind: Any = None, *, affects: Affects
) -> Any:
    spec = Spec(kind or type(default), default, meaning, low, high, affects=_as_tuple(affects))
    return dataclasses.field(default=default, metadata={"spec": spec})


def choice(meaning: str, *choices: str, affects: Affects) -> Any:
    """The first choice is the default."""
    spec = Spec(str, choices[0], meaning, choices=choices, affects=_as_tuple(affects))
    return dataclasses.field(default=choices[0], metadata={"spec": spec})


@dataclass(frozen=True, slots=True)
class Group:
    """Settings, and further groups of them. They are checked when made, and never change."""

    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for name, spec in _own_specs(cast(Any, type(self))).items():
            if (value := getattr(self, name)) is not spec.default:
                object.__setattr__(self, name, spec.check(self.prefix + name, value))
        for name, default in _inner_groups(cast(Any, type(self))).items():
            if not isinstance(value := getattr(self, name), type(default)):
                object.__setattr__(self, name, default.replace(_as_changes(name, value, default)))
        self.check()

    def check(self) -> None:
        """Refuse settings that are each allowed, but not together."""

    def __getitem__(self, key: str) -> Any:
        name, _, rest = key.partition(".")
        value = getattr(self, name)
        return value if not rest else value.get(rest) if isinstance(value, Own) else value[rest]

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, given under dotted names or as nested dictionaries."""
        if not isinstance(changes, Mapping):
            raise GpusomError(f"settings must be a dictionary such as {{'games': 500}}, not {_brief(changes)}")
        own: dict[str, Any] = {}
        inner: dict[str, dict[str, Any]] = {}
        for key, value in flatten(changes):
            if isinstance(value, Group) and key in _inner_groups(cast(Any, type(self))):
                own[key] = value
                continue
            name, _, rest = self.full_name(key).partition(".")
            if rest:
                inner.setdefault(name, {})[rest] = value
            else:
                own[name] = value
        groups = {name: own.pop(name, getattr(self, name)).replace(values) for name, values in inner.items()}
        return dataclasses.replace(self, **own, **groups)

    def to_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            return dict(value) if isinstance(value, Own) else list(value) if isinstance(value, tuple) else value

        def public(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: plain(value) for name, value in pairs if not name.startswith("_")}

        return dataclasses.asdict(self, dict_factory=public)

    @classmethod
    def knows(cls, key: str) -> bool:
        """Whether this is the full name of one value."""
        specs = cls.specs()
        parent = specs.get(key.rpartition(".")[0])
        return specs[key].kind is not Own if key in specs else parent is not None and parent.kind is Own

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Every setting in or below this group, by its dotted name."""
        return _all_specs(cast(Any, cls))

    @classmethod
    def full_name(cls, key: str) -> str:
        """`stimuli` is short for `stimuli.kind`. An unknown name is refused."""
        specs = cls.specs()
        for name in (key, f"{key}.kind"):
            if cls.knows(name):
                return name
        close = [name for name in specs if name.endswith(f".{key}") or name.startswith(f"{key}.")]
        close = close or difflib.get_close_matches(key, specs, 1)
        hint = f"did you mean {' or '.join(close)}?" if close else "`gpusom run --help` lists them"
        raise GpusomError(f"{cls.prefix}{key} is not a setting: {hint}")


def _as_tuple(affects: Affects) -> tuple[Tag, ...]:
    return affects if isinstance(affects, tuple) else (affects,)


def _as_changes(name: str, value: Any, group: Group) -> Mapping[str, Any]:
    """What was given in place of a group: its settings, or as in `map="gtm"`, its kind."""
    if isinstance(value, Mapping):
        return value
    if group.knows("kind"):
        return {"kind": value}
    example = next(iter(group.specs()))
    raise GpusomError(f"{name} must be a dictionary of settings such as {example!r}, not {_brief(value)}")


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 200 and "\n" not in text else f"this {type(value).__name__}"


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@cache
def _own_specs(group: Any) -> dict[str, Spec]:
    return {field.name: field.metadata["spec"] for field in dataclasses.fields(group) if field.metadata}


@cache
def _inner_groups(group: Any) -> dict[str, Group]:
    return {field.name: field.default for field in dataclasses.fields(group) if isinstance(field.default, Group)}


@cache
def _all_specs(group: Any) -> dict[str, Spec]:
    specs = dict(_own_specs(group))
    for outer, inner in _inner_groups(group).items():
        specs |= {f"{outer}.{name}": spec for name, spec in inner.specs().items()}
    return specs


def _plain(bound: float) -> str:
    return f"{bound:,}".removesuffix(".0")
