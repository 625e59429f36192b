"""Shards through Hydra's launchers give the tables of a sweep run in one process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import SMALL_ARGUMENTS, assert_same_tables, command, small

import gpusom

GRID = {"population.size": [2, 3, 5], "game.radius": [0, 1]}
SWEEP = [*SMALL_ARGUMENTS, "population.size=2,3,5", "game.radius=0,1", "out=out"]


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
