"""Write a translation as Python source on many lanes at once, for torch and Triton.

Lanes cannot branch apart. So a *mask* says which of them are at this point of the program: a branch narrows it, an
assignment keeps the old value where it is off, and a loop goes on while any lane needs it.
"""

import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.compacting import compacted
from gpusom.kernels.compiler.translation import Translation

NOBODY = ""  # the mask after a jump that all lanes take
WORTH_SKIPPING = 30  # statements; with fewer, asking whether any lane needs them costs as much as it saves
NAMES = re.compile(r"\b[vmb]\d+\b")
CONSTANTS = re.compile(r"\bk\d+\b")


@dataclass(frozen=True)
class Dialect:
    """How an engine writes things."""

    templates: Mapping[str, str]  # for each operation that is no infix operator, and for what is used below
    constant: Callable[[Any], str]
    decorator: str = ""


class MaskedSource:
    """`text` defines `lanes(*parameters, lane, mask)`, which calls `functions` by their names."""

    def __init__(self, translation: Translation, dialect: Dialect) -> None:
        self.dialect = dialect
        self.functions: dict[str, Any] = {}
        self._parameters = set(translation.parameters)
        self._numbers = itertools.count()
        self._definitions: list[str] = []
        self._constants: dict[str, str] = {}  # names by text. Each function makes once those that it uses.
        self._loops: dict[str, str] = {}  # the name of each function, by its text with the variables numbered anew
        self._lines: list[str] = []
        self._arrived: dict[int, str] = {}  # by label: the mask of the lanes that have jumped to a block's end
        self._declared_under: dict[ir.Variable, str] = {}  # each variable's mask
        mask = self._new_mask()
        names = [*map(self._text, (*translation.parameters, translation.lane)), mask]
        self._defined = set(names)
        self._body(translation.body if translation.prefers_warp else compacted(translation.body), mask)
        self._define("lanes", names, self._lines)
        self.text = "\n".join(self._definitions)

    def _body(self, body: ir.Body, mask: str) -> str:
        """Gives the mask of the lanes that reach its end."""
        for place, statement in enumerate(body):
            after = self._statement(statement, mask)
            if after == NOBODY:
                return NOBODY
            if after != mask and _escapes([statement], rare=False):
                return self._skippable(body[place + 1 :], after)
            mask = after
        return mask

    def _skippable(self, body: ir.Body, mask: str) -> str:
        if not _is_long(body):
            return self._body(body, mask)
        after = self._hold(mask) if _escapes(body) else mask
        first = len(self._lines)
        reached = self._body(body, mask)
        if reached != mask:
            self._set(after, reached or self._text(False))
        self._indent(first, f"if {self._write('any', mask)}:")
        return after if reached else NOBODY

    def _statement(self, statement: ir.Statement, mask: str) -> str:
        match statement:
            case ir.Compute(target, operation, operands):
                self._set(self._text(target), self._write(operation, *operands))
            case ir.Declare(target, value):
                self._declared_under[target] = mask
                self._set(self._text(target), self._text(value))
            case ir.Assign(target, value) if self._declared_under[target] == mask:  # no other lane will read it
                self._set(self._text(target), self._text(value))
            case ir.Assign(target, value):
                self._set(self._text(target), self._write("select", mask, value, target))
            case ir.Load(target, place):
                self._set(self._text(target), self._write(f"load_{target.type.__name__}", *place, mask))
            case ir.Store(place, value):
                self._lines.append(self._write("store", *place, value, mask))
            case ir.Call(targets, function, operands):
                name = f"form_{len(self.functions)}"
                self.functions[name] = function
                call = f"{name}({', '.join(map(self._text, (*operands, mask)))})"
                self._defined.update(map(self._text, targets))
                self._lines.append(f"[{', '.join(map(self._text, targets))}] = {call}")
            case ir.If():
                return self._branch(statement, mask)
            case ir.While() | ir.Repeat():
                return self._loop(statement, mask)
            case ir.Block():
                return self._block(statement, mask)
            case ir.Leave(label):
                if arrived := self._arrived.get(label):
                    self._set(arrived, f"{arrived} | {mask}")
                return NOBODY
        return mask

    def _branch(self, branch: ir.If, mask: str) -> str:
        test = self._text(branch.test)
        sides = (f"{mask} & {test}", branch.body), (f"{mask} & ~{test}", branch.otherwise)
        if not _escapes([branch]):
            for narrowed, body in sides:
                if body:
                    self._skippable(body, self._hold(narrowed))
            return mask
        ends = [end for narrowed, body in sides if (end := self._skippable(body, self._hold(narrowed)))]
        return self._hold(" | ".join(ends)) if ends else NOBODY

    def _block(self, block: ir.Block, mask: str) -> str:
        if not _escapes([block]):
            self._body(block.body, mask)
            return mask
        arrived = self._arrived[block.label] = self._hold(self._text(False))
        end = self._body(block.body, mask)
        return self._hold(f"{arrived} | {end}") if end else arrived

    def _loop(self, loop: ir.While | ir.Repeat, mask: str) -> str:
        is_counted = isinstance(loop, ir.Repeat) and not _escapes(loop.body, rare=False)
        return self._in_function(self._counted_loop if is_counted else self._open_loop, loop, mask)

    def _in_function(self, write: Callable[..., str], loop: ir.While | ir.Repeat, mask: str, *more: Any) -> str:
        """Each loop is a function of its own, as Triton's time doubles with every level of nesting."""
        outer_lines = self._lines
        outer_names = set(self._defined)
        self._lines = []
        after = write(loop, mask, *more)
        lines = self._lines
        self._lines = outer_lines
        self._defined = outer_names | {after}
        inputs = [name for name in dict.fromkeys(NAMES.findall("\n".join(lines))) if name in outer_names]
        assigned = {name for line in lines if " = " in line for name in NAMES.findall(line.partition(" = ")[0])}
        outputs = ", ".join([name for name in inputs if name in assigned and name != after] + [after] * (after != mask))
        name = self._define_once(inputs, [*lines, *([f"return {outputs}"] if outputs else [])])
        self._lines.append(f"{outputs}{' = ' if outputs else ''}{name}({', '.join(inputs)})")
        return after

    def _counted_loop(self, loop: ir.Repeat, mask: str) -> str:
        """No lane leaves early, unless it fails a check."""
        turn = self._text(loop.turn)
        known = not isinstance(loop.turns, ir.Variable)
        alive = self._hold(mask) if _escapes(loop.body) else mask
        alike = known or loop.turns in self._parameters
        own_turns = "" if known else self._hold(self._write("own_turns", loop.turns, mask))
        first = len(self._lines)
        self._set(turn, self._write("turn", "turn"))
        has_turn = f"turn < {own_turns}"
        inside = alive if alike else self._hold(has_turn if alive == mask else f"{alive} & ({has_turn})")
        if (end := self._body(loop.body, inside)) != inside:
            self._set(alive, f"({alive} & ~{inside}) | {end or self._text(False)}")
        self._indent(first, f"for turn in range({loop.turns if known else self._write('most', own_turns)}):")
        return alive

    def _open_loop(self, loop: ir.While | ir.Repeat, mask: str) -> str:
        if isinstance(loop, ir.Repeat):
            turn = self._text(loop.turn)
            self._set(turn, self._text(0))
            test = f"({turn} < {self._text(loop.turns)})"
        else:
            test = self._text(loop.test)
        going = self._hold(f"{mask} & {test}")
        done = self._hold(f"{mask} & ~{test}") if _escapes(loop.body) else mask
        first = len(self._lines)
        end = self._body(loop.body, going) or self._text(False)
        if isinstance(loop, ir.Repeat):
            self._set(turn, f"{turn} + {self._text(1)}")
        if done != mask:
            self._set(done, f"{done} | ({end} & ~{test})")
        self._set(going, f"{end} & {test}")
        self._indent(first, f"while {self._write('any', going)}:")
        return done

    def _write(self, operation: str, *operands: Any) -> str:
        template = self.dialect.templates.get(operation) or f"{{0}} {operation} {{1}}"
        return template.format(*map(self._text, operands))

    def _text(self, operand: Any) -> str:
        if isinstance(operand, ir.Variable | ir.Buffer):
            return f"{'v' if isinstance(operand, ir.Variable) else 'b'}{operand.number}"
        if isinstance(operand, str):
            return operand
        return self._constants.setdefault(self.dialect.constant(operand), f"k{len(self._constants)}")

    def _new_mask(self) -> str:
        return f"m{next(self._numbers)}"

    def _hold(self, mask: str) -> str:
        name = self._new_mask()
        self._set(name, mask)
        return name

    def _set(self, name: str, value: str) -> None:
        self._defined.add(name)
        self._lines.append(f"{name} = {value}")

    def _indent(self, first: int, head: str) -> None:
        self._lines[first:] = [head, *(f" {line}" for line in self._lines[first:] or ["pass"])]

    def _define_once(self, parameters: list[str], lines: list[str]) -> str:
        """Gives the name of a loop's function. The copies that inlining has made of a loop share one."""
        numbers: dict[str, int] = {}
        text = "\n".join([*parameters, "", *lines])
        shape = NAMES.sub(lambda name: f"#{numbers.setdefault(name[0], len(numbers))}", text)
        if shape not in self._loops:
            self._loops[shape] = f"loop_{len(self._loops)}"
            self._define(self._loops[shape], parameters, lines)
        return self._loops[shape]

    def _define(self, name: str, parameters: list[str], lines: list[str]) -> None:
        head = f"{self.dialect.decorator}def {name}({', '.join(parameters)}):"
        used = set(CONSTANTS.findall("\n".join(lines)))
        constants = [f"{name} = {text}" for text, name in self._constants.items() if name in used]
        self._definitions.append("\n ".join([head, *constants, *(lines or ["pass"])]))


def _is_long(body: ir.Body) -> bool:
    for count, statement in enumerate(ir.walk(body)):
        if count >= WORTH_SKIPPING or isinstance(statement, ir.Repeat | ir.Call):
            return True
    return False


def _escapes(body: ir.Body, rare: bool = True, inner_labels: frozenset[int] = frozenset()) -> bool:
    """Whether a lane can jump out of these statements; without `rare`, other than by failing a check."""
    for statement in body:
        if isinstance(statement, ir.Leave) and statement.label not in inner_labels:
            return True
        if rare or not (isinstance(statement, ir.If) and statement.rare):
            labels = inner_labels | {statement.label} if isinstance(statement, ir.Block) else inner_labels
            if any(_escapes(inner, rare, labels) for inner in ir.bodies_of(statement)):
                return True
    return False
