"""Hydra's grammar and its own settings, as a fused sweep takes them."""

import io
import os
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import SMALL_ARGUMENTS, assert_same_tables

import gpusom
from gpusom.cli import console
from gpusom.cli.main import main


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plan_of(monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))
    return lambda *arguments: main(["run", *arguments]) or plans.pop()


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("range(0,0.5,0.05)", [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45]),
        ("range(0,0.9,0.3)", [0, 0.3, 0.6]),
        ("range(0.3,0,-0.1)", [0.3, 0.2, 0.1]),
        ("sort(range(0,0.4,0.1),reverse=true)", [0.3, 0.2, 0.1, 0]),
        ("range(1e-3,4e-3,1e-3)", [0.001, 0.002, 0.003]),
        ("range(3)", [0, 1, 2]),
    ],
)
def test_a_range_has_the_decimals_that_were_meant(plan_of, typed, values):
    assert plan_of(f"stimuli.noise={typed}").swept["stimuli.noise"] == values


def test_a_shuffled_range_and_a_product_are_decimal_too(plan_of):
    plan = plan_of("game.beta=shuffle(range(0,0.4,0.1))", "stimuli.noise=${product:3,${game.beta}}")
    assert sorted(point.stimuli.noise for point in plan.points) == [0, 0.3, 0.6, 0.9]


def test_nested_interpolations_can_be_swept(plan_of):
    plan = plan_of("games=${product:2,${population.size}},7,${product:${map.rows},${map.cols}}")
    assert [point.games for point in plan.points] == [20, 7, 96]


def test_an_interpolated_value_that_varies_is_a_column_and_no_axis(capsys):
    computed = ["games=${product:20,${population.size}}", "map.rows=${map.cols}"]
    main(["run", *SMALL_ARGUMENTS, "population.size=2,4", *computed, "out=out"])
    result = gpusom.load("out")
    assert capsys.readouterr().out.split()[:3] == ["population.size", "games", "runs"]
    for table in (result.runs, result.curves, result.summary, pd.read_csv("out/summary.csv")):
        assert list(table.columns[:3]) == ["point", "population.size", "games"] and "map.rows" not in table
        assert list(table["games"]) == list(20 * table["population.size"])
    assert not Path("out/figures/cs_heat.png").exists()
    main(["repeat", "out", "out=again"])
    assert_same_tables(gpusom.load("again"), result)


@pytest.mark.parametrize("key", ["hydra.run.dir", "hydra.sweep.dir"])
def test_hydras_folder_is_the_output_folder(plan_of, key):
    assert plan_of("seed=3", f"{key}=mine/${{seed}}").base.out == "mine/3"


def test_hydras_folder_is_used_under_its_stock_sweeper_too(plan_of):
    assert Path(plan_of("hydra/sweeper=basic", "hydra.sweep.dir=mine").base.out) == Path("mine/0").resolve()


def test_hydra_sets_the_environment(monkeypatch):
    seen = []
    monkeypatch.setattr(console, "carry_out", lambda *_: seen.append(os.environ["WANTED"]))
    main(["run", "+hydra.job.env_set.WANTED=yes"])
    assert seen == ["yes"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["hydra.job.chdir=true"], "hydra.job.chdir"),
        (["hydra.run.dir=one", "out=other"], "hydra.run.dir=one and out=other"),
        (["+hydra.callbacks.log._target_=hydra.experimental.callbacks.LogJobReturnCallback"], "hydra.callbacks"),
        (["hydra.sweep.subdir=x"], "hydra.sweep.subdir"),
        (["hydra.output_subdir=x"], "hydra.output_subdir"),
        (["hydra/job_logging=default"], "hydra/job_logging"),
        (["stimuli.noise=range(0,1,0.0)"], "a step other than 0"),
        (["stimuli.noise=range(0,1,1e-12)"], "1,000,000 points"),
        (["games=${product:2,${map.topology}}"], "product multiplies numbers"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(arguments, named, capsys, tmp_path):
    with pytest.raises(SystemExit) as stopped:
        main(["run", *arguments])
    message = capsys.readouterr().err
    assert stopped.value.code == 2 and named in message and message.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_help_is_printed_in_any_encoding(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    with pytest.raises(SystemExit) as stopped:
        main(["run", "--help"])
    assert stopped.value.code == 0 and b"map.sigma_start=4" in sys.stdout.buffer.getvalue()
