"""The same out= with a larger sweep plays only what is new, and ends as that sweep would have on its own."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import torch
from support import SMALL_ARGUMENTS, assert_same_tables, interrupt_chunk, small
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gpusom
from gpusom import GpusomError
from gpusom.api import execution
from gpusom.cli.main import main
from gpusom.io import files
from gpusom.settings.plan import Plan
from gpusom.sweeps import pictures, run_curves, sizing
from gpusom.sweeps.folder import Folder
from gpusom.sweeps.worker import Worker

STORED = Path(__file__).parent / "stored" / "1"
KEPT = {"measures.per_run": True, "measures.curves": ["coherence"], "measures.times": 3, "repetitions": 2}
GRID = {"population.size": [3, 4], "game.radius": [1, 2]}
LARGER = {"population.size": [2, 3, 4], "game.radius": [0, 1, 1.5, 2]}


@pytest.fixture
def played(monkeypatch):
    """The size of each batch."""
    sizes = []
    play = Worker._play

    def counting(self, part, places, runs):
        sizes.append(len(runs))
        play(self, part, places, runs)

    monkeypatch.setattr(Worker, "_play", counting)
    return sizes


@pytest.fixture(autouse=True)
def no_report(monkeypatch, request):
    """It takes longer than these sweeps do. Small row groups end in the middle of runs."""
    monkeypatch.setattr(run_curves, "ROWS", 7)
    if "report" not in request.node.name:
        monkeypatch.setattr("gpusom.reports.page.write_report", lambda *_: None)


def assert_same(one, other):
    assert_same_tables(one, other)
    for name in ("pictures", "point_maps", *["run_curves"] * one.plan.base.measures.per_run):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def curves_in_tensorboard(out):
    found = {}
    for folder in (out / "tensorboard").iterdir():
        if folder.is_dir() and not folder.name.startswith("live"):
            events = EventAccumulator(str(folder)).Reload()
            found[folder.name] = {tag: [e.value for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    return found


def rows(*noises):
    return {"points": pd.DataFrame({"stimuli.noise": noises})}


GROWTHS = {
    "repetitions": [({}, {"grid": GRID}), ({"repetitions": 5}, {"grid": GRID})],
    "values": [({}, {"grid": GRID}), ({}, {"grid": LARGER})],
    "both in turn": [
        ({}, {"grid": {}}),
        ({}, {"grid": GRID}),
        ({"repetitions": 3}, {"grid": GRID}),
        ({"repetitions": 4}, {"grid": LARGER}),
    ],
    "rows": [({}, rows(0.2, 0.1, 0.2)), ({"repetitions": 3}, rows(0.3, 0.2, 0.1, 0.1, 0.2, 0.2))],
    "swept repetitions": [({}, {"grid": {"repetitions": [1, 3]}}), ({}, {"grid": {"repetitions": [2, 1, 3, 4]}})],
    "another order": [
        ({}, {"grid": GRID}),
        ({}, {"grid": {"game.radius": [2, 1], "population.size": [4, 3]}}),
        ({"repetitions": 3}, {"grid": {"population.size": [3, 2, 4], "game.radius": [2, 0, 1]}}),
    ],
    "rows in another order": [({}, rows(0.1, 0.2, 0.3, 0.2, 0.4)), ({}, rows(0.4, 0.2, 0.5, 0.3, 0.2, 0.1))],
    "measures in another order": [
        ({"measures.curves": []}, {"grid": {"task": ["game", "interval"]}}),
        ({"measures.curves": []}, {"grid": {"task": ["interval", "game"]}}),
    ],
    "a key with one value": [({}, {"grid": GRID}), ({}, {"grid": GRID | {"games": [300]}})],
    "other measures": [
        ({"measures.curves": []}, {"grid": {"task": ["game"]}}),
        ({"measures.curves": []}, {"grid": {"task": ["interval", "game"]}}),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", GROWTHS)
def test_only_new_runs_are_played_and_the_tables_are_those_of_the_larger_sweep(name, tmp_path, played, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_MAPPED_POINTS", 3)
    for changes, points in GROWTHS[name]:
        grown = gpusom.sweep(small(KEPT | changes), out=tmp_path / "grown", **points)
    assert sum(played) == len(grown.runs)
    afresh = gpusom.sweep(small(KEPT | changes), out=tmp_path / "afresh", **points)
    assert_same(grown, afresh)
    assert_same(gpusom.load(tmp_path / "grown"), gpusom.load(tmp_path / "afresh"))
    assert curves_in_tensorboard(tmp_path / "grown") == curves_in_tensorboard(tmp_path / "afresh") != {}
    before = contents(tmp_path / "grown")
    gpusom.sweep(small(KEPT | changes), out=tmp_path / "grown", **points)
    assert contents(tmp_path / "grown") == before


def assert_same_state(one, other):
    assert one.runs.points[0].repetitions == other.runs.points[0].repetitions
    assert torch.equal(one.weights, other.weights)
    assert torch.equal(one.advance(50).lexicon.entries(), other.advance(50).lexicon.entries())


@pytest.mark.parametrize("name", ["rows", "rows in another order"])
def test_states_of_all_stages_are_joined(name, tmp_path):
    for changes, points in GROWTHS[name]:
        result = gpusom.sweep(small({"save_state": True, "repetitions": 2} | changes), out=tmp_path, **points)
    for number, point in enumerate(result.plan.points):
        assert_same_state(result.simulation(number, "cpu"), gpusom.Simulation(point).advance())


def test_run_curves_are_not_read_under_the_numbers_of_another_order(tmp_path):
    earlier = gpusom.sweep(small(KEPT), {"game.radius": [0, 1]}, out=tmp_path)
    gpusom.sweep(small(KEPT), {"game.radius": [1, 0]}, out=tmp_path)
    with pytest.raises(GpusomError, match="load it again"):
        _ = earlier.run_curves


def test_a_design_keeps_each_row_that_it_had_twice(tmp_path):
    gpusom.sweep(small(), out=tmp_path, **rows(0.1, 0.1))
    with pytest.raises(GpusomError, match="more often"):
        gpusom.sweep(small(), out=tmp_path, **rows(0.1, 0.2, 0.3))


@pytest.mark.parametrize("grid", [LARGER, {key: values[::-1] for key, values in GRID.items()}])
def test_an_unfinished_sweep_grows_and_keeps_its_checkpoint(grid, tmp_path, monkeypatch):
    experiment = small(KEPT | {"checkpoint_seconds": 0})
    starts = interrupt_chunk(6, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        gpusom.sweep(experiment, GRID, out=tmp_path)
    grown = gpusom.sweep(experiment.replace({"repetitions": 3}), grid, out=tmp_path)
    assert starts[5:7] == [200, 200]
    assert_same(grown, gpusom.sweep(experiment.replace({"repetitions": 3}), grid))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_interrupted_growths_end_as_the_last_design_alone(seed, tmp_path, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(pictures, "MOST_MAPPED_POINTS", 3)
    monkeypatch.setattr(sizing, "batch_size", lambda *_: draw.randint(1, 5))
    experiment = small(KEPT | {"checkpoint_seconds": 0})
    choices = {"population.size": [2, 3], "game.radius": [0, 1], "map.rate_start": [0.3, 0.5], "repetitions": [1, 2]}
    design = []
    for added in (3, 0, 2, 1):
        design = [row | {"repetitions": row["repetitions"] + (draw.random() < 0.2)} for row in design]
        design += [{key: draw.choice(values) for key, values in choices.items()} for _ in range(added)]
        draw.shuffle(design)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            interrupt_chunk(draw.randint(1, 12), patch)
            gpusom.sweep(experiment, points=design, out=tmp_path)
    assert_same(gpusom.sweep(experiment, points=design, out=tmp_path), gpusom.sweep(experiment, points=design))


def test_shards_share_the_new_runs(tmp_path, played):
    gpusom.sweep(small(KEPT), GRID, out=tmp_path)
    larger = small(KEPT | {"repetitions": 3})

    def launch():
        for shard in (2, 0, 1):
            execution.play_shard(str(tmp_path), {"device": "cpu"}, shard, 3)

    grown = execution.execute(Plan.from_grids(larger.replace({"out": tmp_path}), [LARGER]), launch=launch)
    assert sum(played) == len(grown.runs)
    assert_same(grown, gpusom.sweep(larger, LARGER))


@pytest.mark.slow
def test_nothing_is_lost_by_a_kill_at_any_write(tmp_path, monkeypatch, played):
    experiment = small(KEPT | {"save_state": True, "games": 100})
    larger = experiment.replace({"repetitions": 3})
    earlier = gpusom.sweep(experiment, {"game.radius": [1]}, out=tmp_path / "earlier")
    afresh = gpusom.sweep(larger, {"game.radius": [0, 1]}, out=tmp_path / "afresh")
    out = tmp_path / "out"
    copies = []

    def copying(change):
        """A kill leaves the folder as it is at that moment, with no handler run."""

        def copy_and_change(path, *arguments, **options):
            copies.append(shutil.copytree(out, tmp_path / str(len(copies))))
            return change(path, *arguments, **options)

        return copy_and_change

    shutil.copytree(earlier.folder, out)
    with monkeypatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(files.os, name, copying(getattr(files.os, name)))
        gpusom.sweep(larger, {"game.radius": [0, 1]}, out=out)
    states = {str(sorted((p.relative_to(copy), data) for p, data in contents(copy).items())): copy for copy in copies}
    assert len(states) > 20
    for copy in states.values():
        opened = gpusom.load(copy)
        assert_same_tables(opened, earlier if len(opened.runs) == len(earlier.runs) else afresh)
        played.clear()
        assert_same(gpusom.sweep(larger, {"game.radius": [0, 1]}, out=copy), afresh)
        assert sum(played) <= len(afresh.runs) - len(earlier.runs)
        assert curves_in_tensorboard(copy) == curves_in_tensorboard(afresh.folder)
        assert torch.equal(gpusom.load(copy).simulation(1, "cpu").cs, afresh.simulation(1, "cpu").cs)


def test_a_growth_can_be_given_up(tmp_path, monkeypatch):
    experiment = small(KEPT | {"save_state": True})
    earlier = gpusom.sweep(experiment, GRID, out=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_chunk(5, patch)
        gpusom.sweep(experiment.replace({"repetitions": 9}), GRID, out=tmp_path)
    shutil.rmtree(tmp_path / "unfinished")
    assert_same(gpusom.load(tmp_path), earlier)
    assert len(gpusom.load(tmp_path).simulation().runs) == 2
    assert_same(gpusom.sweep(experiment, LARGER, out=tmp_path), gpusom.sweep(small(KEPT), LARGER))


@pytest.mark.parametrize(("repetitions", "shown"), [(2, 11), (3, 4)])
def test_a_failure_costs_no_earlier_run(repetitions, shown, tmp_path, monkeypatch):
    gpusom.sweep(small(KEPT), GRID, out=tmp_path)
    larger = small(KEPT | {"repetitions": repetitions})
    advance = gpusom.Simulation.advance

    def failing(self, games=None):
        if any(point.game.radius == 2 for point in self.runs.points):
            raise RuntimeError("out of luck")
        return advance(self, games)

    with monkeypatch.context() as patch, suppress(GpusomError):
        patch.setattr(gpusom.Simulation, "advance", failing)
        gpusom.sweep(larger, LARGER, out=tmp_path)
    opened = gpusom.load(tmp_path)
    assert len(opened.summary) == shown == opened.run_curves["point"].nunique()
    assert_same(gpusom.sweep(larger, LARGER, out=tmp_path), gpusom.sweep(larger, LARGER))


@pytest.mark.parametrize("lost", ["sums.safetensors", "run_curves.parquet"])
def test_runs_whose_record_is_gone_are_played_again(lost, tmp_path):
    gpusom.run(small(KEPT), out=tmp_path)
    (tmp_path / lost).unlink()
    larger = small(KEPT | {"repetitions": 3})
    assert_same(gpusom.run(larger, out=tmp_path), gpusom.run(larger))


@pytest.mark.parametrize(
    ("changes", "grid", "difference"),
    [
        ({"repetitions": 1}, LARGER, r"repetitions: its point 0 \(.*\) has 2, and would keep only 1"),
        ({"repetitions": 9}, GRID | {"game.radius": [1]}, r"game\.radius: its point 1 \(.*\) has 2"),
        ({"games": 400}, LARGER, "games: its point 0"),
        ({"first_repetition": 2}, GRID, "first_repetition"),
        ({"measures.per_run": False}, LARGER, r"measures\.per_run"),
        (
            {},
            [{"population.size": [3], "game.radius": [1, 2, 3]}, {"population.size": [4]}],
            "its points: this one lacks its point 3",
        ),
    ],
)
def test_a_smaller_or_other_sweep_is_refused_by_its_difference(changes, grid, difference, tmp_path):
    gpusom.sweep(small(KEPT), GRID, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(GpusomError, match=f"holds another experiment, which differs in {difference}"):
        gpusom.sweep(small(KEPT | changes), grid, out=tmp_path)
    assert contents(tmp_path) == before


def test_new_points_may_read_more_of_a_file_that_is_unchanged(tmp_path):
    table = tmp_path / "table.csv"
    pd.DataFrame({"x": range(9), "y": range(90, 0, -10)}).to_csv(table, index=False)
    experiment = small({"stimuli": "table", "stimuli.path": table})
    gpusom.run(experiment, out=tmp_path / "out")
    grid = {"stimuli.scale": [experiment.stimuli.scale, "none"]}
    assert len(gpusom.sweep(experiment, grid, out=tmp_path / "out").summary) == 2
    table.write_text(table.read_text() + "3,3\n")
    with pytest.raises(GpusomError, match="data files"):
        gpusom.sweep(experiment.replace({"repetitions": 5}), grid, out=tmp_path / "out")


def test_a_result_of_0_1_0_gains_points_and_plays_again_only_to_gain_repetitions(tmp_path, played, caplog):
    out = shutil.copytree(STORED / "finished", tmp_path / "out")
    earlier = gpusom.load(out)
    (key, values), *_ = earlier.plan.swept.items()
    base = earlier.plan.base.replace({"device": "cpu", "engine": "auto"})
    steps = [
        (base, [*values, 3], 1),
        (base, [4, *values, 3], 1),
        (base, [*values[::-1], 3, 4], 0),
        (base, [*values, 3, 4], 0),
        (base.replace({"repetitions": 3}), [4, *values, 3], 4),
    ]
    for experiment, values, points_played in steps:
        played.clear()
        with caplog.at_level("WARNING", "gpusom"):
            grown = gpusom.sweep(experiment, {key: values}, out=out)
        assert sum(played) == points_played * experiment.repetitions
        assert ("played again" in caplog.text) == (points_played > 1)
        assert_same_tables(grown, gpusom.sweep(experiment.replace({"out": None, "save_state": False}), {key: values}))
        assert_same_state(grown.simulation(1, "cpu"), gpusom.Simulation(grown.plan.points[1]).advance())


def test_an_unfinished_sweep_of_0_1_0_grows(tmp_path, played):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "out")
    larger = Folder(out).read()[0].base.replace({"repetitions": 3, "out": None})
    grown = gpusom.sweep(larger, {"seed": [5, 0, 1, 2]}, out=out)
    assert sum(played) == 12 - 2
    assert_same_tables(grown, gpusom.sweep(larger, {"seed": [5, 0, 1, 2]}))


@pytest.mark.slow
def test_the_command_grows_a_sweep_and_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "batch_size", lambda *_: 3)
    for name, radii in [("grown", "1,2"), ("grown", "0,1,2"), ("afresh", "0,1,2")]:
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / name)
        main(["run", *SMALL_ARGUMENTS, f"game.radius={radii}", "out=out"])
    assert (tmp_path / "grown/out/report.html").read_text() == Path("out/report.html").read_text()


def test_figures_of_a_study_that_the_larger_sweep_lacks_are_removed(tmp_path):
    line = ["run", *SMALL_ARGUMENTS, f"out={tmp_path}"]
    main([*line, "game.radius=1,2", "study.figures=[shares]"])
    assert {path.name for path in tmp_path.glob("figures/*")} == {"shares.png", "shares.parquet"}
    main([*line, "game.radius=0,1,2"])
    assert not list(tmp_path.glob("figures/*"))
