"""hydra/sweeper=optuna."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support import SMALL_ARGUMENTS, command, small

import gpusom
from gpusom.cli.main import main

optuna = pytest.importorskip("optuna")
FIT = ["run", "-m", "hydra/sweeper=optuna", *SMALL_ARGUMENTS, "out=out"]
BRIEF = ["hydra.sweeper.measure=coherence", "hydra.sweeper.n_trials=14", "hydra.sweeper.n_jobs=6"]
STUDY = """# @package _global_
defaults:
  - override /hydra/sweeper: optuna
  - override /hydra/sweeper/sampler: random

games: ${product:10,${population.size}}
hydra:
  sweeper:
    sampler: {seed: 3}
    study_name: mine
    storage: null
    n_trials: 20
    max_failure_rate: 0.0
    measure: cs
    target: 0.5
    params:
      population.size: range(2, 4)
      stimuli: choice(corners, uniform)
"""
# What the plugin of that name does when Hydra finds it.
OTHER_PLUGIN = """
from hydra.core.config_store import ConfigStore

ConfigStore.instance().store("optuna", {"_target_": "hydra_plugins.other.Sweeper"}, group="hydra/sweeper")
ConfigStore.instance().store("grid", {"_target_": "optuna.samplers.GridSampler"}, group="hydra/sweeper/sampler")
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_command_makes_the_same_fit_as_python(capsys):
    typed = ["game.radius=range(0,2)", "map.sigma_end=tag(log,interval(0.1,2))", "game.ties=choice(random,oldest)"]
    typed += ["map.epochs=int(interval(1,9))", "hydra.sweeper.direction=maximize", "hydra.sweeper.sampler.seed=5"]
    main([*FIT, *BRIEF, *typed])
    space = {"game.radius": range(3), "map.sigma_end": (0.1, 2, "log"), "game.ties": ["random", "oldest"]}
    space["map.epochs"] = (1, 9)
    found = gpusom.fit(small(), space, "coherence", trials=14, round_size=6, direction="maximize", seed=5)
    assert Path("out/trials.csv").read_text() == found.trials.to_csv(index=False)
    stored = yaml.safe_load(Path("out/optimization_results.yaml").read_text())
    assert stored == {"name": "optuna", "best_params": found.best, "best_value": found.loss}
    assert repr(found) in capsys.readouterr().out


@pytest.mark.slow
def test_a_study_can_fit_config_groups_and_what_others_are_computed_from():
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/fitted.yaml").write_text(STUDY)
    main(["run", "-cd", "mine", "experiment=fitted", "map.steps=50", "repetitions=2", "hydra.sweep.dir=out"])
    table = pd.read_csv("out/trials.csv")
    assert set(table["population.size"]) == {2, 3, 4}
    for row in table.drop_duplicates(["population.size", "stimuli"]).to_dict("records"):
        size = row["population.size"]
        settings = {"population.size": size, "games": 10 * size, "stimuli": row["stimuli"]}
        alone = gpusom.run(settings | {"map.steps": 50, "repetitions": 2})
        assert row["loss"] == pytest.approx(abs(alone.summary["cs"][0] - 0.5))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("hydra.sweeper.measure=null", "needs the name of a measure"),
        ("hydra.sweeper.measure=coherance", "coherance is not a measure"),
        ("game.radius=1", "needs something to fit"),
        ("game.radius=interval(0,99)", "game.radius must be"),
        ("+game.radus=interval(0,1)", "did you mean game.radius"),
        ("hydra.sweeper.n_trials=0", "hydra.sweeper.n_trials must be"),
        ("hydra.sweeper.direction=[minimize,maximize]", "hydra.sweeper.direction must be"),
        ("hydra.sweeper.storage=study.db", "goes on from its out= folder"),
        ("+hydra.sweeper.trials=5", "hydra.sweeper.trials is not one of"),
        ("+hydra.sweeper.sampler.sigma=1", "sigma"),
        ("+cases={a:{games:5}}", "can have no `cases`"),
        ("hydra.job.chdir=true", "hydra.job.chdir"),
    ],
)
def test_bad_input_gets_one_line(typed, message, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([*FIT, *BRIEF, "game.radius=interval(0,2)", typed])
    (line,) = capsys.readouterr().err.splitlines()
    assert stopped.value.code == 2 and message in line
    assert not Path("out").exists()


@pytest.mark.slow
def test_hydras_own_plugin_does_not_get_in_the_way(tmp_path, monkeypatch):
    Path("hydra_plugins").mkdir()
    Path("hydra_plugins/other.py").write_text(OTHER_PLUGIN)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    done = command(*FIT, *BRIEF, "hydra/sweeper/sampler=grid")
    assert done.stderr.startswith("gpusom: hydra/sweeper/sampler must be tpe")


@pytest.mark.slow
def test_other_hydra_programs_see_nothing_of_it():
    program = """
import sys
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

assert "hydra_plugins.gpusom_sweeper.FittingSweeper" in Plugins.instance().class_name_to_class
assert "gpusom" not in str(ConfigStore.instance().repo)
assert not {"gpusom", "optuna"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
