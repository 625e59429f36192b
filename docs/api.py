"""Write docs/api.md from the docstrings. Run: python docs/api.py"""

import ast
import importlib
import inspect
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


def signature(name: str, function: Any) -> str:
    """As it is written, without `self`."""
    node = _definition(function)
    node.args.args = [argument for argument in node.args.args if argument.arg not in ("self", "cls")]
    returns = "" if node.name == "__init__" or not node.returns else f" -> {ast.unparse(node.returns)}"
    return f"{name}({ast.unparse(node.args)}){returns}"


def fields_of(kind: type) -> Iterator[str]:
    """The lines that declare its public fields, with their comments."""
    lines = textwrap.dedent(inspect.getsource(kind)).splitlines()
    previous = _definition(kind).lineno
    for node in _definition(kind).body:
        if isinstance(node, ast.AnnAssign) and not ast.unparse(node.target).startswith("_"):
            yield from (line[4:] for line in lines[previous : node.end_lineno] if line.strip())
        previous = node.end_lineno


def members_of(kind: type) -> dict[str, Any]:
    """Its public methods and properties that have a docstring, as functions."""
    members = {}
    for owner in filter(_is_ours, reversed(kind.__mro__)):
        for name, member in vars(owner).items():
            inner = (getattr(member, part, None) for part in ("fget", "func", "__func__"))
            function = next(filter(None, inner), member)
            if not name.startswith("_") and inspect.isfunction(function) and _is_ours(function) and function.__doc__:
                members[name] = function
    return members


def class_entry(name: str, kind: type) -> Iterator[str]:
    if fields := [line for owner in filter(_is_ours, kind.__mro__) for line in fields_of(owner)]:
        yield "\n".join(["```text", *fields, "```"])
    elif inspect.isfunction(kind.__init__) and kind.__init__.__code__.co_filename.endswith(".py"):
        yield f"`{signature(name, kind.__init__)}`"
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
                parts += [f"### {name}", inspect.getdoc(value), *class_entry(name, value)]
            else:
                parts += [f"### {name}", f"`{signature(name, value)}`", inspect.getdoc(value)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
