"""A model means what Python means, on every engine."""

import itertools
import math
import random

import pytest
import torch
from random_programs import LIMITS, WIDTH, Writer
from small_models import floats, launched, line_of, written

from gpusom import GpusomError
from gpusom.kernels.compiler import elementary
from gpusom.kernels.engine import choose_engine

WHOLES = [0, 1, -1, 2, -2, 3, 7, -7, 8, -8, 2**31, -(2**31) - 1, 2**53 + 1, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 0.1, 0.5, -0.5, 1.0, 1.5, 2.5, -2.5, -7.3, 0.49999999999999994, 1e18, math.inf, -math.inf, math.nan]
ON_WHOLES = [
    "a // b if b and a > -(2**63) else 0",
    "a % b if b else 0",
    "a // 4",
    "a // 2**63",
    "a % 8",
    "a % -8",
    "a >> b % 100",
    "~a & b | a ^ 5",
    "a and b",
    "a or b",
    "a and b or 5",
    "(a < b) + (a <= b) * 2 + (a == b) * 4",
    "-8 < a <= b != 3",
    "(a % 9 - 4) ** (b % 7)",
    "a in (1, b, 7)",
    "a not in PRIMES",
    "0 <= a < 4 and PRIMES[a]",
    "not 0 <= a < len(row) or row[a] > 0",
    "max((a, b, 2))",
    "max(row) % 99 - min(row) % 7",
    "sum(row) if -99 < a < 99 and -99 < b < 99 else sum((1, True, 3))",
    "unpacking(row)",
    "round(a) - math.ceil(a)",
    "stepping(a % 11 - 5, b % 13 - 6, a % 7 - 3 or 5)",
    "last_turn(a % 5 - 2)",
    "swapping(a % 6)",
    "first_prime_above(a)",
    "going_over(row)",
    "shadowing(a % 9)",
    "asked_once(counter, a, b)",
    "Pair(a, b)._replace(first=3).larger",
]
ON_REALS = [
    "min(a, b)",
    "max(a, b)",
    "max(1, a)",
    "min(a, True, b)",
    "max(row)",
    "sum(row)",
    "abs(a)",
    "-a",
    "a and b",
    "a or b",
    "not a",
    "a != b",
    "a >= b",
    "a / b if b else 0",
    "a % b if b else 0",
    "a // b if b else 0",
    "math.sqrt(a) if not a < 0 else 0",
    *(f"{name}(a) if math.isfinite(a) else 0" for name in ("int", "round", "math.floor", "math.ceil")),
    "math.isnan(a) + 2 * math.isinf(a)",
    "a < float('inf')",
    "widening(a)",
]
HELPERS = """
import math
from typing import NamedTuple

PRIMES = [2, 3, 5, 7]


class Pair(NamedTuple):
    first: int
    second: int

    @property
    def larger(self):
        return max(self.first, self.second)


def stepping(start, stop, step):
    trace = 0
    for k in range(start, stop, step):
        trace = trace * 13 + k
    for k in reversed(range(stop, start, -3)):
        trace = trace * 13 + k
    return trace


def last_turn(n):
    k = -9
    for k in range(n):
        n += 1
        k *= 10
    return k


def swapping(n):
    a, b = 0, 1
    while n:
        a, b = b, a + b
        n -= 1
    return a


def first_prime_above(n):
    found = -1
    for prime in PRIMES:
        if prime <= n:
            continue
        for k in range(5):
            if k == prime:
                break
        found = prime
        break
    return found


def going_over(row):
    trace = row.shape[0] if hasattr(row, "shape") else len(row)
    for k, (value, prime) in enumerate(zip(row, PRIMES)):
        trace += (k + 1) * (value % prime)
    return trace


def unpacking(row):
    first, second = row
    return first % 5 - second % 3


def shadowing(max):
    PRIMES = max + 1
    min = abs
    return min(-PRIMES)


def counted(counter, value):
    counter[0] += 1
    return value


def asked_once(counter, a, b):
    counter[0] = 0
    holds = a < counted(counter, b) < counted(counter, 5)
    counter[counted(counter, 0)] += 10
    return 2 * counter[0] + holds


def widening(a):
    total = 0
    for k in range(3):
        total = total / 2 + a if k else 1
    return total
"""


@pytest.fixture(params=["python", "numba", "torch", pytest.param("triton", marks=pytest.mark.cuda)])
def engine(request):
    if request.param == "triton":
        request.getfixturevalue("cuda")
    return choose_engine("cuda" if request.param == "triton" else "cpu", request.param)


def module_for(expressions, path):
    source = HELPERS + "\n\ndef entry(state, lane):\n    row = state[0][lane]\n    counter = state[2][lane]\n"
    source += "    a = row[0]\n    b = row[1]\n"
    source += "".join(f"    state[1][lane][{k}] = {expression}\n" for k, expression in enumerate(expressions))
    return written(path, source)


@pytest.mark.slow
@pytest.mark.parametrize(("expressions", "values"), [(ON_WHOLES, WHOLES), (ON_REALS, REALS)], ids=["int", "float"])
def test_small_cases_are_as_in_python(expressions, values, engine, tmp_path):
    module = module_for(expressions, tmp_path / "cases.py")
    pairs = list(itertools.product(values, values))
    kind = type(values[0])
    expected = [[0] * len(expressions) for _ in pairs]
    for lane in range(len(pairs)):
        module.entry((pairs, expected, [[0]] * len(pairs)), lane)
    given = floats(pairs) if kind is float else torch.tensor(pairs)
    blank = given.new_zeros(len(pairs), len(expressions))
    found = launched(engine, module.entry, given, blank, torch.zeros(len(pairs), 1, dtype=torch.int64))[1].tolist()
    for pair, ours, pythons in zip(pairs, found, expected, strict=True):
        for expression, one, other in zip(expressions, ours, pythons, strict=True):
            assert repr(one) == repr(kind(other)), f"{expression} for {pair}"


def agrees_with_python(seed, engine, folder):
    (folder / "limits.py").write_text(LIMITS)
    module = written(folder / f"program_{seed}.py", Writer(seed).program())
    generator = torch.Generator().manual_seed(seed)
    wholes = torch.randint(-50, 50, (40, WIDTH), generator=generator)
    reals = torch.randn(40, WIDTH, generator=generator, dtype=torch.float64)
    expected = launched(choose_engine("cpu", "python"), module.entry, wholes, reals)
    return all(map(torch.equal, launched(engine, module.entry, wholes, reals), expected))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["numba", "torch", pytest.param("triton", marks=pytest.mark.cuda)], indirect=True)
def test_random_programs_give_the_same_values_on_all_engines(engine, tmp_path):
    seeds = range({"numba": 4, "torch": 12, "triton": 1}[engine.name])
    assert [seed for seed in seeds if not agrees_with_python(seed, engine, tmp_path)] == []


def arguments_of_exp_and_log(count):
    uniform = random.Random(0).uniform
    exponents = [uniform(-size, min(size, 709.78)) for size in (1e-9, 1, 30, 746) for _ in range(count)]
    positives = [math.exp(x) for x in exponents if x > -745] + [uniform(0.5, 2) for _ in range(count)]
    edges = [math.inf, math.nan, 5e-324, 2.2250738585072014e-308, 1.0]
    exponents += [*edges, 0.0, -0.0, -math.inf, -745.13, -745.14, -1e300, elementary.HIGHEST_EXPONENT]
    return {"exp": exponents, "log": [*positives, *edges, 1.7976931348623157e308]}


@pytest.mark.parametrize("name", ["exp", "log"])
def test_our_exp_and_log_are_within_an_ulp_of_pythons(name):
    for x in arguments_of_exp_and_log(2000)[name]:
        ours = getattr(elementary, name)(x)
        pythons = getattr(math, name)(x)
        assert repr(ours) == repr(pythons) or abs(ours - pythons) <= math.ulp(pythons) < math.inf, x
    assert (elementary.exp(0), elementary.log(1)) == (1, 0)


def test_exp_and_log_have_the_same_bits_on_all_engines(engine, tmp_path):
    (tmp_path / "shared.py").write_text("from math import log")
    source = "import math, shared\ndef entry(x, k):\n    x[0][k] = math.exp(x[0][k])\n    x[1][k] = shared.log(x[1][k])"
    arguments = {name: values[-400:] for name, values in arguments_of_exp_and_log(100).items()}
    found = launched(engine, written(tmp_path / "both.py", source).entry, *map(floats, arguments.values()))
    for (name, values), results in zip(arguments.items(), found, strict=True):
        assert repr(results.tolist()) == repr(list(map(getattr(elementary, name), values)))


SLIPS = {
    "row[0] = row[one + 2]": "index 3 is out of range",
    "row[-one] = 0": "index -1 is out of range",
    "row[0] = state[0][lane + one, 0]": "index 1 is out of range",
    "row[0] = (4, 5)[one + 1]": "out of range",
    "row[0] = one // zero": "by zero",
    "row[0] = one % zero": "by zero",
    "row[0] = int(one / zero)": "by zero",
    "row[0] = int(0.5 % zero)": "zero|modulo",
    "row[0] = one + (2**63 - 1)": "64 bits|Overflow",
    "row[0] = -one * 2**62 - 2**62 - 1": "64 bits|Overflow",
    "row[0] = (one << 32) * (one << 32)": "64 bits|Overflow",
    "row[0] = one << 63": "64 bits|Overflow",
    "row[0] = (one + 2) ** 40": "64 bits|Overflow",
    "row[0] = one >> -one": "negative shift",
    "row[0] = int(one * math.inf)": "finite|infinity",
    "row[0] = round(one * math.nan)": "finite|NaN",
    "row[0] = int(math.log(-one))": "not positive",
    "row[0] = int(math.log(zero))": "not positive",
    "row[0] = int(math.sqrt(-one))": "negative|domain",
    "row[0] = math.exp(one * 710) > 0": "overflows",
    "for k in range(0, 3, zero): pass": "must not be",
    "assert zero, 'my own words'": "my own words",
    "assert zero, f'{zero} is amiss'": "is amiss",
    "raise ValueError('out of my depth')": "ValueError.*out of my depth",
}


@pytest.mark.slow
def test_a_slip_names_its_line(engine, tmp_path):
    source = "import math\ndef entry(state, lane):\n    row = state[0][lane]\n    zero = row[1]\n    one = row[2]\n"
    source += "".join(f"    if row[0] == {k}:\n        {slip}\n" for k, slip in enumerate(SLIPS))
    entry = written(tmp_path / "slips.py", source).entry
    for k, (slip, cause) in enumerate(SLIPS.items()):
        with pytest.raises(GpusomError, match=f"slips.py, line {line_of(slip, source)}: .*({cause})"):
            launched(engine, entry, torch.tensor([[k, 0, 1]]))
    assert launched(engine, entry, torch.tensor([[-1, 0, 1]]))[0].tolist() == [[-1, 0, 1]]
