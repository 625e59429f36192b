"""What is outside the language of models is refused in one line, with its place; and an edit is never missed."""

import subprocess
import sys
import textwrap

import pytest
import torch
from small_models import launched, line_of, written

from gpusom import GpusomError
from gpusom.io.plugins import digest_of, module_of
from gpusom.kernels.engine import choose_engine

HEAD = """
import functools, math, random
import numpy as np

COUNT = 0
ARRAY = np.arange(3)
SCORES = {0: 1}
SEEN = []
RNG = np.random.default_rng(0)
twice = lambda x: 2 * x  # lambda

def again(n):
    return again(n - 1) if n else 0  # recursion

def sign(x):  # falls off
    if x > 0:
        return 1

@functools.cache
def cached(x):
    return x

def entry(state, lane):
    row = state[0][lane]
    n = row[0]
"""
# The lines, with # here on the one to be named unless that is the last or in the head, and the cause.
REFUSED = [
    ("x = [n, 1]", "tuple or an own_array.*engine=python"),
    ("x = {n: 1}", "engine=python"),
    ("x = sum(k for k in range(n))", "write a loop"),
    ("x = row[1:]", "write a loop"),
    ("x = f'{n}'", "engine=python"),
    ("x = 'a' + 'b'", "not a str.*engine=python"),
    ("x = 'yes' if n else 'no'", "a str on one path"),
    ("print(f'{n}', [n], end='')", "print needs engine=python"),
    ("breakpoint()", "needs engine=python"),
    ("SEEN.append(n)", "SEEN.append.*cannot be compiled"),
    ("SCORES[0] = n", "only arrays can be written"),
    ("x = SCORES[n]", "a tuple, or an own_table"),
    ("x = ARRAY[n]", "a tuple, or an own_table"),
    ("x = ARRAY * n", "a number is needed"),
    ("global COUNT  # here\nCOUNT += 1", "own_array"),
    ("if False:\n    global COUNT\nCOUNT = n", "own_array"),
    ("math.pi = 3", "own_array"),
    ("x = np.exp(n)", "np.exp.*math's exp"),
    ("x = np.sum(row)", "np.sum"),
    ("x = row.sum()", "no attribute `sum`"),
    ("x = max(n, 1, key=abs)", "cannot be compiled"),
    ("x = math.log(n, 2)", "with one argument"),
    ("x = math.tanh(n)", "math.tanh"),
    ("x = 0.5 * n\nx = x**2", r"write x \* x"),
    ("x = 0**-1", "fails"),
    ("x = (-1) ** 0.5", "not a complex"),
    *((f"x = {call}", "from its seed") for call in ("random.random()", "random.randint(0, n)", "RNG.random()")),
    ("x = np.random.rand()", "from its seed"),
    ("x = (lambda: n)()", "with def"),
    ("def inner():  # here\n    return n", "outside this function"),
    ("import os", "top of the file"),
    ("x = twice(n)", "with def", "# lambda"),
    ("x = again(n)", "calls itself", "# recursion"),
    ("x = sign(n)", "an int on one path and None on another", "# falls off"),
    ("x = sign(n, 1)", r"sign\(x\) is called with 2"),
    ("x = cached(n)", "cached.*cannot be compiled"),
    ("x = n(1)", "cannot be called"),
    ("x = nowhere", "not defined"),
    ("x = COUNT  # here\nCOUNT = 1", "no value yet"),
    ("x = COUNT  # here\nCOUNT = 1\nif False:\n    x = lambda: COUNT", "no value yet"),
    ("if n:\n    x = 1\nrow[0] = x", "may not have a value yet"),
    ("for k in range(n):\n    pass\nrow[0] = k", "first set in a loop"),
    ("x = None\nif n:\n    x = 1\nrow[0] = x", "None on another"),
    ("x = 0\nwhile n:  # here\n    x = (n, n)", "cannot be changed in this loop"),
    ("x = state[0] if n else state[1]", "one array on one path"),
    ("for k in range(n):  # here\n    pass\nelse:\n    pass", "no `else`"),
    ("while True:  # here\n    n += 1", "never ends"),
    ("for k in n:  # here\n    pass", "not an int"),
    ("for k in range(n / 2):  # here\n    pass", "whole number is needed"),
    ("try:  # here\n    pass\nfinally:\n    pass", "`try:`"),
    ("row[0] = n / 2", "holds ints"),
    ("row[n / 2] = 0", "whole number is needed"),
    ("row[0, 0] = 0", "1 axes, not 2"),
    ("state[0][lane] = 0", "an element at a time"),
    ("x = n in row", "write a loop"),
    ("x = n is 1000", "use =="),
    ("x = n & 2**64", "64 bits"),
    ("x = n // 2**64", "64 bits"),
    ("x, y = n", "cannot be unpacked"),
]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[0])
def test_other_python_is_refused_with_its_line(case, tmp_path):
    lines, cause, *marks = case
    source = HEAD + textwrap.indent(lines if "# here" in lines else lines + "  # here", "    ")
    entry = written(tmp_path / "mine.py", source).entry
    line = line_of(marks[0] if marks else "# here", source)
    with pytest.raises(GpusomError, match=f"^{tmp_path}/mine.py, line {line}: .*{cause}[^\n]*$"):
        launched(choose_engine("cpu"), entry, torch.ones(1, 2, dtype=torch.int64), torch.ones(1, 2, dtype=torch.int64))


READER = """
import numpy as np
import rates
from helpers import bonus

LIST = [0, 0]
LONG = np.zeros(5000, int)

def entry(state, lane):
    state[0][lane] = rates.RATE + bonus() + LIST[lane] + LONG[2500]
"""


def value_of(entry, engine="torch"):
    return launched(choose_engine("cpu", engine), entry, torch.zeros(1, dtype=torch.int64))[0].item()


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "rates.py").write_text("RATE = 1")
    (tmp_path / "helpers.py").write_text("def bonus():\n    return 10")
    (tmp_path / "reader.py").write_text(READER)
    return tmp_path / "reader.py"


def test_an_edit_to_an_imported_file_is_noticed(reader):
    assert value_of(module_of(reader).entry) == 11
    reader.with_name("rates.py").write_text("RATE = 2")
    assert value_of(module_of(reader).entry) == 12
    reader.with_name("helpers.py").write_text("def bonus():\n    return 20")
    assert value_of(module_of(reader).entry) == 22


def test_a_change_in_memory_is_noticed(reader):
    module = module_of(reader)
    assert value_of(module.entry) == 11
    module.rates.RATE = 2
    assert value_of(module.entry) == 12
    module.LIST[0] = 100
    assert value_of(module.entry) == 112
    module.LONG = module.LONG.copy()
    module.LONG[2500] = 1000
    assert value_of(module.entry) == 1112


def test_a_model_is_compiled_as_it_was_loaded(reader):
    first = module_of(reader)
    reader.with_name("helpers.py").write_text("def bonus():\n    return 20")
    assert (value_of(module_of(reader).entry), value_of(first.entry)) == (21, 11)


@pytest.mark.slow
def test_the_cache_on_disk_covers_imported_files(reader):
    assert value_of(module_of(reader).entry, "numba") == 11
    reader.with_name("rates.py").write_text("RATE = 2")
    program = "import sys; from test_language_refusals import *; print(value_of(module_of(sys.argv[1]).entry, 'numba'))"
    folder = __file__.rpartition("test_")[0]
    done = subprocess.run([sys.executable, "-c", program, reader], capture_output=True, text=True, cwd=folder)
    assert done.stdout == "12\n", done.stderr


def test_a_module_that_was_missing_at_first_is_covered(tmp_path):
    with pytest.raises(GpusomError, match="line 1: ModuleNotFoundError"):
        written(tmp_path / "mine.py", "import late_arrival")
    before = digest_of(tmp_path / "mine.py")
    (tmp_path / "late_arrival.py").write_text("RATE = 1")
    assert digest_of(tmp_path / "mine.py") != before


def test_a_module_whose_edits_could_not_be_seen_is_refused(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/far_away.py").write_text("RATE = 1")
    for _ in range(2):
        with pytest.raises(GpusomError, match=r"far_away.py would go unnoticed.*PYTHONPATH"):
            written(tmp_path / "mine.py", f"import sys\nsys.path.append({str(tmp_path / 'far')!r})\nimport far_away")
