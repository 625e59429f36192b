from pathlib import Path

import pytest
import torch
from support import small

import gpusom
from gpusom import Simulation
from gpusom.kernels.engine import choose_engine
from gpusom.sweeps.footprint import needs_of, total


@pytest.mark.parametrize("window", [1, 7, 255, 256, 700, 5000])
def test_cs_is_the_share_of_successes_in_the_window(window, tmp_path):
    experiment = small({"measures.window": window, "games": 1500, "measures.times": 30, "game.success": "any"})
    successes = gpusom.list_games(experiment, 1)["success"]
    expected = [successes[:time].tail(window).mean() for time in range(50, 1501, 50)]
    Simulation(experiment).advance(130).advance(400).save(tmp_path / "state")
    simulation = Simulation.load(tmp_path / "state", "cpu").advance()
    assert simulation.curves["cs"][1].tolist() == expected
    assert simulation.cs[1] == expected[-1]


def test_a_run_that_stops_keeps_its_last_window():
    changes = {"game.rule": "minimal", "game.stop_at_consensus": True, "stimuli.topics": 1, "population.size": 40}
    experiment = small(changes | {"measures.window": 300, "games": 5000, "engine": "python"})
    simulation = Simulation(experiment).advance(700).advance()
    successes = gpusom.list_games(experiment)["success"]
    assert 300 < len(successes) < 5000
    assert simulation.cs[0] == simulation.curves["cs"][0, -1] == successes.tail(300).mean()


def test_a_state_without_the_setting_has_a_window_of_100():
    simulation = Simulation.load(Path(__file__).parent / "stored/1/simulation.safetensors", "cpu")
    assert simulation.runs.settings_of(0).measures.window == 100
    recent = simulation.snapshot().per_run["recent"]
    assert torch.equal(simulation.cs, recent.sum(1).double() / min(100, simulation.played))


def test_batches_are_sized_for_the_window():
    need = total(needs_of(small({"measures.window": 10**7}), choose_engine("cpu")))
    assert "measures.window" in need.what
    assert need.size >= 6 * 10**7  # two copies, and their running totals
