"""Install the package outside the checkout, reusing only the dependencies at hand."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_the_paper(source, tmp_path):
    def call(*line):
        return subprocess.check_output(line, cwd=tmp_path, stderr=subprocess.STDOUT, text=True, env=environment)

    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    if source == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        package = str(next(tmp_path.glob("*.whl")))
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", "--no-deps", package)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(tmp_path) in call("env/bin/python", "-c", "import gpusom; print(gpusom.__file__)")
    if source == "wheel":  # with a home in which nothing can be cached
        (tmp_path / "file").touch()
        environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "file/home"))
    printed = call("env/bin/gpusom", "run", "experiment=paper", "out=paper")
    assert "0.86" in printed and "Compiling" in printed
    events = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "paper/tensorboard")).Reload()
    assert sum("cs" in tags["scalars"] for tags in events.Runs().values()) == 3
