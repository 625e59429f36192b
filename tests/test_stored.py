"""`stored/N` was written by the first release of format N, with `stored/make.py`. Never write those files anew."""

import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

import gpusom
from gpusom import GpusomError
from gpusom.cli.main import main
from gpusom.settings import revisions
from gpusom.settings.revisions import FIRST_REVISION, change_since
from gpusom.sweeps import folder

STORED = Path(__file__).parent / "stored"
MAKERS = SimpleNamespace(**runpy.run_path(str(STORED / "make.py")))
FORMATS = sorted(path.name for path in STORED.glob("[0-9]*"))


@pytest.fixture(scope="module", params=[*FORMATS, pytest.param("written now", marks=pytest.mark.slow)])
def stored(request, tmp_path_factory):
    if request.param in FORMATS:
        return STORED / request.param
    made = tmp_path_factory.mktemp("stored") / "now"
    MAKERS.make(made)
    return made


def since_format_2(stored, name):
    if stored.name == "1":
        pytest.skip("format 1 had no such thing")
    return stored / name


def assert_same_runs(one, other):
    assert torch.equal(one.lexicon.entries(), other.lexicon.entries()) and len(one.lexicon.entries())
    torch.testing.assert_close(
        (one.weights, one.curves, one.measure()), (other.weights, other.curves, other.measure()), equal_nan=True
    )


def assert_as_if_run_now(result):
    now = gpusom.sweep(result.plan.base.replace({"out": None, "save_state": False}), result.plan.to_dict()["sweep"])
    for name in ("runs", "curves", "summary", "maps", *["run_curves"] * result.plan.base.measures.per_run):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(now, name), check_dtype=False)


@pytest.mark.parametrize("name", ["simulation", "learning"])
def test_a_stored_simulation_plays_on_like_a_new_one(name, stored):
    loaded = gpusom.Simulation.load(stored / f"{name}.safetensors", "cpu")
    assert loaded.played == 150
    assert_same_runs(loaded.advance(), gpusom.Simulation(loaded.runs.points[0]).advance())


@pytest.mark.parametrize("kind", [gpusom.SOM, gpusom.GTM])
def test_stored_maps_keep_their_weights_and_settings(kind, stored):
    maps = kind.load(stored / f"{kind.kind}.safetensors", "cpu")
    weights = maps.weights.clone()
    torch.testing.assert_close(maps.fit(MAKERS.DATA).weights, weights)


def test_a_stored_result_opens_whole(stored):
    result = gpusom.load(stored / "finished")
    assert_as_if_run_now(result)
    assert result.simulation(1, "cpu").cs.tolist() == result.runs.query("point == 1")["cs"].tolist()


def test_a_stored_sweep_goes_on_from_its_checkpoint(stored, tmp_path, caplog):
    out = shutil.copytree(stored / "unfinished", tmp_path / "out")
    base = gpusom.Simulation.load(next(out.rglob("checkpoint-*"))).runs.points[0].replace({"seed": 0})
    with caplog.at_level("INFO", "gpusom"):
        assert_as_if_run_now(gpusom.sweep(base, {"seed": [0, 1, 2]}, out=out))
    assert "Going on from game 200" in caplog.text


def test_a_stored_result_grows(stored, tmp_path):
    out = shutil.copytree(stored / "finished", tmp_path / "out")
    larger = gpusom.load(out).plan.base.replace({"repetitions": 3})
    assert_as_if_run_now(gpusom.sweep(larger, {"game.radius": [0, 0.5, 1]}, out=out))


def test_stored_minds_keep_what_they_learnt(stored):
    minds = gpusom.Minds.load(since_format_2(stored, "minds.safetensors"), "cpu")
    torch.testing.assert_close(minds.weights, MAKERS.minds().weights)
    assert minds.name(MAKERS.DATA).tolist() == MAKERS.minds().name(MAKERS.DATA).tolist()


@pytest.mark.slow
def test_a_stored_fit_goes_on(stored, tmp_path):
    out = shutil.copytree(since_format_2(stored, "fit"), tmp_path / "out")
    pd.testing.assert_frame_equal(MAKERS.fit(out, trials=6).trials, MAKERS.fit(None, trials=6).trials)


def test_a_stored_growth_opens_and_goes_on(stored, tmp_path):
    out = shutil.copytree(since_format_2(stored, "growing"), tmp_path / "out")
    assert list(gpusom.load(out).summary["seed"]) == [1]
    main(["repeat", str(out), f"out={out}"])
    assert list(gpusom.load(out).summary["seed"]) == [0, 1]
    assert_as_if_run_now(gpusom.load(out))


def test_a_stored_result_is_drawn_and_repeated(stored, tmp_path):
    out = shutil.copytree(stored / "finished", tmp_path / "out")
    main(["report", str(out)])
    main(["repeat", str(out), f"out={tmp_path / 'again'}"])
    assert (out / "figures/maps.png").read_bytes() == (tmp_path / "again/figures/maps.png").read_bytes()
    assert gpusom.load(out).simulation().gloss().equals(gpusom.load(tmp_path / "again").simulation().gloss())


@pytest.fixture
def next_release(monkeypatch):
    """Becomes a release that gives other results for the points that `affects` picks."""

    def become(affects):
        change = revisions.Change(revisions.REVISION + 1, "a new rule", affects)
        monkeypatch.setattr(revisions, "CHANGES", [*revisions.CHANGES, change])
        for module in (revisions, folder, gpusom.simulation.simulation):
            monkeypatch.setattr(module, "REVISION", change.revision)

    return become


def test_a_release_whose_results_differ_does_not_go_on_but_opens_what_is_finished(
    next_release, stored, tmp_path, capsys
):
    out = shutil.copytree(stored / "unfinished", tmp_path / "out")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    next_release(lambda point: point.seed == 2)
    with pytest.raises(SystemExit):
        main(["repeat", str(out), f"out={out}"])
    assert "cannot go on under this release, which gives other results: a new rule" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before
    finished = gpusom.load(out)
    assert list(finished.summary["seed"]) == [0]
    assert list(finished.runs["cs"]) == list(gpusom.run(finished.plan.base.replace({"out": None})).runs["cs"])


def test_a_release_whose_results_differ_opens_a_state_but_does_not_play_it_on(next_release, stored, tmp_path):
    next_release(lambda _: True)
    result = gpusom.load(stored / "finished")
    result.simulation().save(tmp_path / "saved again")
    for simulation in (result.simulation(), gpusom.Simulation.load(tmp_path / "saved again")):
        assert simulation.measure()["coherence"].tolist() == list(result.runs.query("point == 0")["coherence"])
        with pytest.raises(GpusomError, match="gives other results: a new rule"):
            simulation.advance(1)


def test_a_change_to_other_experiments_stops_nothing(next_release, stored, tmp_path):
    out = shutil.copytree(stored / "unfinished", tmp_path / "out")
    next_release(lambda point: point.seed == 3)
    main(["repeat", str(out), f"out={out}"])
    assert_as_if_run_now(gpusom.load(out))


def test_only_the_changes_since_a_revision_count():
    chips = [gpusom.Experiment().replace({"stimuli": "wcs", "stimuli.path": "wcs"})]
    assert "illuminant C" in revisions.change_since(1, chips)
    assert revisions.change_since(revisions.REVISION, chips) is None
    assert "older" in revisions.change_since(revisions.REVISION + 1, [gpusom.Experiment()])


@pytest.mark.parametrize(("header", "refused"), [("source,target\n0,1\n", False), ("id,source,target\n0,1,0\n", True)])
def test_runs_of_0_1_0_go_on_only_if_it_surely_read_their_edges_rightly(header, refused, tmp_path):
    (tmp_path / "edges.csv").write_text(header)
    changes = {"population.network": "file", "population.edges": tmp_path / "edges.csv", "population.size": 2}
    assert bool(change_since(FIRST_REVISION, [gpusom.Experiment().replace(changes)])) == refused
