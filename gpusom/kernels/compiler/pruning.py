"""Drop the statements whose results nothing uses."""

from collections import defaultdict

from gpusom.kernels.compiler.ir import (
    Assign,
    Block,
    Body,
    Buffer,
    Call,
    Compute,
    Declare,
    Find,
    Leave,
    Load,
    Prefetch,
    Statement,
    Store,
    Variable,
    bodies_of,
    inputs_of,
)


def prune(body: Body) -> set[Variable | Buffer]:
    """In place. Gives what is still read."""
    needs: dict[int, list[Statement]] = defaultdict(list)  # by a statement's id: those that must stay if it does
    setters: dict[Variable | Buffer, list[Statement]] = defaultdict(list)
    blocks: dict[int, Block] = {}
    waiting: list[Statement] = []

    def survey(statements: Body, outer: list[Statement]) -> None:
        for statement in statements:
            needs[id(statement)] += outer
            match statement:
                case Store() | Prefetch() | Call():
                    waiting.append(statement)
                case Compute(target) | Declare(target) | Assign(target) | Load(target) | Find(target):
                    setters[target].append(statement)
                case Block(label):
                    blocks[label] = statement
                case Leave(label):
                    needs[id(blocks[label])].append(statement)
            for inner in bodies_of(statement):
                survey(inner, [statement])

    survey(body, [])
    kept: set[int] = set()
    read: set[Variable | Buffer] = set()
    while waiting:
        statement = waiting.pop()
        if id(statement) not in kept:
            kept.add(id(statement))
            waiting += needs[id(statement)]
            for name in inputs_of(statement):
                read.add(name)
                waiting += setters.pop(name, [])
    _keep(body, kept)
    return read


def _keep(body: Body, kept: set[int]) -> None:
    body[:] = [statement for statement in body if id(statement) in kept]
    for statement in body:
        for inner in bodies_of(statement):
            _keep(inner, kept)
