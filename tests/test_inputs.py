"""A stored run finds the files that it read, from any directory, or says that they have changed."""

import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image
from support import assert_same_tables, public_data, small

import gpusom
from gpusom import GpusomError
from gpusom.api import execution
from gpusom.cli.main import main
from gpusom.io import files, held_data
from gpusom.settings.plan import Plan
from gpusom.sweeps import sizing

RULE = "from gpusom.games.rules.likelihood import rule  # {}\n"
MEASURE = "def held(simulation):\n    return simulation.lexicon.held + {}\n"


def table(version, scale=1, label="kind"):
    values = np.random.default_rng(version).integers(0, 100, (40, 2)) * scale
    return pd.DataFrame(values, columns=["x", "y"]).assign(label=[f"{label}{k % 3}" for k in range(40)])


def picture(path, version):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.random.default_rng(version).integers(0, 256, (9, 9, 3), np.uint8)).save(path)


# The settings, and how to write version 0 or 1 of the file into the current directory.
KINDS = {
    "table": ({"stimuli": "table", "stimuli.path": "a.csv"}, lambda v: table(v).to_csv("a.csv", index=False)),
    "units": ({"stimuli": "table", "stimuli.path": "a.csv"}, lambda v: table(0, 1 + v).to_csv("a.csv", index=False)),
    "labels": (
        {"stimuli": "table", "stimuli.path": "a.csv"},
        lambda v: table(0, label="ab"[v]).to_csv("a.csv", index=False),
    ),
    "picture": ({"stimuli": "image", "stimuli.path": "a.png"}, lambda v: picture(Path("a.png"), v)),
    "pictures": ({"stimuli": "image", "stimuli.path": "all"}, lambda v: picture(Path("all/a.png"), v)),
    "edges": (
        {"population.network": "file", "population.edges": "a.txt"},
        lambda v: Path("a.txt").write_text(f"source,target\n0,1\n{v},2\n"),
    ),
    "lexicon": (
        {"population.lexicon": "a.csv"},
        lambda v: Path("a.csv").write_text(f"agent,word,r,g,b\n0,w0,1,0,0\n1,w{v},1,0,0\n"),
    ),
    "rule": ({"game.rule": "a.py"}, lambda v: Path("a.py").write_text(RULE.format(v))),
    "measure": ({"measures.final": ["a.py:held"]}, lambda v: Path("a.py").write_text(MEASURE.format(v))),
}


@pytest.fixture(autouse=True)
def two_directories(tmp_path, monkeypatch):
    for name in ("home", "away"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "home")
    monkeypatch.setattr("gpusom.reports.page.write_report", lambda *_: None)


def uses_of(simulation):
    """All that reads a file again."""
    measures = {name: values.nan_to_num(-1).tolist() for name, values in simulation.advance(50).measure().items()}
    return measures, simulation.lexicon.entries().tolist(), simulation.gloss().to_dict(), simulation.spell(0)


def as_release_0_1_0_stored_it(folder):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    del config["record"]["inputs"], config["record"]["revision"]
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    for path in [*folder.rglob("state-*"), *folder.rglob("checkpoint-*")]:
        tensors, notes = files.load_tensors(path, "simulation")
        files.save_tensors(path, "simulation", tensors, {name: notes[name] for name in ("played", "points")})


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_right_file_is_found_from_anywhere_and_a_changed_one_is_refused(kind, tmp_path, monkeypatch, capsys):
    settings, write = KINDS[kind]
    write(0)
    first = gpusom.run(small(settings | {"save_state": True}), out="out")
    first.simulation().save(tmp_path / "state")
    expected = uses_of(first.simulation())
    alive = first.simulation()

    monkeypatch.chdir(tmp_path / "away")
    write(1)
    main(["repeat", "../home/out", "out=again"])
    assert_same_tables(gpusom.load("again"), first)
    openers = [
        lambda: gpusom.load("../home/out").simulation(),
        lambda: gpusom.load("again").simulation(),
        lambda: gpusom.Simulation.load("../state"),
    ]
    assert all(uses_of(simulation) == expected for simulation in (alive, *(load() for load in openers)))
    assert_same_tables(gpusom.run(gpusom.load("../home/out").plan.base.replace({"out": "rerun"})), first)

    monkeypatch.chdir(tmp_path / "home")
    write(1)
    with pytest.raises(SystemExit):
        main(["repeat", "out", "out=never"])
    assert "its content has changed" in capsys.readouterr().err and not Path("never").exists()
    for simulation in (gpusom.load("out").simulation(), gpusom.Simulation.load("../state")):
        assert simulation.cs.tolist() == list(first.runs["cs"])
        with pytest.raises(GpusomError, match="its content has changed"):
            uses_of(simulation)
    with pytest.raises(GpusomError, match="data files"):
        gpusom.run(small(settings | {"save_state": True}), out="out")


@pytest.mark.slow
@pytest.mark.parametrize("old", [False, True])
def test_files_that_moved_with_the_results_are_found(old, tmp_path, monkeypatch):
    settings, write = KINDS["table"]
    write(0)
    first = gpusom.run(small(settings | {"save_state": True}), out="results/out")
    expected = uses_of(first.simulation())
    if old:
        as_release_0_1_0_stored_it(Path("results/out"))
    monkeypatch.chdir(tmp_path / "away")
    write(1)
    shutil.move(tmp_path / "home", tmp_path / "moved")
    main(["repeat", "../moved/results/out", "out=again"])
    assert_same_tables(gpusom.load("again"), first)
    assert uses_of(gpusom.load("../moved/results/out").simulation()) == expected
    (tmp_path / "moved/a.csv").unlink()
    with pytest.raises(GpusomError, match="its content has changed"):
        gpusom.load("../moved/results/out").simulation().gloss()


def test_a_state_plays_on_without_the_stimuli_that_it_no_longer_needs():
    settings, write = KINDS["picture"]
    write(0)
    gpusom.Simulation(small(settings)).save("state")
    expected = gpusom.Simulation(small(settings)).advance().measure(["coherence"])
    Path("a.png").unlink()
    loaded = gpusom.Simulation.load("state").advance()
    torch.testing.assert_close(loaded.measure(["coherence"]), expected, rtol=0, atol=0)
    with pytest.raises(GpusomError, match=r"read a\.png, which is neither at"):
        loaded.gloss()


@pytest.mark.parametrize("old", [False, True])
def test_repeat_goes_on_from_a_checkpoint_in_another_directory(old, tmp_path, monkeypatch):
    settings, write = KINDS["table"]
    write(0)
    experiment = small(settings | {"checkpoint_seconds": 0, "population.turnover": 100})
    expected = gpusom.run(experiment)
    with monkeypatch.context() as patch:
        patch.setattr(gpusom.Simulation, "advance", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            gpusom.run(experiment, out="out")
    assert list(Path("out").rglob("checkpoint-*"))
    if old:
        as_release_0_1_0_stored_it(Path("out"))
    monkeypatch.chdir(tmp_path / "away")
    write(1)
    main(["repeat", "../home/out", "out=../home/out"])
    assert_same_tables(gpusom.load("../home/out"), expected)


def test_a_file_that_is_edited_during_a_sweep_is_not_mixed_in(monkeypatch):
    settings, write = KINDS["table"]
    write(0)
    add = execution.Gatherer.add
    monkeypatch.setattr(sizing, "batch_size", lambda *_, **__: 4)
    monkeypatch.setattr(execution.Gatherer, "add", lambda *arguments: (add(*arguments), write(1)))
    result = gpusom.sweep(small(settings), {"seed": [0, 1]})
    assert list(result.summary["seed"]) == [0] and result.failures == {1: "a.csv has changed since the sweep began"}


def test_a_shard_in_another_directory_reads_the_sweeps_file(tmp_path, monkeypatch):
    settings, write = KINDS["table"]
    write(0)
    expected = gpusom.run(small(settings))

    def launch():
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / "away")
            write(1)
            execution.play_shard(str(tmp_path / "home/out"), {"device": "cpu"}, 0, 1)

    assert_same_tables(execution.execute(Plan([small(settings | {"out": "out"})]), launch=launch), expected)


def test_the_surveys_answers_are_an_input(tmp_path):
    shutil.copytree(public_data("wcs"), "wcs")
    simulation = gpusom.Simulation(small({"stimuli": "wcs", "stimuli.path": "wcs", "population.wcs_language": 1}))
    assert simulation.spell(0)
    Path("wcs/term.txt").write_text("1\t1\t1\tother\n")
    with pytest.raises(GpusomError, match="its content has changed"):
        simulation.spell(0)


def test_the_chips_of_a_folder_of_release_0_1_0_are_recognised():
    experiment = small({"stimuli": "wcs", "stimuli.path": public_data("wcs"), "save_state": True})
    expected = gpusom.run(experiment, out="out").simulation().gloss()
    as_release_0_1_0_stored_it(Path("out"))
    config = yaml.safe_load(Path("out/config.yaml").read_text())
    config["record"]["data"] = ["d251175e5e6874b4"]
    Path("out/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert gpusom.load("out").simulation().gloss().equals(expected)


def test_arrays_travel_with_a_state_and_with_a_pickle(monkeypatch):
    import networkx

    changes = {"stimuli": table(0), "population.network": networkx.path_graph(3)}
    simulation = gpusom.Simulation(small(changes)).advance(100)
    simulation.save("state")
    pickled = pickle.dumps(simulation)
    expected = uses_of(copy.deepcopy(simulation))
    for load in (lambda: gpusom.Simulation.load("state"), lambda: pickle.loads(pickled)):
        monkeypatch.setattr(held_data, "_held", {})  # as in a new process
        assert uses_of(load()) == expected


def test_the_arrays_of_a_result_are_found_after_it_has_moved(monkeypatch):
    expected = gpusom.run(small({"stimuli": table(0), "save_state": True}), out="out").simulation().gloss()
    monkeypatch.setattr(held_data, "_held", {})  # as in a new process
    gpusom.load("out")
    Path("out").rename("moved")
    assert gpusom.load("moved").simulation().gloss().equals(expected)
