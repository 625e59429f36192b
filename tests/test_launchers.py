"""Shards through Hydra's launchers give the tables of a sweep run in one process."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import SMALL_ARGUMENTS, assert_same_tables, command, small

import gpusom
from gpusom import GpusomError
from gpusom.api import execution
from gpusom.cli.main import main
from gpusom.settings.plan import Plan
from gpusom.sweeps.folder import Folder

GRID = {"population.size": [2, 3, 5], "game.radius": [0, 1]}
SWEEP = [*SMALL_ARGUMENTS, "population.size=2,3,5", "game.radius=0,1", "out=out"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plugin", "arguments"),
    [
        ("joblib", ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "shards=3"]),
        ("submitit", ["hydra/launcher=submitit_local"]),
    ],
)
def test_local_launchers(plugin, arguments, tmp_path):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    expected = gpusom.sweep(small(), GRID)
    done = command("run", "-m", *SWEEP, *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_same_tables(gpusom.load(tmp_path / "out"), expected)
    assert (tmp_path / "out/launcher/1").is_dir() and [path.name for path in tmp_path.iterdir()] == ["out"]


LOSING_A_SHARD = """
import os, pathlib, signal, time

def lost(simulation):
    '''The first shard is killed once the second is at work, which then takes its time.'''
    started = pathlib.Path(__file__).with_name("started")
    if simulation.runs.repetition[0] == 0:
        while not started.exists():
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGKILL)
    started.touch()
    time.sleep(8)
    return simulation.cs
"""


@pytest.mark.slow
def test_the_command_outlasts_the_shards_that_submitit_leaves_running(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    (tmp_path / "lose.py").write_text(LOSING_A_SHARD)
    arguments = [*SMALL_ARGUMENTS, "measures.final=[lose.py:lost]", "hydra/launcher=submitit_local", "out=out"]
    done = command("run", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and "2 runs did not come back" in done.stderr, done.stderr
    assert Folder(tmp_path / "out").spans("part") == [range(2, 4)]


def test_a_shard_keeps_the_folder_after_its_command_and_a_late_one_stays_out(tmp_path):
    plan = Plan.from_grids(small({"out": tmp_path}), [GRID])
    locks = Folder(tmp_path).locks
    writing = threading.Event()
    done = threading.Event()

    def shard():
        with locks.as_shard(0, locks.ticket()):
            writing.set()
            done.wait(60)

    def launch():
        thread.start()
        writing.wait(60)
        raise KeyboardInterrupt

    thread = threading.Thread(target=shard)
    with pytest.raises(KeyboardInterrupt):
        execution.execute(plan, launch=launch)
    ticket = locks.ticket()
    with pytest.raises(GpusomError, match="in use by shards"):
        execution.execute(plan)
    done.set()
    thread.join()
    assert len(execution.execute(plan).summary) == 6
    with pytest.raises(GpusomError, match="no longer wanted"):
        execution.play_shard(str(tmp_path), {"device": "cpu"}, 1, 2, ticket)
    assert Folder(tmp_path).finished


@pytest.mark.parametrize(("typed", "requeues"), [([], 20), (["hydra.launcher.max_num_timeout=0"], 0)])
def test_slurm_is_asked_to_requeue_a_shard_that_times_out(typed, requeues, tmp_path, monkeypatch):
    submitit = pytest.importorskip("submitit")
    asked = {}
    monkeypatch.setattr(submitit, "AutoExecutor", lambda **options: asked.update(options))  # submits nothing
    with pytest.raises(SystemExit):
        main(["run", *SMALL_ARGUMENTS, "hydra/launcher=submitit_slurm", *typed, f"out={tmp_path}"])
    assert asked["slurm_max_num_timeout"] == requeues


@pytest.mark.slow
def test_a_ray_cluster_that_loses_a_worker(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_ray_launcher")
    # Ray probes the network as it starts, so it gets one with nothing but loopback.
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs `unshare -n` and `ip`")
    expected = gpusom.sweep(small({"games": 500_000}), GRID)
    script = Path(__file__).with_name("ray_cluster.py")
    isolated = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, script]
    environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
    done = subprocess.run(
        [*isolated, *SWEEP, "games=500000"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0 and "killed a worker" in done.stdout, done.stderr[-3000:]
    assert_same_tables(gpusom.load(tmp_path / "out"), expected)
