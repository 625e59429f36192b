import pytest
import torch
from support import small

import gpusom
from gpusom.games import waves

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


def test_waves_equal_playing_in_order(on, monkeypatch):
    interpreted = on == {"engine": "triton", "device": "cpu"}
    changes = {
        "population.size": 12 if interpreted else 200,
        "stimuli.topics": 2 if interpreted else 40,
        "game.unknown": "lexicon",
    }
    assert_waves_equal_order(changes, 9 if interpreted else 20_000 if on["engine"] != "torch" else 600, monkeypatch, on)


@pytest.mark.parametrize("stop", [False, True])
def test_waves_find_the_very_game_of_consensus(stop, monkeypatch):
    changes = ONE_OBJECT | {"population.size": 150, "game.stop_at_consensus": stop}
    assert assert_waves_equal_order(changes, 9000, monkeypatch, {"device": "cpu"}).measure()["consensus"] == 1


def test_a_wave_shares_no_agent():
    pairs = torch.tensor([[0, 1], [2, 3], [1, 2], [4, 5], [2, 0], [3, 5]])
    assert [wave.tolist() for wave in waves.waves_of(pairs, torch.empty(6, dtype=torch.int64))] == [
        [0, 1, 3],
        [2, 5],
        [4],
    ]
