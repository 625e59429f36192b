"""A `parallel_range` gives what a `range` gives, however an engine spreads its turns."""

import math
from dataclasses import replace

import pytest
import torch
from small_models import launched, written
from support import small

import gpusom
from gpusom import GpusomError
from gpusom.kernels import cpu
from gpusom.kernels.compiler import ir, translation
from gpusom.kernels.compiler.parallel import spread_of
from gpusom.kernels.cpu import simd
from gpusom.kernels.engine import choose_engine
from gpusom.kernels.ranking import NO_NODE, nearest_of, ranked

LONGEST = 70
TURNS = [-3, 0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 64, LONGEST]
# As one of gpusom's own modules, it is compiled without checks, which would keep its turns apart.
MODEL = """
from gpusom.kernels.compiler.primitives import float32, int32, parallel_range, prefer_warp, scaled, square_root
from gpusom.kernels.streams import mix

__name__ = "gpusom.trial"


def in_threads(state, lane):
    turns, triples, reals, small, wholes_out, reals_out, gathered = state
    n = turns[lane]
    least = 1 << 40
    most = -5
    total = 3
    for i in parallel_range(n):
        drawn = scaled(mix(lane, i), len(small))
        value = triples[3 * i + 2] + small[drawn] * (i // 3) - small[n - 1 - i]
        if value > 0:
            value += small[0]
            total += triples[3 * i]
            if i & 1:
                wholes_out[lane, 1, i] = value
        else:
            most = max(most, triples[2 * i])
        least = min(least, value)
        wholes_out[lane, 0, n - 1 - i] = value
    for i in parallel_range(2, n, 2):
        single = 0.0
        double = 0.0
        wrapping = 0
        for k in range(lane % 4):
            single = float32(single + float32(reals[k, i] * reals[k, 0]))
            double += reals[k, i] / 3
            wrapping = int32(wrapping + (wholes_out[lane, 0, k] << 28) + i)
        reals_out[lane, i] = single + square_root(abs(double))
        total += wrapping + int(100 * double)
    for i in parallel_range(n):
        most = max(most, triples[3 * i + 1] * (i - 20))
    for i in parallel_range(n):
        for k in range(i % 3):  # so this one runs a turn at a time
            total += wholes_out[lane, 0, i] + k
    gathered[lane, 0] = least
    gathered[lane, 1] = most
    gathered[lane, 2] += total


def in_warps(state, lane):
    prefer_warp()
    in_threads(state, lane)
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return written(tmp_path_factory.mktemp("parallel") / "model.py", MODEL)


def state():
    random = torch.Generator().manual_seed(0)
    return (
        torch.tensor(TURNS),
        torch.randint(-99, 99, (3 * LONGEST,), generator=random, dtype=torch.int32),
        torch.randn(3, LONGEST, generator=random),
        torch.randint(-9, 9, (LONGEST,), generator=random, dtype=torch.int16),
        torch.full((len(TURNS), 2, LONGEST), -7),
        torch.zeros(len(TURNS), LONGEST, dtype=torch.float64),
        torch.ones(len(TURNS), 3, dtype=torch.int64),
    )


def assert_as_in_python(engine, entry):
    expected = launched(choose_engine("cpu", "python"), entry, *state())
    for got, wanted in zip(launched(engine, entry, *state()), expected, strict=True):
        assert torch.equal(got, wanted)


@pytest.mark.slow
def test_each_engine_gives_the_plain_loops_result(on, model):
    engine = choose_engine(**on)
    assert_as_in_python(engine, model.in_warps)
    if engine.name == "triton":
        assert_as_in_python(engine, model.in_threads)


@pytest.mark.parametrize("lanes", [8, 16])
def test_a_cpu_gives_it_with_and_without_masks(lanes, model, monkeypatch):
    monkeypatch.setattr(simd, "widest", lambda: lanes)
    monkeypatch.setattr(translation, "_compiled", {})
    assert_as_in_python(choose_engine("cpu", "numba"), model.in_threads)


@pytest.fixture
def translated(monkeypatch):
    """The body of each kernel that a CPU is given, by its name."""
    bodies = {}

    def note_and_compile(given):
        bodies[given.name] = given.body
        return real.compile(given)

    real = cpu.TARGET
    monkeypatch.setattr(cpu, "TARGET", replace(real, compile=note_and_compile))
    return bodies


def which_are_spread(body):
    return [spread_of(each) is not None for each in ir.walk(body) if isinstance(each, ir.Parallel)]


def test_only_the_loop_whose_turns_part_ways_is_not_spread(model, translated):
    launched(choose_engine("cpu", "numba"), model.in_threads, *state())
    assert which_are_spread(translated["in_threads"]) == [True, True, True, False]


@pytest.mark.slow
def test_every_parallel_loop_of_the_learning_rule_is_spread(translated):
    gpusom.Simulation(small({"game.rule": "learning", "device": "cpu"})).advance(1)
    assert set(which_are_spread(translated["play_chunk"])) == {True}


@pytest.mark.parametrize(
    ("start", "turn"),
    [("0.0", "x += i"), ("0", "x += i / 2"), ("0", "x = i"), ("0", "x += x"), ("0", "x = min(x, i); x = max(x, i)")],
)
def test_a_name_whose_value_depends_on_the_order_is_refused(start, turn, tmp_path):
    source = f"""
from gpusom.kernels.compiler.primitives import parallel_range

def entry(state, lane):
    x = {start}
    for i in parallel_range(9):
        {turn}
    state[0][lane] = x
"""
    entry = written(tmp_path / "model.py", source).entry
    with pytest.raises(GpusomError, match="`x` passes from turn to turn"):
        launched(choose_engine("cpu", "numba"), entry, torch.zeros(1))


@pytest.mark.parametrize(
    ("distances", "node"), [([2.0, 0.5, 0.5], 1), ([-math.nan, math.nan, 3.0], 2), ([math.nan, math.inf], 0)]
)
def test_the_least_rank_is_the_first_nearest_node(distances, node):
    assert nearest_of(min(NO_NODE, *map(ranked, distances, range(9)))).node == node
