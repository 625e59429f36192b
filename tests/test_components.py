"""No code asks for a network, a source, a kind of map, a game, a rule or a task by its name."""

import ast
from pathlib import Path

import pytest

import gpusom
from gpusom.settings import registry

# By the attribute that holds one.
NAMES = {
    "network": {*registry.NETWORKS},
    "kind": {*registry.SOURCES, *registry.MAP_KINDS, *registry.GAMES},
    "rule": {*registry.RULES},
    "task": {*registry.TASKS, "game"},
}


def texts_in(nodes, tree):
    """Written out, or in a constant of the same module."""
    used = {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}
    constants = [
        line.value for line in tree.body if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) in used
    ]
    return {each.value for node in (*nodes, *constants) for each in ast.walk(node) if isinstance(each, ast.Constant)}


def lines_that_ask(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Compare():
                sides = [node.left, *node.comparators]
            case ast.Match():
                sides = [node.subject, *(case.pattern for case in node.cases)]
            case ast.Subscript(value=table, slice=key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
                sides = [table, key]
            case _:
                continue
        names = {name for side in sides if isinstance(side, ast.Attribute) for name in NAMES.get(side.attr, ())}
        if names and names & texts_in(sides, tree):
            yield node.lineno


def test_the_package_asks_for_properties_and_not_for_names():
    files = sorted(Path(gpusom.__file__).parent.rglob("*.py"))
    assert [f"{file}:{line}" for file in files for line in lines_that_ask(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "source",
    [
        "point.map.kind == 'gtm'",
        "'interval' != point.task",
        "point.game.rule in ('minimal', 'learning')",
        "HUBS = ('scale_free', 'file')\npopulation.network not in HUBS",
        "{'size': 1}.get(stimuli.kind, 3)",
        "match population.network:\n    case 'ring': pass",
    ],
)
def test_the_scan_finds_each_way_of_asking(source):
    assert list(lines_that_ask(source))
