"""Translate statements, following each call into the function's own."""

import ast
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from gpusom.kernels.compiler import indexing, pairs
from gpusom.kernels.compiler.builder import UnsupportedError
from gpusom.kernels.compiler.context import Context, Frame
from gpusom.kernels.compiler.expressions import Expressions
from gpusom.kernels.compiler.ir import Block, Buffer, Call, If, Leave, Variable
from gpusom.kernels.compiler.loops import Loops
from gpusom.kernels.compiler.refusals import STATE, refusal_of
from gpusom.kernels.compiler.source import definition_of, local_names, signature_of
from gpusom.kernels.compiler.values import (
    Arrival,
    View,
    combine,
    described,
    is_sequence,
    join,
    leaves,
    merge_names,
    select,
)


class Translator:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.builder = context.builder
        self.expressions = Expressions(context, self.follow)
        self.loops = Loops(context, self.expressions, self.steps, self.assign)

    def follow(self, function: Any, given: list[Any], named: dict[str, Any]) -> Any:
        """Translate a call, and give its result."""
        if any(frame.function is function for frame in self.context.frames):
            raise UnsupportedError(f"{function.__name__} calls itself: use a loop")
        signature = signature_of(function)
        try:
            arguments = signature.bind(*given, **named)
        except TypeError as error:
            if not self.context.called_by_user:  # then the fault is in the definition
                self._enter(function, {})
            call = f"{function.__name__}({', '.join(signature.parameters)})"
            raise UnsupportedError(f"{call} is called with {len(given) + len(named)}: {error}") from None
        arguments.apply_defaults()
        if function.__module__ == pairs.__name__ and self.context.on_cpu:
            return self._on_pair(function, arguments.args)
        if form := self.context.forms.get(function):
            return self._call_form(form, arguments.args, partial(self._inline, function, arguments.arguments))
        return self._inline(function, arguments.arguments)

    def _on_pair(self, function: FunctionType, arguments: tuple[Any, ...]) -> Any:
        """The vector passes for an int."""
        if function is pairs.maxima_of:
            return tuple(self.builder.emit("part_of_pair", int, *arguments, part) for part in range(2))
        return self.builder.emit(function.__name__, int, *arguments)

    def _enter(self, function: FunctionType, names: dict[str, Any]) -> Frame:
        self.context.frames.append(Frame(function, names, function.__code__.co_firstlineno))
        return self.context.frame

    def _inline(self, function: FunctionType, names: dict[str, Any]) -> Any:
        frame = self._enter(function, names)
        definition = definition_of(function)
        label = self.builder.number()
        with self.builder.writing([], always_runs=True) as body:
            self.steps(definition.body)
            if frame.reachable:
                frame.returns.append(Arrival(body, None))
        if all(arrival.body is body for arrival in frame.returns):  # at its end, or never, as it raises
            self.builder.body += body
            result = frame.returns[0].value if frame.returns else None
        else:
            self.builder.forget_since(label)
            self.context.at(definition)
            try:
                result = join(self.builder, frame.returns, label)
            except UnsupportedError as error:
                raise UnsupportedError(f"{function.__name__} must always return the same kind, but {error}") from None
            for arrival in frame.returns:
                if arrival.body is not body:
                    arrival.body.append(Leave(label))
            self.builder.body.append(Block(label, body))
        self.context.frames.pop()
        return result

    def _call_form(self, form: Callable[..., Any], arguments: tuple[Any, ...], plainly: Callable[[], Any]) -> Any:
        """The plain function is translated only to learn what kind of result there is."""
        with self.builder.writing([]):
            result = combine(lambda x: self.builder.variable(x.type) if isinstance(x, Variable) else x, plainly())
        targets = tuple(leaf for leaf in leaves(result) if isinstance(leaf, Variable))
        operands = tuple(leaf for leaf in leaves(arguments) if isinstance(leaf, Variable | Buffer))

        def with_tensors(*tensors: Any) -> list[Any]:
            given = dict(zip(operands, tensors[:-1], strict=True))
            answer = form(*combine(lambda leaf: given.get(leaf, leaf), arguments), tensors[-1])
            return list(leaves(answer)) if targets else []

        self.builder.body.append(Call(targets, with_tensors, operands))
        return result

    def steps(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            if self.context.frame.reachable:
                self.context.at(node)
                self._step(node)

    def _step(self, node: ast.stmt) -> None:
        frame = self.context.frame
        value = self.expressions.value
        match node:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(expression):
                value(expression)
            case ast.Assign(targets, source):
                result = value(source)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target, value=source) if source:
                self.assign(target, value(source))
            case ast.AugAssign(ast.Subscript(owner, index), sign, source):
                item = self.context, value(owner), value(index)
                name = self.expressions.text(owner)
                result = self.expressions.binary(sign, indexing.read_item(*item, name), value(source))
                indexing.write_item(*item, result, name)
            case ast.AugAssign(target, sign, source):
                self.assign(target, self.expressions.binary(sign, value(target), value(source)))
            case ast.If():
                self._branch(node)
            case ast.While(orelse=[]):
                self.loops.while_loop(node)
            case ast.For(orelse=[]):
                self.loops.for_loop(node)
            case ast.Return(source):
                self._arrive(frame.returns, value(source) if source else None)
            case ast.Break():
                self._arrive(frame.loops[-1].breaks, frame.names)
            case ast.Continue():
                self._arrive(frame.loops[-1].continues, frame.names)
            case ast.Assert(test, message):
                if self.context.called_by_user:
                    text = self._message(message) if message else f"`{ast.unparse(test)}` does not hold"
                    self.context.check(self.expressions.truth(test), text)
            case ast.Raise(error) if error:
                self.context.check(False, ast.unparse(error))
                frame.reachable = False
            case _:
                raise refusal_of(node)

    def _message(self, node: ast.expr) -> str:
        """Any but a fixed text is quoted as it is written, since a kernel cannot format."""
        text = self.expressions.value(node) if isinstance(node, ast.Constant | ast.Name) else None
        return " ".join(text.split()) if isinstance(text, str) else ast.unparse(node)

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name) if name in local_names(self.context.frame.function):
                self.context.frame.names[name] = value
            case ast.Tuple(parts):
                if isinstance(value, View):
                    fits = self.builder.compute("==", value.lengths[0], len(parts))
                    self.context.check(fits, f"the array cannot be unpacked into {len(parts)} names")
                    value = tuple(indexing.read_item(self.context, value, k, "the array") for k in range(len(parts)))
                if not isinstance(value, tuple) or not is_sequence(value) or len(value) != len(parts):
                    raise UnsupportedError(f"{described(value)} cannot be unpacked into {len(parts)} names")
                for part, each in zip(parts, value, strict=True):
                    self.assign(part, each)
            case ast.Subscript(owner, index):
                item = self.expressions.value(owner), self.expressions.value(index)
                indexing.write_item(self.context, *item, value, self.expressions.text(owner))
            case _:
                raise UnsupportedError(f"`{ast.unparse(target)}` cannot be assigned: {STATE}")

    def _arrive(self, arrivals: list[Arrival], value: Any) -> None:
        """Whoever gathers the arrivals ends their bodies."""
        arrivals.append(Arrival(self.builder.body, value))
        self.context.frame.reachable = False

    def _branch(self, node: ast.If) -> None:
        frame = self.context.frame
        test = self.expressions.truth(node.test)
        if not isinstance(test, Variable):
            self.steps(node.body if test else node.orelse)
            return
        first_inner = self.builder.number()
        before = frame.names
        bodies = []
        arrivals = []
        for steps in (node.body, node.orelse):
            frame.names = dict(before)
            frame.reachable = True
            with self.builder.writing([]) as body:
                self.steps(steps)
            bodies.append(body)
            if frame.reachable:
                arrivals.append(Arrival(body, frame.names))
        frame.reachable = bool(arrivals)
        scopes = [arrival.value for arrival in arrivals]
        if len(arrivals) == 2 and self.expressions.hoisted(arrivals):
            frame.names = merge_names(scopes, lambda values: select(self.builder, test, *values))
        else:
            frame.names = self.loops.join_names(arrivals, first_inner)
            self.builder.body.append(If(test, bodies[0], bodies[1]))
