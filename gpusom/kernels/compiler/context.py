"""Where a translation stands: which calls are open, what has been read, and which checks have been made."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from gpusom.kernels.compiler.builder import Builder
from gpusom.kernels.compiler.ir import Assign, If, Leave, Operand
from gpusom.kernels.compiler.source import is_users
from gpusom.kernels.compiler.values import Arrival

Follow = Callable[[Any, list[Any], dict[str, Any]], Any]  # translates a call of a plain function, and gives its result


@dataclass
class LoopExits:
    breaks: list[Arrival] = field(default_factory=list)
    continues: list[Arrival] = field(default_factory=list)


@dataclass
class Frame:
    """A call that is being followed."""

    function: FunctionType
    names: dict[str, Any]
    line: int
    reachable: bool = True  # false after a return, a break or a continue
    returns: list[Arrival] = field(default_factory=list)
    loops: list[LoopExits] = field(default_factory=list)


class Context:
    def __init__(self, forms: Mapping[Any, Any], on_cpu: bool) -> None:
        self.forms = forms  # batched torch functions, by the plain ones that they stand for
        self.on_cpu = on_cpu
        self.prefers_warp = False
        self.builder = Builder()
        self.frames: list[Frame] = []
        self.readings: list[tuple[Callable[[], Any], Any]] = []  # of what lies outside gpusom, and may be changed
        self.faults: list[str] = []  # a message for each check
        self.end = self.builder.number()  # the label of the whole program
        self.fault = self.builder.declare(0)  # which check failed, counted from 1
        self.culprit = self.builder.declare(0)  # the number that made it fail

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def in_users_code(self) -> bool:
        return is_users(self.frame.function)

    @property
    def called_by_user(self) -> bool:
        return any(is_users(frame.function) for frame in self.frames)

    def place(self) -> str:
        """The user's innermost line, or if there is none, gpusom's."""
        frame = next((frame for frame in reversed(self.frames) if is_users(frame.function)), self.frame)
        return f"{frame.function.__code__.co_filename}, line {frame.line}"

    def at(self, node: ast.AST) -> None:
        self.frame.line = getattr(node, "lineno", self.frame.line)

    def read(self, reading: Callable[[], Any]) -> Any:
        """A value that is known beforehand."""
        value = reading()
        if self.in_users_code:
            self.readings.append((reading, value))
        return value.item() if isinstance(value, np.generic) else value

    def check(self, holds: Operand, message: str, culprit: Operand = 0, place: str = "") -> None:
        """Unless it holds, the run ends here with this message, in which {culprit} stands for that number."""
        if holds is not True and self.builder.is_new(holds):
            self.faults.append(f"{place or self.place()}: {message}")
            number = Assign(self.fault, len(self.faults))
            fails = self.builder.compute("not", holds)
            self.builder.body.append(If(fails, [number, Assign(self.culprit, culprit), Leave(self.end)], [], rare=True))
