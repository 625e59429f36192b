import pickle

import numpy as np
import pandas as pd
import pytest
from support import small

import gpusom
from gpusom.sweeps import run_curves, sizing

EXPERIMENT = small({"measures.per_run": True, "measures.curves": ["coherence"], "first_repetition": 5})
GRID = {"game.radius": [0, 2], "games": [4, 300]}


def test_each_run_has_the_curves_of_its_simulation(monkeypatch):
    monkeypatch.setattr(run_curves, "ROWS", 11)
    monkeypatch.setattr(sizing, "batch_size", lambda *_: 3)
    result = gpusom.sweep(EXPERIMENT, GRID)
    expected = []
    for number, point in enumerate(result.plan.points):
        simulation = gpusom.Simulation(point).advance()
        repetition, game = np.meshgrid(range(5, 9), simulation.times.numpy(), indexing="ij")
        curves = {name: curve.numpy().ravel() for name, curve in simulation.curves.items()}
        expected.append(
            pd.DataFrame({"point": number, "repetition": repetition.ravel(), "game": game.ravel(), **curves})
        )
    for each in (pickle.loads(pickle.dumps(result)), result):
        pd.testing.assert_frame_equal(each.run_curves, pd.concat(expected, ignore_index=True), check_exact=True)


def test_they_are_kept_only_on_request_and_for_all_points():
    with pytest.raises(gpusom.GpusomError, match=r"measures\.per_run=true"):
        _ = gpusom.run(small()).run_curves
    with pytest.raises(gpusom.GpusomError, match="cannot be swept"):
        gpusom.sweep(small(), {"measures.per_run": [True, False]})


def test_a_result_does_not_take_the_curves_of_the_sweep_that_it_grew_into(tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.reports.page.write_report", lambda *_: None)
    earlier = gpusom.sweep(EXPERIMENT, {"game.radius": [2]}, out=tmp_path)
    gpusom.sweep(EXPERIMENT, {"game.radius": [0, 2]}, out=tmp_path)
    with pytest.raises(gpusom.GpusomError, match="load it again"):
        _ = earlier.run_curves
