import subprocess
import sys

import pandas as pd
import pytest
import torch
import yaml
from plotly.offline import get_plotlyjs
from support import SMALL_ARGUMENTS, assert_same_tables, small
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import gpusom
from gpusom.cli.main import main
from gpusom.simulation.validation import warnings_for


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, out="out"):
    main(["run", *SMALL_ARGUMENTS, f"out={out}", *arguments])
    return gpusom.load(out)


def test_the_paper(capsys, tmp_path):
    main(["run", "experiment=paper", "out=paper"])
    result = gpusom.load("paper")
    printed = capsys.readouterr().out
    assert result.runs.groupby("population.size")["repetition"].nunique().to_dict() == {2: 10, 4: 10, 10: 10}
    assert f"{result.summary['cs'][1]:.3f}" in printed and "0.86" in printed and "--logdir paper/tensorboard" in printed
    assert {"cs.png", "maps.png"} <= {file.name for file in (tmp_path / "paper/figures").iterdir()}
    events = EventMultiplexer().AddRunsFromDirectory("paper/tensorboard").Reload()
    curve = result.curves.query("point == 2")
    logged = events.Scalars("2 size=10", "cs")
    assert [event.step for event in logged] == list(curve["game"]) == list(range(100, 10_001, 100))
    assert [event.value for event in logged] == pytest.approx(list(curve["cs"]))
    assert {"figures/cs", "figures/maps"} <= set(events.Runs()["."]["images"])
    config = yaml.safe_load((tmp_path / "paper/config.yaml").read_text())
    assert (config["format"], config["game"]["ties"]) == (2, "random") and "torch" in config["record"]["versions"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["population.size=1"], "population.size must be a whole number from 2"),
        (["repetitions=0"], "repetitions must be"),
        (["stimuli.noise=nan"], "stimuli.noise must be a number from 0"),
        (["games=1.5"], "games must be a whole number"),
        (["games=10,000"], "commas make a sweep"),
        (["games=true"], "games must be a whole number"),
        (["game.ties=newest"], "random or oldest"),
        (["populaton.size=4"], "did you mean population.size"),
        (["+game.radios=4"], "did you mean game.radius"),
        (["population=3"], "population.size"),
        (["experiment=papr"], "paper"),
        (["stimuli=image"], "stimuli.path"),
        (["stimuli.path=a.png"], "add stimuli=image"),
        (["engine=triton", "device=meta"], "device=meta"),
        (["memory=lots"], "memory must be"),
        (["memory=10MB"], "too small"),
        (["population.size=1e8"], "no room for the agents of a run with population.size=100000000"),
        (["-m", "stimuli.noise=range(1,1)"], "stimuli.noise has no values"),
        (["-m", "stimuli.noise=interval(0,1)"], "no grid"),
        (["-m", "seed=1,1"], "twice"),
        (["-m", "seed=range(0,1000000000000)"], "1,000,000 points"),
        (["-m", "population.size=range(1000,0,-1)"], "population.size must be"),
        (["-m", "engine=torch,numba"], "engine cannot be swept"),
        (["games=${nothing}"], "nothing"),
        (["games=(("], "cannot parse"),
        *([] if torch.cuda.is_available() else [(["device=cuda"], "device=cuda is not available here: use auto, cpu")]),
    ],
)
def test_bad_settings_get_one_line_and_no_folder(arguments, named, capsys, tmp_path):
    with pytest.raises(SystemExit) as stopped:
        main(["run", *arguments])
    message = capsys.readouterr().err
    assert stopped.value.code == 2 and named in message and message.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("argument", ["--help", "gams=3", "games=1.5"])
def test_help_and_mistakes_import_nothing_heavy(argument):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gpusom", "run", argument], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "hydra" in imported and not imported & {"torch", "numba", "pandas", "matplotlib"}
    assert "games" in done.stdout + done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_measures_that_are_named_are_shown(capsys, tmp_path):
    run("measures.curves=[coherence]")
    assert "coherence (95%)" in capsys.readouterr().out and (tmp_path / "out/figures/coherence.png").exists()
    main(["report", "out", "synonymy"])
    assert "synonymy (95%)" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["report", "out", "synonomy"])
    assert "synonomy was not measured" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 0),
        ({"population.degree": 4}, 1),
        ({"population.degree": 4, "population.network": "ring"}, 0),
        ({"population.size": 2000}, 1),
        ({"population.size": 2000, "games": 5}, 0),
    ],
)
def test_doubtful_settings_are_pointed_out(changes, count):
    assert len(list(warnings_for([gpusom.Experiment().replace(changes)]))) == count


def test_exponents_are_whole_numbers():
    assert run("games=1e3").curves["game"].max() == 1000


def test_the_command_and_the_api_agree(tmp_path):
    api = gpusom.sweep(small(), {"game.radius": [0, 2], "stimuli": ["corners", "uniform"]})
    assert not list(tmp_path.iterdir())
    assert_same_tables(run("game.radius=0,2", "stimuli=corners,uniform"), api)


def test_grid_syntax_groups_and_interpolations(tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    for name, radius in (("narrow", 0), ("wide", 2)):
        (tmp_path / f"mine/experiment/{name}.yaml").write_text(f"# @package _global_\ngame: {{radius: {radius}}}")
    sweeps = ["experiment=glob([narrow,wide])", "+side=sort(5,3)", "map.rows=${side}", "map.cols=${map.rows}"]
    result = run(*sweeps, "seed=range(1,3)", "stimuli={noise:0.1},{clip:false}", "-cd", "mine")
    assert list(result.summary.columns[1:5]) == ["experiment", "side", "seed", "stimuli"] and len(result.summary) == 16
    changes = {"game.radius": 2, "map.rows": 5, "map.cols": 5, "seed": 2, "stimuli.clip": False}
    assert result.plan.points[-1] == small(changes | {"out": "out"})
    assert list(result.runs["cs"][-4:]) == list(gpusom.run(small(changes)).runs["cs"])


def test_a_typed_value_replaces_a_studys_sweep():
    assert list(run("experiment=paper").plan.points) == [small({"out": "out"})]


def test_a_file_named_like_a_built_in_one_is_refused(tmp_path, capsys):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/paper.yaml").write_text("# @package _global_\ngames: 5")
    with pytest.raises(SystemExit):
        main(["run", "-cd", "mine", "experiment=paper"])
    assert "name of a built-in" in capsys.readouterr().err


def test_long_and_odd_values_stay_text(tmp_path):
    from PIL import Image

    names = [f"{'a' * 150}/{'b' * 150}/<b>$x^$.png", "=1+1.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.effect_noise((30, 30), 50).save(tmp_path / name)
    result = run("stimuli=image", "stimuli.path=" + ",".join(f"'{name}'" for name in names))
    assert list(result.summary["stimuli.path"]) == names
    assert pd.read_csv("out/summary.csv")["stimuli.path"][1] == "'=1+1.png"
    assert "<b>" not in (tmp_path / "out/report.html").read_text().replace(get_plotlyjs(), "")
    assert len(list((tmp_path / "out/tensorboard").glob("[01] */*"))) == 2


def test_commands_in_the_same_second_get_separate_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "now")
    for _ in range(2):
        main(["run", *SMALL_ARGUMENTS])
    assert [path.name for path in tmp_path.iterdir()] == ["results"]
    assert len(list(tmp_path.glob("results/*/runs.parquet"))) == 2


def test_repeat_and_report_need_only_the_folder(tmp_path):
    first = run("+n=3,4", "population.size=${n}", "game.ties=random,oldest")
    main(["repeat", "out", "out=again"])
    assert_same_tables(first, gpusom.load("again"))
    page = (tmp_path / "out/report.html").read_text()
    (tmp_path / "out/report.html").unlink()
    main(["report", "out"])
    assert (tmp_path / "out/report.html").read_text() == page


def test_hydras_stock_sweeper_runs_the_same_program():
    main(["run", "-m", "hydra/sweeper=basic", *SMALL_ARGUMENTS, "seed=1,2", "out=seed${seed}"])
    assert_same_tables(gpusom.load("seed2"), gpusom.run(small({"seed": 2})))
