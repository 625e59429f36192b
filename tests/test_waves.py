import networkx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import small

import gpusom
from gpusom.agents.population.networks import effective_size, neighbours_of
from gpusom.kernels.engine import Engine
from gpusom.runtime import scheduling, waves
from gpusom.runtime.blocks import FEWEST_ROWS
from gpusom.settings.runs import Runs
from gpusom.sweeps import sizing

NO_MAPS = {"map": {"rows": 1, "cols": 1, "steps": 0}}
ONE_OBJECT = {"game.rule": "minimal", "stimuli.topics": 1} | NO_MAPS


def assert_same_games(one, other):
    assert torch.equal(one.lexicon.entries().cpu(), other.lexicon.entries())
    found = [(each.curves, each.measure()) for each in (one, other)]
    torch.testing.assert_close(*found, atol=0, rtol=0, equal_nan=True)


def assert_waves_equal_order(changes, games, monkeypatch, on):
    experiment = small({"repetitions": 1, "games": games, "map.rows": 3, "map.cols": 2} | changes)
    start = gpusom.Simulation(experiment).snapshot()
    in_order = gpusom.Simulation.restore(start, "cpu").advance()
    monkeypatch.setattr(waves, "lanes_for", lambda *_: 5)
    in_waves = gpusom.Simulation.restore(start, **on).advance(games // 3)
    in_waves = gpusom.Simulation.restore(in_waves.snapshot(), **on).advance()
    assert in_waves.lexicon.lanes == 5
    assert_same_games(in_waves, in_order)
    return in_waves


@pytest.mark.slow
def test_waves_equal_playing_in_order(on, monkeypatch):
    changes = {"population.size": 200, "repetitions": 2, "stimuli.topics": 40, "game.unknown": "lexicon"}
    assert_waves_equal_order(changes, {"numba": 20_000, "torch": 300, "triton": 3000}[on["engine"]], monkeypatch, on)


@pytest.mark.parametrize("stop", [False, True])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, pytest.mark.slow])])
def test_waves_find_the_very_game_of_each_runs_consensus(stop, device, monkeypatch, request):
    if device == "cuda":
        request.getfixturevalue("cuda")
    changes = ONE_OBJECT | {"population.size": 100, "repetitions": 3, "game.stop_at_consensus": stop}
    games = assert_waves_equal_order(changes, 6000, monkeypatch, {"device": device}).measure()["consensus_game"]
    assert len(set(games.tolist())) == 3 and games.isfinite().all()


@pytest.mark.parametrize(
    ("changes", "constants"),
    [
        ({"population.network": "scale_free"}, {}),
        ({"population.turnover": 700}, {}),
        ({"game.transmission_noise": 0.002}, {}),  # consensus does not last
        ({}, {"LONGEST_WINDOW_PER_THREAD": 1}),  # agents share slots
        ({}, {"WINDOWS_PER_THREAD": 1, "LAST_STAMP": 700}),
    ],
)
def test_waves_equal_playing_in_order_in_any_layout(changes, constants, monkeypatch):
    for name, value in constants.items():
        monkeypatch.setattr(scheduling, name, value)
    changes = ONE_OBJECT | {"population.size": 60, "repetitions": 4} | changes
    assert_waves_equal_order(changes, 3000, monkeypatch, {"device": "cpu"})


@pytest.mark.slow
def test_two_threads_play_a_large_run_in_waves_unasked(threads):
    changes = {"population.size": 25_000, "repetitions": 1, "games": 500_000, "map": {"rows": 4, "cols": 2, "steps": 9}}
    start = gpusom.Simulation(small(changes | {"stimuli.topics": 8})).snapshot()
    played = []
    for count in (1, 2):
        threads(count)
        played.append(gpusom.Simulation.restore(start, "cpu").advance())
        assert played[-1].lexicon.lanes == count
    assert_same_games(*played)


def test_lanes_that_run_out_of_room_go_on_where_they_stalled(monkeypatch):
    stalls = []
    launch_waves = waves.launch_waves

    def noting_stalls(wave, *rest):
        launch_waves(wave, *rest)
        stalls.append(bool(wave.progress.summary.tensor[:, waves.STALLED].any()))

    monkeypatch.setattr(waves, "launch_waves", noting_stalls)
    monkeypatch.setattr("gpusom.runtime.batch.PLACES_PER_GAME", 0)
    changes = ONE_OBJECT | {"population.size": 60, "repetitions": 4, "game.transmission_noise": 1}
    assert_waves_equal_order(changes, 6000, monkeypatch, {"device": "cpu"})
    assert sum(stalls) >= 3


@given(st.lists(st.lists(st.integers(0, 30), min_size=2, max_size=2), min_size=1), st.integers(1, 5))
def test_each_agent_has_all_its_games_of_a_window_in_one_lane_and_in_order(pairs, lanes):
    games = len(pairs)
    links = [0] * games
    latest = [0] * 31
    for game, (one, other) in enumerate(pairs):
        scheduling._link(links, latest, 1, game, one, other)
    order = torch.empty(games, dtype=torch.int64).numpy()
    shares = torch.empty(lanes, 2, dtype=torch.int64).numpy()
    scheduling._sort_by_lane(links, order, shares, 0, games)
    lane_of = {}
    for lane, (start, end) in enumerate(shares):
        assert list(order[start:end]) == sorted(order[start:end])
        assert all(lane_of.setdefault(agent, lane) == lane for game in order[start:end] for agent in pairs[game])
    assert sorted(order) == list(range(games))
    parts = networkx.number_connected_components(networkx.Graph(pairs))
    assert len(set(lane_of.values())) == min(lanes, parts)


@pytest.mark.parametrize(
    ("graph", "size"), [(networkx.cycle_graph(2000), 2000), (networkx.star_graph(1999), 4)], ids=["ring", "star"]
)
def test_a_networks_effective_size_goes_by_its_degrees(graph, size, monkeypatch):
    experiment = small(ONE_OBJECT | {"population.network": graph, "population.size": 2000, "repetitions": 1})
    neighbours = neighbours_of(Runs.of(experiment))
    assert effective_size(neighbours.starts[None], neighbours.lists) == pytest.approx(size, abs=1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setattr(waves, "FEWEST_AGENTS_FOR_THREADS", 1000)
    monkeypatch.setattr(waves, "FEWEST_ROWS_FOR_THREADS", 1000)
    assert gpusom.Simulation(experiment).lexicon.lanes == (4 if size > 1000 else 1)


@pytest.mark.slow
def test_a_gpu_plays_100_000_games_of_each_run_on_one_sync(virtual):
    changes = {"population.size": 2000, "repetitions": 2, "map.steps": 20, "games": 10**7, "measures.times": 1}
    start = gpusom.Simulation(changes).snapshot()
    in_order = gpusom.Simulation.restore(start, "cpu").advance(100_000)
    with virtual() as record:
        in_waves = gpusom.Simulation.restore(start, "cuda").advance(0)
        record.syncs.clear()
        in_waves.advance(100_000)
        assert record.syncs.total() == 1, record.syncs
        assert len(record.launches) < 450
        assert torch.equal(in_waves.lexicon.entries().cpu(), in_order.lexicon.entries())
        assert torch.equal(in_waves.cs, in_order.cs)


def test_a_gpus_batch_has_many_repetitions_of_a_large_population():
    def batch_size(agents):
        point = gpusom.Experiment().replace({"population.size": agents, "repetitions": 10})
        return sizing.batch_size(point, 80 * 10**9, Engine("triton", torch.device("cuda")))

    assert batch_size(waves.FEWEST_AGENTS) >= 0.95 * batch_size(waves.FEWEST_AGENTS - 1) > 1000


def test_looking_ahead_in_a_large_population_changes_nothing():
    start = gpusom.Simulation(small({"population.size": FEWEST_ROWS // 96 + 1, "stimuli.topics": 2})).snapshot()
    one, other = (gpusom.Simulation.restore(start, "cpu", engine).advance() for engine in ("numba", "torch"))
    assert torch.equal(one.lexicon.entries(), other.lexicon.entries())
