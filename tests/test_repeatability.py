import threading
import time

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import small

import gpusom
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.streams import counter_of, mix

TEN = small({"repetitions": 10, "population.size": 5, "games": 1000})


def state(simulation, run):
    entries = simulation.lexicon.entries()
    return simulation.weights[run].tolist(), entries[entries[:, 0] == run, 1:].tolist(), simulation.cs[run].item()


@pytest.fixture(scope="module")
def ten():
    return gpusom.Simulation(TEN).advance()


def test_ten_repetitions_are_ten_different_runs(ten):
    assert len({str(state(ten, run)[1]) for run in range(10)}) == 10
    assert len(ten.weights.flatten(0, 1).unique(dim=0)) == 50
    assert len(ten.topics.unique(dim=0)) == 10


@pytest.mark.parametrize(("first", "count"), [(7, 1), (5, 4), (3, 40)])
def test_a_repetition_is_the_same_in_any_batch(ten, first, count):
    other = gpusom.Simulation(TEN.replace({"first_repetition": first, "repetitions": count})).advance()
    assert state(other, 7 - first) == state(ten, 7)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_threads_change_nothing(ten, threads, monkeypatch, count):
    threads(count)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", count)
    other = gpusom.Simulation(TEN).advance()
    assert torch.equal(other.weights, ten.weights) and torch.equal(other.lexicon.entries(), ten.lexicon.entries())
    assert torch.get_num_threads() == count


@pytest.mark.parametrize("on_main", [False, True])
def test_no_thread_works_on_after_an_error(threads, monkeypatch, on_main):
    threads(2)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    both = threading.Barrier(2)
    done = []

    def work(start, stop):
        both.wait(60)
        if on_main == (threading.current_thread() is threading.main_thread()):
            raise KeyboardInterrupt
        time.sleep(0.05)
        done.append(start)

    with pytest.raises(KeyboardInterrupt):
        spread(work, 2)
    assert len(done) == 1


@given(st.lists(st.integers(0, 160), max_size=6))
def test_any_number_of_advances_gives_the_same(ten, steps):
    other = gpusom.Simulation(TEN)
    for games in steps:
        other.advance(games).measure()
    assert torch.equal(other.advance().lexicon.entries(), ten.lexicon.entries())
    assert torch.equal(other.curves["cs"], ten.curves["cs"])


def test_more_logging_gives_the_same_games(ten):
    other = gpusom.Simulation(TEN.replace({"measures.times": 500, "measures.spacing": "log"})).advance()
    assert state(other, 3) == state(ten, 3)
    assert other.times[0] == 1 and other.times[-1] == 1000


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**63 - 1))
def test_a_draw_gives_its_counter_back(key, counter):
    assert counter_of(key, mix(key, counter)) == counter


def test_seeds_differ_in_their_high_bits():
    one, other = (gpusom.Simulation(small({"seed": seed})).advance() for seed in (1, 1 + 2**32))
    assert all(a != b for a, b in zip(state(one, 0)[:2], state(other, 0)[:2], strict=True))


def test_torch_defaults_change_nothing(ten):
    torch.set_default_dtype(torch.float64)
    try:
        assert state(gpusom.Simulation(TEN).advance(), 2) == state(ten, 2)
    finally:
        torch.set_default_dtype(torch.float32)
