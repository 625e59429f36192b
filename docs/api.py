"""Write docs/api.md from the docstrings. Run: python docs/api.py"""

import ast
import dataclasses
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import gpusom

PACKAGE = Path(gpusom.__file__).parent
# Every loose module is a documented import, but for the one whose public name is also in `gpusom`.
MODULES = ["gpusom", *(f"gpusom.{file.stem}" for file in sorted(PACKAGE.glob("[a-z]*.py")) if file.stem != "errors")]
# What public names hand out, and users do not make.
HANDED_OUT = {
    "gpusom": {"Lexicon": "gpusom.agents.lexicon.lexicon"},
    "gpusom.rules": {"Model": "gpusom.games.world"},
}
# Classes whose other members are machinery.
ONLY = {
    "Experiment": ["replace", "changes"],
    "Lexicon": ["held", "entries", "words", "counts", "fill"],
    "ConceptModel": [],
    "Game": [],
    "Array": [],
}
INTRODUCTION = """\
# API reference

This page is made from the docstrings by `python docs/api.py`. Brackets give an array's axes, as in `[run, agent]`.
"""


def public_names(module: ModuleType) -> dict[str, Any]:
    names = (name for name in dir(module) if not name.startswith("_"))
    found = {name: getattr(module, name) for name in names}
    found = {name: value for name, value in found.items() if _is_ours(value)}
    for name, home in HANDED_OUT.get(module.__name__, {}).items():
        found[name] = getattr(importlib.import_module(home), name)
    return dict(sorted(found.items(), key=lambda item: item[0].lower()))


def _is_ours(value: Any) -> bool:
    return (inspect.isclass(value) or inspect.isroutine(value)) and value.__module__.startswith("gpusom")


def _definition(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def docstring(value: Any) -> str | None:
    """Only one that was written: Python makes one up for a dataclass."""
    text = value.__doc__ or ""
    return None if text.startswith(f"{value.__name__}(") else inspect.cleandoc(text)


def signature(name: str, function: Any) -> str:
    """As it is written, on one line and without `self`."""
    node = _definition(function)
    lines = textwrap.dedent(inspect.getsource(function)).splitlines()[node.lineno - 1 : node.body[0].lineno - 1]
    header = " ".join(line.partition("#")[0].strip() for line in lines).strip()
    header = re.sub(r"^def \w+\( ?((self|cls)\b,? ?)?", f"{name}(", header)
    header = re.sub(r",? \)", ")", header).removesuffix(":")
    return header.removesuffix(" -> None")


def fields_of(kind: type) -> Iterator[str]:
    """The lines that declare its public fields, with their comments."""
    lines = textwrap.dedent(inspect.getsource(kind)).splitlines()
    previous = _definition(kind).lineno
    for node in _definition(kind).body:
        if isinstance(node, ast.AnnAssign) and not re.match(r"_|\w+: ClassVar", ast.unparse(node)):
            yield from (line[4:] for line in lines[previous : node.end_lineno] if line.strip())
        previous = node.end_lineno


def members_of(kind: type) -> dict[str, Any]:
    """Its public methods and properties that have a docstring, as functions."""
    members = {}
    for owner in filter(_is_ours, reversed(kind.__mro__)):
        for name, member in vars(owner).items():
            inner = (getattr(member, part, None) for part in ("fget", "func", "__func__"))
            function = next(filter(None, inner), member)
            is_method = inspect.isfunction(function) and function.__qualname__ == f"{owner.__name__}.{name}"
            if is_method and not name.startswith("_") and function.__doc__:
                members[name] = function
    return {name: members[name] for name in ONLY.get(kind.__name__, members)}


def class_entry(name: str, kind: type) -> Iterator[str | None]:
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    if not is_record and inspect.isfunction(kind.__init__) and name not in HANDED_OUT["gpusom"]:
        yield f"`{signature(name, kind.__init__)}`"
    yield docstring(kind)
    if kind is gpusom.Experiment:
        yield "Its fields are the [settings](settings.md)."
    elif fields := [line for owner in filter(_is_ours, kind.__mro__) for line in fields_of(owner)]:
        yield "\n".join(["```text", *fields, "```"])
    items = []
    for member, function in members_of(kind).items():
        is_value = isinstance(inspect.getattr_static(kind, member), property | cached_property)
        text = " ".join(function.__doc__.split())
        items.append(f"- `{member if is_value else signature(member, function)}`: {text}")
    if items:
        yield "\n".join(items)


def reference() -> str:
    parts = [INTRODUCTION.strip()]
    for module in map(importlib.import_module, MODULES):
        parts += [f"## {module.__name__}", inspect.getdoc(module)]
        for name, value in public_names(module).items():
            if inspect.isclass(value):
                parts += [f"### {name}", *class_entry(name, value)]
            else:
                parts += [f"### {name}", f"`{signature(name, value)}`", docstring(value)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
