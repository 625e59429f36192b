"""Shorten the loops in which a lane has work in only a few turns, for engines whose lanes cannot branch apart.

There, a turn costs all lanes its time if any one needs it. So each lane first notes its own turns, as the bits of an
int, and then goes from one of those to the next.
"""

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.builder import Builder
from gpusom.kernels.compiler.primitives import bits_of

MOST_TURNS = 62
WORTH_COMPACTING = 60  # statements under the test
FIRST_NEW_NUMBER = 10**9  # above that of any variable so far


def compacted(body: ir.Body) -> ir.Body:
    """The same body, changed in place."""
    _compact(body, Builder(FIRST_NEW_NUMBER))
    return body


def _compact(body: ir.Body, builder: Builder) -> None:
    with builder.writing([]) as statements:
        for statement in body:
            for inner in ir.bodies_of(statement):
                _compact(inner, builder)
            if not (isinstance(statement, ir.Repeat) and _compact_loop(statement, builder)):
                statements.append(statement)
    body[:] = statements


def _compact_loop(loop: ir.Repeat, builder: Builder) -> bool:
    """Write it as two loops if all its work is under one test. Gives whether it was."""
    if isinstance(loop, ir.Parallel) or not isinstance(loop.turns, int) or loop.turns > MOST_TURNS:
        return False
    branch = next((each for each in loop.body if isinstance(each, ir.If)), None)
    if branch is None or len(list(ir.walk(branch.body))) < WORTH_COMPACTING or not _is_idle_without(loop, branch):
        return False
    if (testing := _worked_out_ahead(loop, branch.test)) is None:
        return False
    compute = builder.compute
    wanted = builder.declare(0)
    with builder.writing(testing):
        bit = compute("select", branch.test, compute("<<", 1, loop.turn), 0)
        testing.append(ir.Assign(wanted, compute("|", wanted, bit)))
    builder.body.append(ir.Repeat(loop.turn, loop.turns, testing))
    going = builder.declare(compute("!=", wanted, 0))
    with builder.writing([]) as turn:
        lowest = compute("&", wanted, compute("-", 0, wanted))
        exponent = compute("-", compute("bits_of", compute("float", lowest)), bits_of(1.0))
        turn.append(ir.Compute(loop.turn, ">>", (exponent, 52)))  # the place of that bit
        rest = compute("^", wanted, lowest)
        turn += [ir.Assign(wanted, rest), ir.Assign(going, compute("!=", rest, 0))]
    place = loop.body.index(branch)
    builder.body.append(ir.While(going, [*turn, *loop.body[:place], *branch.body, *loop.body[place + 1 :]]))
    return True


def _worked_out_ahead(loop: ir.Repeat, test: ir.Operand) -> ir.Body | None:
    """The statements that give the test, or None if an earlier turn can change it."""
    statements = list(ir.walk(loop.body))
    if any(isinstance(each, ir.Store | ir.Call) for each in statements):
        return None
    needed: set[object] = {test}
    found: ir.Body = []
    for statement in reversed(loop.body):
        if isinstance(statement, ir.Compute | ir.Load) and statement.target in needed:
            needed.update(ir.inputs_of(statement))
            found.insert(0, statement)
    changing = {each.target for each in statements if isinstance(each, ir.Declare | ir.Assign | ir.Find)}
    return None if needed & changing else found


def _is_idle_without(loop: ir.Repeat, branch: ir.If) -> bool:
    """Whether a turn that skips the branch only copies variables, and leaves each as it was."""
    original: dict[ir.Operand, ir.Operand] = {}
    for statement in loop.body:
        match statement:
            case ir.Declare(target, value):
                original[target] = original.get(value, value)
            case ir.Assign(target, value) if original.get(value, value) == original.get(target, target):
                pass
            case ir.Compute() | ir.Load():
                pass
            case _ if statement is not branch or branch.otherwise:
                return False
    return True
