"""Write random programs that use the whole of the language of models, and neither fail nor overflow."""

import random

HEAD = """
import math
from math import exp
from typing import NamedTuple

import limits

HALF = 0.5
TABLE = (3, -7, 11, 0)


class Point(NamedTuple):
    k: int
    x: float

    @property
    def sum(self):
        return self.k + self.x
"""
ENTRY = """
def entry(state, lane):
    wholes = state[0][lane]
    reals = state[1][lane]
    i, x, p = f0(wholes, reals, wholes[0], wholes[1], reals[0])
    i, x, p = f1(wholes, reals, i, p.k, x, p.x + reals[1])
    i, x, p = f2(wholes, reals, p.k, i, p.x, y=x)
    wholes[0] = i
    wholes[1] = p.k
    reals[0] = x
    reals[1] = p.x
"""
LIMITS = "LOW = -4\nRATE = 0.3\n\n\ndef clipped(x, size=2):\n    return max(-size, min(x, size))\n"  # limits.py
WIDTH = 4  # of each lane's rows


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = []
        self.counters = 0

    def program(self):
        parts = [HEAD]
        for number in range(3):
            lines = ["wholes[2] += 1", "b = i > j", "p = Point(j, y)", *self.block(3, False), "return i, x, p"]
            parts.append(f"def f{number}(wholes, reals, i, j, x, y=HALF):\n" + "".join(f"    {s}\n" for s in lines))
            self.functions.append(f"f{number}")
        return "\n\n".join([*parts, ENTRY])

    def pick(self, depth, simple, compound):
        """Fill in a template, in which I, F and B stand for an int, a float and a bool."""
        template = self.random.choice(compound if depth > 0 and self.random.random() < 0.8 else simple)
        kinds = {"I": self.whole, "F": self.real, "B": self.truth}
        return " ".join(kinds[word](depth - 1) if word in kinds else word for word in template.split())

    def whole(self, depth=2):
        simple = ["i", "j", "p.k", "limits.LOW", str(self.random.randint(-9, 9)), "len(wholes)"]
        compound = [
            *("( I + I )", "( I - I )", "( I % 1000 * ( I % 1000 - 500 ))", "(- I )", "(~ I )", "abs( I )"),
            *("( I // ( I or 3))", "( I % ( I or -5))", "( I // 4)", "( I % 8)", "( I // -3)", "( B + B )"),
            *("( I & I )", "( I | I )", "( I ^ I )", "( I % 999 << I % 9)", "( I >> I % 70)", "( I and I )"),
            *("min( I , I )", "max( I , I , I )", "( I if B else I )", "wholes[ I % 4]", "TABLE[ I % 4]"),
            *("int(max(-1e6, min( F , 1e6)))", "math.floor(max(-1e6, min( F , 1e6)))"),
            *("round(limits.clipped( F , 99))", "math.ceil(limits.clipped( F ))", "( I % 9) ** ( I % 4)"),
        ]
        return self.pick(depth, simple, compound)

    def real(self, depth=2):
        simple = ["x", "y", "p.x", "p.sum", "HALF", "limits.RATE", repr(self.random.uniform(-3, 3))]
        compound = [
            *("( F + F )", "( F - I )", "( F * F )", "( F / (abs( F ) + 0.1))", "( I / ( I or 7))", "(- F )"),
            *("math.sqrt(abs( F ))", "exp(min( F , 9))", "math.exp(-abs( F ))", "math.log(abs( F ) + 1e-9)"),
            *("min( F , math.inf)", "max( F , F )", "( F if B else F )", "float( I )", "reals[ I % 4]", "( F * B )"),
            *("( F % 0.7)", "( F // -1.5)", "( F or F )", "max( I , 0.5)", "Point( I , F ).sum"),
        ]
        return self.pick(depth, simple, compound)

    def truth(self, depth=2):
        simple = ["b", "(i < j)", "(x >= y)", "(i % 2 == 0)", "True"]
        compound = [
            *("( I < I )", "( F <= F )", "( I != I )", "( F > I )", "( I <= I < I )", "( F < F != F )", "( B == B )"),
            *("( B and B )", "( B or B or B )", "(not B )", "(not I )", "bool( F )", "( B ^ B )", "( B & B )"),
            *("( I in ( I , 2))", "math.isfinite( F )"),
        ]
        return self.pick(depth, simple, compound)

    def block(self, depth, in_loop):
        return [line for _ in range(self.random.randint(1, 3) + depth // 3) for line in self.statement(depth, in_loop)]

    def indented(self, head, depth, in_loop, first=()):
        jumps = ["return j, y, p", "return i, 1, Point(2, x)", *["break", "continue"] * (2 * in_loop)]
        last = (
            [self.random.choice(jumps)] if self.random.random() < (0.1 if head.startswith(("f", "w")) else 0.3) else []
        )
        return [head, *(f"    {line}" for line in (*first, *self.block(depth - 1, in_loop), *last))]

    def statement(self, depth, in_loop):
        whole = f"{self.whole()} % 2001 - 1000"
        real = f"max(-50.0, min({self.real()}, 50.0))"
        choice = self.random.random()
        self.counters += 1
        name = f"n{self.counters}"
        if depth > 0 and choice < 0.25:
            heads = [f"if {self.truth()}:", *[f"elif {self.truth()}:"] * self.random.randint(0, 1)]
            heads += ["else:"] * self.random.randint(0, 1)
            return [line for head in heads for line in self.indented(head, depth, in_loop)]
        if depth > 0 and choice < 0.37:
            bounds = [
                "3",
                f"{self.whole(1)} % 4",
                "i % 3, j % 5",
                "j % 7, -1, -2",
                "1, i % 9, 3",
                "0, 4, i % 5 - 2 or 3",
            ]
            items = self.random.choice([*(f"range({each})" for each in bounds), "(i, 2)", "reversed(wholes)"])
            return self.indented(f"for {name} in {items}:", depth, True, [f"j += {name} % 100"])
        if depth > 0 and choice < 0.44:
            head = f"while {name} < 3 and {self.truth()}:"
            return [f"{name} = 0", *self.indented(head, depth, True, [f"{name} += 0.75"]), f"y += {name}"]
        if depth > 0 and choice < 0.48:
            first = [f"{name} += 1", f"{name}_last = {whole}", f"if {name} > i % 3:", "    break"]
            return [f"{name} = 0", *self.indented("while True:", depth, True, first), f"j = {name}_last"]
        calls = [f"j, y, p = {name}(wholes, reals, {whole}, i, {real})" for name in self.functions[-1:] if depth > 1]
        plain = [
            *(f"i = {whole}", f"j += {whole}", f"x = {real}", f"y -= {real}", f"b = {self.truth()}"),
            *("i, j = j, i", f"p = Point({whole}, x={real})", f"p = p._replace(k={whole})", "i, x = p"),
            *(f"wholes[{self.whole()} % 4] += {whole}", f"reals[{self.whole()} % 4] = {real}"),
        ]
        return [self.random.choice(plain + 2 * calls)]
