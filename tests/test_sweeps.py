import errno
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from support import SMALL_ARGUMENTS, assert_same_tables, interrupt_chunk, small
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import gpusom
from gpusom import GpusomError
from gpusom.api import execution
from gpusom.io import files
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.settings.plan import Plan
from gpusom.sweeps import sizing
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.worker import Worker

GRID = {
    "stimuli.noise": [0.1, 0.3],
    "population.size": [2, 4],
    "game.unknown": ["node", "lexicon"],
    "game.radius": [0, 2],
}


@pytest.fixture
def batches_of(monkeypatch):
    return lambda runs: monkeypatch.setattr(sizing, "batch_size", lambda *_: runs)


@pytest.fixture(scope="module")
def undisturbed():
    return gpusom.sweep(small(), GRID)


@pytest.mark.slow
def test_each_point_equals_the_same_point_alone():
    grid = GRID | {"map.sigma_end": [1, 0.3], "repetitions": [1, 3], "seed": [0, 5]}
    result = gpusom.sweep(small(), grid)
    for number in random.Random(0).sample(range(128), 40):
        alone = gpusom.run(result.plan.points[number])
        for name in ("runs", "curves", "summary"):
            rows = getattr(result, name).query(f"point == {number}").drop(columns=["point", *grid])
            expected = getattr(alone, name).drop(columns="point")
            pd.testing.assert_frame_equal(rows.reset_index(drop=True), expected, check_exact=True)


@pytest.mark.parametrize("runs", [1, 3, 7])
def test_batches_change_no_bit(undisturbed, batches_of, runs):
    batches_of(runs)
    assert_same_tables(gpusom.sweep(small(), GRID), undisturbed)


def test_points_that_differ_only_in_the_game_share_their_maps(monkeypatch):
    trained = []
    train = Engine.train
    monkeypatch.setattr(Engine, "train", lambda self, w, *a, **k: (trained.append(len(w)), train(self, w, *a, **k)))
    gpusom.sweep(small(), {"game.radius": [0, 1, 2], "stimuli.noise": [0.1, 0.2], "game.ties": ["random", "oldest"]})
    assert trained == [2 * 4 * 3]


def test_intervals_are_students(undisturbed):
    cs = undisturbed.runs.query("point == 9")["cs"]
    row = undisturbed.summary.iloc[9]
    assert (row["cs_low"], row["cs_high"]) == pytest.approx(stats.t.interval(0.95, 3, cs.mean(), stats.sem(cs)))
    assert row["cs_sd"] == pytest.approx(cs.std())
    assert undisturbed.curves.query("point == 9")["cs"].iloc[-1] == row["cs"]


def test_a_smaller_cap_gives_smaller_batches():
    point = gpusom.Experiment()
    engine = Engine("triton", torch.device("cpu"))
    assert 0 < sizing.batch_size(point, 10**8, engine) <= sizing.batch_size(point, 10**9, engine) / 10
    assert sizing.budget(point.replace({"memory": "5GB"}), choose_engine("cpu")) < 5e9


def test_a_failed_point_costs_no_other_and_is_tried_again(undisturbed, tmp_path, monkeypatch, batches_of):
    advance = gpusom.Simulation.advance

    def failing(self, games=None):
        if any(point.replace({"out": None}) == undisturbed.plan.points[5] for point in self.runs.points):
            raise RuntimeError("out of luck")
        return advance(self, games)

    batches_of(10)
    with monkeypatch.context() as patch:
        patch.setattr(gpusom.Simulation, "advance", failing)
        result = gpusom.sweep(small(), GRID, out=tmp_path)
    assert result.failures == gpusom.load(tmp_path).failures == {5: "RuntimeError: out of luck"}
    pd.testing.assert_frame_equal(result.runs, undisturbed.runs.query("point != 5").reset_index(drop=True))
    assert "out of luck" in (tmp_path / "report.html").read_text()
    assert_same_tables(gpusom.sweep(small(), GRID, out=tmp_path), undisturbed)


def test_a_run_that_fails_raises(monkeypatch):
    monkeypatch.setattr(gpusom.Simulation, "advance", lambda *_: 1 / 0)
    with pytest.raises(GpusomError, match="ZeroDivisionError"):
        gpusom.run(small())


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_resuming_after_trouble_at_any_write(undisturbed, tmp_path, monkeypatch, batches_of, trouble):
    fsync = files.os.fsync
    chance = random.Random(1)
    stops = 0

    def flaky(descriptor):
        if chance.random() < 0.08:
            raise trouble
        fsync(descriptor)

    monkeypatch.setattr(files.os, "fsync", flaky)
    monkeypatch.setitem(gpusom.simulation.simulation.CHUNK, "numba", 1)
    while not Folder(tmp_path).finished:
        batches_of(chance.choice([5, 9]))
        try:
            gpusom.sweep(small({"checkpoint_seconds": 0}), GRID, out=tmp_path)
        except type(trouble):
            stops += 1
    assert stops > 2
    assert_same_tables(gpusom.load(tmp_path), undisturbed)


def test_one_long_run_resumes_from_within(tmp_path, monkeypatch):
    experiment = small({"repetitions": 1, "games": 1000, "checkpoint_seconds": 0})
    expected = gpusom.run(experiment)
    starts = interrupt_chunk(6, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        gpusom.run(experiment, out=tmp_path)
    with pytest.raises(GpusomError, match="not finished"):
        gpusom.load(tmp_path)
    assert_same_tables(gpusom.run(experiment, out=tmp_path), expected)
    assert starts[5:7] == [500, 500]


@pytest.mark.slow
def test_a_killed_command_goes_on(tmp_path):
    """benchmarks/kills.py does this 20 times over, at random moments."""
    expected = gpusom.sweep(small({"games": 400_000}), {"population.size": [2, 3, 4], "seed": range(5)})
    arguments = [*SMALL_ARGUMENTS, "games=400000", "population.size=2,3,4", "seed=range(5)", "checkpoint_seconds=0"]
    line = [sys.executable, "-m", "gpusom", "run", *arguments, f"out={tmp_path}"]
    for kind, stop, status in (("checkpoint", signal.SIGINT, 130), ("part", signal.SIGKILL, -9)):
        with subprocess.Popen(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            while not Folder(tmp_path).spans(kind) and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(stop)
        assert process.returncode == status
    subprocess.run(line, check=True)
    assert_same_tables(gpusom.load(tmp_path), expected)


def test_another_experiment_or_other_files_are_never_overwritten(tmp_path):
    gpusom.run(small(), out=tmp_path / "a")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(GpusomError, match=r"differs in game\.radius"):
        gpusom.run(small({"game.radius": 2}), out=tmp_path / "a")
    for place in (tmp_path, tmp_path / "a/summary.csv"):
        with pytest.raises(GpusomError, match="not an empty folder"):
            gpusom.run(small(), out=place)
    gpusom.run(small({"engine": "torch"}), out=tmp_path / "a")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_changed_data_is_another_experiment(tmp_path):
    from PIL import Image

    experiment = small({"stimuli": "image", "stimuli.path": tmp_path / "a.png"})
    Image.new("RGB", (30, 30), "red").save(tmp_path / "a.png")
    gpusom.run(experiment, out=tmp_path / "out")
    Image.new("RGB", (30, 31), "blue").save(tmp_path / "a.png")
    with pytest.raises(GpusomError, match="data files"):
        gpusom.run(experiment, out=tmp_path / "out")


def test_a_folder_has_one_writer(tmp_path):
    with Folder(tmp_path).locked(), pytest.raises(GpusomError, match="in use"):
        gpusom.run(small(), out=tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    gpusom.run(small(), out=tmp_path)
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace(f"format: {files.FORMAT}", "format: 99"))
    with pytest.raises(GpusomError, match="newer gpusom"):
        gpusom.load(tmp_path)


def test_saved_state_can_be_inspected_and_played_on(undisturbed, tmp_path, batches_of):
    batches_of(7)
    gpusom.sweep(small({"save_state": True}), GRID, out=tmp_path)
    loaded = gpusom.load(tmp_path).simulation(13, "cpu")
    straight = gpusom.Simulation(undisturbed.plan.points[13])
    assert loaded.cs.tolist() == list(undisturbed.runs.query("point == 13")["cs"])
    assert torch.equal(loaded.weights, straight.weights)
    assert torch.equal(loaded.advance(200).lexicon.entries(), straight.advance(500).lexicon.entries())


def test_shards_take_the_gpus_in_turn(undisturbed, tmp_path, monkeypatch):
    asked = []
    plan = Plan.from_grids(small({"out": tmp_path}), [GRID])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(execution, "choose_engine", lambda *_: Engine("triton", torch.device("cuda")))

    class OnTheCpu(Worker):
        def __init__(self, order, engine, *rest, **options):
            asked.append(str(engine.device))
            super().__init__(order, choose_engine("cpu"), *rest, **options)

    monkeypatch.setattr(execution, "Worker", OnTheCpu)

    def launch():
        for shard in (2, 0, 1):
            execution.play_shard(str(tmp_path), {"device": "cuda"}, shard, 3)

    assert_same_tables(execution.execute(plan, launch=launch), undisturbed)
    assert asked == ["cuda:0", "cuda:0", "cuda:1"]


def test_a_lost_shard_is_reported_and_made_up(undisturbed, tmp_path):
    plan = Plan.from_grids(small({"out": tmp_path}), [GRID])
    with pytest.raises(GpusomError, match="32 runs did not come back"):
        execution.execute(plan, launch=lambda: execution.play_shard(str(tmp_path), {"device": "cpu"}, 1, 2))
    assert_same_tables(execution.execute(plan), undisturbed)


@pytest.mark.slow
def test_tensorboard_has_few_folders_however_many_points(tmp_path):
    base = small({"repetitions": 5, "games": 20, "map.steps": 5, "measures.times": 2})
    result = gpusom.sweep(base, {"seed": range(40), "stimuli.noise": np.linspace(0, 1, 25)}, out=tmp_path)
    assert len(result.runs) == 5000
    events = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "tensorboard")).Reload()
    assert len(events.Runs()) == 403 and len(events.PluginRunToTagToContent("hparams")) == 401
    assert len(events.Runs()["more points"]["scalars"]) == 3 * 600
    assert events.Scalars("live-0", "live/cs")


@pytest.mark.slow
def test_a_batch_that_runs_out_of_memory_is_halved(undisturbed, monkeypatch):
    advance = gpusom.Simulation.advance

    def cramped(self, games=None):
        if len(self.runs) > 3:
            raise torch.OutOfMemoryError
        return advance(self, games)

    monkeypatch.setattr(gpusom.Simulation, "advance", cramped)
    monkeypatch.setattr("gc.collect", lambda: 0)  # among all the tests' objects, each takes a second
    assert_same_tables(gpusom.sweep(small(), GRID), undisturbed)


def test_a_key_that_changes_nothing_is_pointed_out():
    assert gpusom.sweep(small(), {"game.beta": [0.5, 1], "game.radius": [0, 1]}).idle_keys() == ["game.beta"]
