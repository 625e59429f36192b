import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import small

import gpusom
from gpusom.kernels.engine import choose_engine
from gpusom.runtime import waves
from gpusom.runtime.prefetch import FEWEST_ROWS

ONE_OBJECT = {"game.rule": "minimal", "stimuli.topics": 1, "map": {"rows": 1, "cols": 1, "steps": 0}}


def assert_waves_equal_order(changes, games, monkeypatch, on):
    experiment = small({"repetitions": 1, "games": games, "map.rows": 3, "map.cols": 2} | changes)
    start = gpusom.Simulation(experiment).snapshot()
    in_order = gpusom.Simulation.restore(start, "cpu").advance()
    monkeypatch.setattr(waves, "lanes_for", lambda *_: 5)
    in_waves = gpusom.Simulation.restore(start, **on).advance(games // 3)
    in_waves = gpusom.Simulation.restore(in_waves.snapshot(), **on).advance()
    assert in_waves.lexicon.lanes == 5 and torch.equal(in_waves.lexicon.entries().cpu(), in_order.lexicon.entries())
    torch.testing.assert_close(
        (in_waves.curves, in_waves.measure()), (in_order.curves, in_order.measure()), atol=0, rtol=0, equal_nan=True
    )
    return in_waves


@pytest.mark.slow
def test_waves_equal_playing_in_order(on, monkeypatch):
    changes = {"population.size": 200, "stimuli.topics": 40, "game.unknown": "lexicon"}
    assert_waves_equal_order(changes, {"numba": 20_000, "torch": 600, "triton": 3000}[on["engine"]], monkeypatch, on)


@pytest.mark.parametrize("stop", [False, True])
def test_waves_find_the_very_game_of_consensus(stop, monkeypatch):
    changes = ONE_OBJECT | {"population.size": 150, "game.stop_at_consensus": stop}
    assert assert_waves_equal_order(changes, 9000, monkeypatch, {"device": "cpu"}).measure()["consensus"] == 1


@pytest.mark.parametrize("engine", ["numba", "torch"])
@given(st.lists(st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True), min_size=1), st.integers(1, 5))
def test_each_agent_has_its_games_in_order_and_in_one_lane_at_a_time(engine, pairs, lanes):
    scratch, latest, dealt = torch.arange(31) % 7, {}, []  # any content must do
    for wave, (places, edges) in enumerate(choose_engine("cpu", engine).schedule(torch.tensor(pairs), scratch, lanes)):
        for lane in range(lanes):
            for place in places[edges[lane] : edges[lane + 1]].tolist():
                for agent in pairs[place]:
                    before, its_wave, its_lane = latest.get(agent, (-1, -1, -1))
                    assert before < place and (its_wave < wave or its_lane == lane)
                    latest[agent] = place, wave, lane
                dealt.append(place)
    assert sorted(dealt) == list(range(len(pairs)))


@pytest.mark.parametrize(("network", "lanes"), [("complete", 4), ("small_world", 4), ("scale_free", 1)])
def test_a_cpu_plays_in_order_where_there_are_hubs(network, lanes, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    point = gpusom.Experiment().replace({"population.size": 250_000, "population.network": network})
    assert waves.lanes_for(point, choose_engine("cpu")) == lanes


def test_looking_ahead_in_a_large_population_changes_nothing():
    start = gpusom.Simulation(small({"population.size": FEWEST_ROWS // 96 + 1, "stimuli.topics": 2})).snapshot()
    one, other = (gpusom.Simulation.restore(start, "cpu", engine).advance() for engine in ("numba", "torch"))
    assert torch.equal(one.lexicon.entries(), other.lexicon.entries())
