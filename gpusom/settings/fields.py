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


@dataclass(frozen=True)
class Spec:
    kind: type
    default: Any
    meaning: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    @property
    def allows(self) -> str:
        if self.choices:
            allowed = ", ".join(self.choices[:-1]) + f" or {self.choices[-1]}"
        elif self.kind in (int, float):
            allowed = f"{'a whole' if self.kind is int else 'a'} number from {self.low:,} to {self.high:,}"
        else:
            allowed = "true or false" if self.kind is bool else "text"
        return allowed + (", or null" if self.default is None else "")

    def check(self, name: str, value: Any) -> Any:
        """The value as this setting's type: 1e4 is a whole number, and 1.5 is not."""
        if value is None and self.default is None:
            return None
        if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
            value = value.item()
        if self.kind is str and not self.choices and (isinstance(value, os.PathLike) or type(value) is int):
            value = str(value)
        if self.kind in (int, float):
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            valid = is_number and self.low <= value <= self.high and (self.kind is float or value % 1 == 0)
        else:
            valid = isinstance(value, self.kind) and (not self.choices or value in self.choices)
        if not valid:
            raise GpusomError(f"{name} must be {self.allows}, not {value!r}")
        return self.kind(value)


def setting(default: Any, meaning: str, low: float = -math.inf, high: float = math.inf, kind: Any = None) -> Any:
    spec = Spec(kind or type(default), default, meaning, low, high)
    return dataclasses.field(default=default, metadata={"spec": spec})


def choice(meaning: str, *choices: str) -> Any:
    """The first choice is the default."""
    spec = Spec(str, choices[0], meaning, choices=choices)
    return dataclasses.field(default=choices[0], metadata={"spec": spec})


@dataclass(frozen=True, slots=True)
class Group:
    """Settings, and further groups of them. They are checked when made, and never change."""

    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for name, spec in _own_specs(cast(Any, type(self))).items():
            if (value := getattr(self, name)) is not spec.default:
                object.__setattr__(self, name, spec.check(self.prefix + name, value))
        self.check()

    def check(self) -> None:
        """Refuse settings that are each allowed, but not together."""

    def __getitem__(self, key: str) -> Any:
        name, _, rest = key.partition(".")
        return getattr(self, name)[rest] if rest else getattr(self, name)

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, given under dotted names or as nested dictionaries."""
        own: dict[str, Any] = {}
        inner: dict[str, dict[str, Any]] = {}
        for key, value in flatten(changes):
            name, _, rest = self.full_name(key).partition(".")
            if rest:
                inner.setdefault(name, {})[rest] = value
            else:
                own[name] = value
        groups = {name: getattr(self, name).replace(values) for name, values in inner.items()}
        return dataclasses.replace(self, **own, **groups)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Every setting in or below this group, by its dotted name."""
        return _all_specs(cast(Any, cls))

    @classmethod
    def full_name(cls, key: str) -> str:
        """`stimuli` is short for `stimuli.kind`. An unknown name is refused."""
        specs = cls.specs()
        for name in (key, f"{key}.kind"):
            if name in specs:
                return name
        close = [name for name in specs if name.endswith(f".{key}") or name.startswith(f"{key}.")]
        close = close or difflib.get_close_matches(key, specs, 1)
        hint = f"did you mean {' or '.join(close)}?" if close else "`gpusom run --help` lists them"
        raise GpusomError(f"{cls.prefix}{key} is not a setting: {hint}")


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
def _all_specs(group: Any) -> dict[str, Spec]:
    specs = dict(_own_specs(group))
    for field in dataclasses.fields(group):
        if isinstance(field.default, Group):
            specs |= {f"{field.name}.{name}": spec for name, spec in field.default.specs().items()}
    return specs
