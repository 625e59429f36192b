"""`stored/N` was written by the first release of format N. Never write those files anew."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import gpusom

STORED = Path(__file__).parent / "stored" / "1"
DATA = np.random.default_rng(0).random((50, 3))


def assert_same_runs(one, other):
    assert torch.equal(one.lexicon.entries(), other.lexicon.entries()) and len(one.lexicon.entries())
    torch.testing.assert_close(
        (one.weights, one.curves, one.measure()), (other.weights, other.curves, other.measure()), equal_nan=True
    )


def assert_as_if_run_now(result):
    now = gpusom.sweep(result.plan.base.replace({"out": None, "save_state": False}), result.plan.to_dict()["sweep"])
    for name in ("runs", "curves", "summary", "maps"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(now, name), check_dtype=False)


@pytest.mark.parametrize("name", ["simulation", "learning"])
def test_a_stored_simulation_plays_on_like_a_new_one(name):
    stored = gpusom.Simulation.load(STORED / f"{name}.safetensors", "cpu")
    assert stored.played == 150
    assert_same_runs(stored.advance(), gpusom.Simulation(stored.runs.points[0]).advance())


@pytest.mark.parametrize("kind", [gpusom.SOM, gpusom.GTM])
def test_stored_maps_keep_their_weights_and_settings(kind):
    maps = kind.load(STORED / f"{kind.kind}.safetensors", "cpu")
    stored = maps.weights.clone()
    torch.testing.assert_close(maps.fit(DATA).weights, stored)


def test_a_stored_result_opens_whole():
    result = gpusom.load(STORED / "finished")
    assert_as_if_run_now(result)
    assert result.simulation(1, "cpu").cs.tolist() == result.runs.query("point == 1")["cs"].tolist()


def test_a_stored_sweep_goes_on_from_its_checkpoint(tmp_path, caplog):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "out")
    base = gpusom.Simulation.load(next(out.rglob("checkpoint-*"))).runs.points[0].replace({"seed": 0})
    with caplog.at_level("INFO", "gpusom"):
        assert_as_if_run_now(gpusom.sweep(base, {"seed": [0, 1, 2]}, out=out))
    assert "Going on from game 200" in caplog.text
